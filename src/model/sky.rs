//! Checks a model and resolves it into one source for each walker and component.

use std::ops::Range;

use super::array::Reals;
use super::component::{Component, Model};
use super::disc::{Disc, Flaring};
use super::field::Field;
use super::form::Sizes;
use super::galaxy::Galaxy;
use super::kind::{Family, Kind, Route, Slot};
use super::rule::{Check, check_finite};
use super::scattered::Scattered;
use super::shaping::Shaping;
use super::source::{Picture, Shape, Source, check_sides};
use crate::error::{Error, Result, invalid, require};
use crate::runtime::{try_extend, try_with_capacity};

/// Where one walker's sources lie among a sky's.
#[derive(Clone, Copy)]
struct Span {
    start: usize,
    end: usize,
    /// The walker's index in the caller's batch; `None` if the model is no batch.
    number: Option<usize>,
}

/// The sources of each walker, checked but for pixels and intensities: see [`Check::ByResult`].
#[derive(Default)]
pub(crate) struct Sky<'a> {
    /// Walker after walker.
    pub sources: Vec<Source<'a>>,
    spans: Vec<Span>,
}

fn within_walker(number: Option<usize>, error: Error) -> Error {
    number.into_iter().fold(error, |error, number| error.within(format_args!("walker {number}")))
}

/// Names a component in an error, unless it is the model's only source.
fn within_component(model: &Model<'_>, index: usize, error: Error) -> Error {
    match model.components[index].kind() {
        kind if !kind.is_source() => error.within(format!("{kind:?}").to_lowercase()),
        _ if model.components.iter().filter(|part| part.kind().is_source()).count() == 1 => error,
        _ => error.within(format_args!("component {index}")),
    }
}

impl<'a> Sky<'a> {
    /// Checks every component, and keeps the sources. All fields but pixels and intensities must be host doubles.
    pub fn resolve(model: &'a Model<'_>) -> Result<Self> {
        let batch = model.batch()?;
        let walkers = batch.unwrap_or(1);
        let mut sources = try_with_capacity(walkers.saturating_mul(model.components.len()))?;
        let mut spans = try_with_capacity(walkers)?;
        for (index, component) in model.components.iter().enumerate() {
            check_layout(component).map_err(|error| within_component(model, index, error))?;
        }
        for walker in 0..walkers {
            let (start, number) = (sources.len(), batch.map(|_| walker));
            for (index, component) in model.components.iter().enumerate() {
                let source = Walker { component, walker }.source(index);
                sources.extend(source.map_err(|error| within_walker(number, within_component(model, index, error)))?);
            }
            spans.push(Span { start, end: sources.len(), number });
        }
        Ok(Self { sources, spans })
    }

    pub fn single(source: Source<'a>) -> Self {
        Self { sources: vec![source], spans: vec![Span { start: 0, end: 1, number: None }] }
    }

    /// Appends some walkers of `other`. Errors still call them by the caller's numbers.
    pub fn append(&mut self, other: &Self, walkers: Range<usize>) -> Result<()> {
        let spans = &other.spans[walkers];
        let (Some(first), Some(last)) = (spans.first(), spans.last()) else { return Ok(()) };
        let moved = |index: usize| self.sources.len() + index - first.start;
        let spans = spans.iter().map(|span| Span { start: moved(span.start), end: moved(span.end), ..*span });
        try_extend(&mut self.spans, spans)?;
        try_extend(&mut self.sources, other.sources[first.start..last.end].iter().copied())
    }

    pub fn walkers(&self) -> usize {
        self.spans.len()
    }

    pub fn has_line(&self) -> bool {
        self.sources.iter().any(Source::is_line)
    }

    pub fn of_walker(&self, walker: usize) -> &[Source<'a>] {
        &self.sources[self.spans[walker].start..self.spans[walker].end]
    }

    /// Names the walker and the source's component in an error, where there is more than one.
    pub fn blame(&self, walker: usize, source: &Source<'_>, mut error: Error) -> Error {
        if self.of_walker(walker).len() > 1 {
            error = error.within(format_args!("component {}", source.component));
        }
        self.blame_walker(walker, error)
    }

    pub fn blame_walker(&self, walker: usize, error: Error) -> Error {
        within_walker(self.spans[walker].number, error)
    }

    /// Runs `visit` on every source in turn, and names the one that fails.
    pub fn try_for_each(&self, mut visit: impl FnMut(&Source<'a>) -> Result<()>) -> Result<()> {
        (0..self.walkers()).try_for_each(|walker| {
            let mut sources = self.of_walker(walker).iter();
            sources.try_for_each(|source| visit(source).map_err(|error| self.blame(walker, source, error)))
        })
    }

    /// Scans the pixels and intensities for the first that is not finite. `fetch` copies an array to the host.
    pub fn check_finite(&self, fetch: impl Fn(Reals<'_>) -> Result<Vec<f64>>) -> Result<()> {
        self.try_for_each(|source| match source.shape {
            Shape::Profile { intensity, .. } => check_finite(Field::Intensity, &fetch(intensity)?),
            Shape::Picture(Picture { pixels, shape: [rows, columns], frequency, .. }) => {
                for row in 0..pixels.len() / columns {
                    let values = fetch(pixels.slice(row * columns..(row + 1) * columns))?;
                    let Some(column) = values.iter().position(|value| !value.is_finite()) else { continue };
                    let plane = frequency.map_or(String::new(), |_| format!("{}, ", row / rows));
                    return Err(invalid!("pixels[{plane}{}, {column}] is {}", row % rows, values[column]));
                }
                Ok(())
            }
            _ => Ok(()),
        })
    }
}

/// The checks that are the same for every walker: which fields are set, and how long they are.
fn check_layout(component: &Component<'_>) -> Result<()> {
    let kind = component.kind();
    for &Slot { field, .. } in kind.required() {
        require!(component.get(field).is_some(), "{kind:?} needs its {field}");
    }
    let mut no_walkers = false;
    for (field, values) in component.fields() {
        require!(kind.has(field), "{kind:?} has no {field}");
        no_walkers |= values.batch == Some(0);
        let len = values.len_per_walker();
        require!(kind.holds_array(field) || len == 1 || no_walkers, "{field} has {len} values for each walker, not 1");
    }
    require!(
        component.get(Field::SpectralIndex).is_none() || component.get(Field::ReferenceFrequency).is_some(),
        "a spectral_index needs a reference_frequency"
    );
    if no_walkers {
        return Ok(());
    }
    let len = |field| component.len_per_walker(field);
    let same_length = |field, other| {
        require!(len(field) == len(other), "{field} has length {}, but {other} has length {}", len(field), len(other));
        Ok(())
    };
    match kind.family() {
        Family::Picture => {
            let ([rows, columns], planes) = (component.shape, len(Field::Frequency));
            check_sides("pixels", component.shape)?;
            require!(planes > 0, "frequency is empty, but a cube needs at least one plane");
            let each =
                if kind == Kind::Cube { format!(" for each of {planes} values of frequency") } else { String::new() };
            require!(
                Some(len(Field::Pixels)) == (rows * columns).checked_mul(planes),
                "pixels has {} values, not {rows} by {columns}{each}",
                len(Field::Pixels)
            );
            Ok(())
        }
        Family::Profile | Family::Disc => {
            require!(
                len(Field::Radius) >= 2,
                "radius has length {}, but a profile needs at least 2",
                len(Field::Radius)
            );
            let mut arrays = kind.required().iter().map(|slot| slot.field).filter(|&field| kind.holds_array(field));
            arrays.try_for_each(|field| {
                if kind.takes_one_for_all(field) && len(field) == 1 {
                    Ok(())
                } else {
                    same_length(field, Field::Radius)
                }
            })
        }
        Family::Points => same_length(Field::North, Field::East).and(same_length(Field::Flux, Field::East)),
        Family::Point | Family::Closed(_) | Family::Galaxy(_) | Family::Instrument => Ok(()),
    }
}

/// One walker's values of one component.
struct Walker<'a, 'b> {
    component: &'a Component<'b>,
    walker: usize,
}

impl<'a> Walker<'a, '_> {
    /// A field that is not set reads as 0.
    fn reals(&self, field: Field) -> Reals<'a> {
        self.component.get(field).map_or(Reals::Double(&[0.0]), |values| values.of_walker(self.walker))
    }

    fn array(&self, field: Field) -> &'a [f64] {
        match self.reals(field) {
            Reals::Double(values) => values,
            _ => unreachable!("a plan converts {field} to doubles on the host"),
        }
    }

    fn number(&self, field: Field) -> f64 {
        self.array(field)[0]
    }

    /// Values that the walkers share are checked for the first alone.
    fn check(&self, &Slot { field, axes, check, .. }: &Slot) -> Result<()> {
        let is_new = self.component.get(field).is_some_and(|values| self.walker == 0 || values.batch.is_some());
        let is_unused = field == Field::ReferenceFrequency && self.component.get(Field::SpectralIndex).is_none();
        match axes {
            _ if !is_new || is_unused || check == Check::ByResult => Ok(()),
            0 => check.number(field, self.number(field)),
            _ => check.array(field, self.array(field)),
        }
    }

    /// Checks the fields, and returns the source of the `index`th component, if it is one.
    fn source(&self, index: usize) -> Result<Option<Source<'a>>> {
        use Field::*;
        let kind = self.component.kind();
        // Scattered points are looked at once, for their bounds, and again only if that finds a fault.
        let is_surveyed = |slot: &&Slot| matches!(kind.family(), Family::Points) && slot.axes > 0;
        kind.slots().filter(|slot| !is_surveyed(slot)).try_for_each(|slot| self.check(slot))?;
        let Some((shape, is_finite)) = self.shape() else { return Ok(None) };
        if !is_finite {
            kind.slots().try_for_each(|slot| self.check(slot))?;
        }
        if let Shape::Disc(disc) = shape {
            disc.check(self.number(Inc))?;
        }
        let has_spectrum = self.component.get(SpectralIndex).is_some();
        Ok(Some(Source {
            component: index,
            shape,
            inc: self.number(Inc),
            pa: self.number(Pa),
            offset: [self.number(Dra), self.number(Ddec)],
            spectrum: has_spectrum.then(|| (self.number(SpectralIndex), self.number(ReferenceFrequency))),
            shaping: Shaping {
                mode: self.number(Mode) as u32,
                mode_angle: self.number(ModeAngle),
                aspect: self.number(Aspect),
                is_optically_thin: self.number(OpticallyThin) != 0.0,
                blur: self.number(BlurSigma),
            },
        }))
    }

    fn sizes(&self) -> Sizes {
        let mut sizes = Sizes::default();
        for slot in self.component.kind().required() {
            if let Some(Route::Size(index)) = slot.route {
                sizes[index] = self.number(slot.field);
            }
        }
        sizes
    }

    /// A source's shape, and whether the arrays that were surveyed for it are sure to be finite.
    fn shape(&self) -> Option<(Shape<'a>, bool)> {
        use Field::*;
        let kind = self.component.kind();
        let shape = match kind.family() {
            Family::Picture => Shape::Picture(Picture {
                frequency: kind.has(Frequency).then(|| self.array(Frequency)),
                ..Picture::new(self.reals(Pixels), self.component.shape, self.number(PixelSize), self.component.origin)
            }),
            Family::Profile => Shape::Profile { radius: self.array(Radius), intensity: self.reals(Intensity) },
            Family::Point => Shape::Point { flux: self.number(Flux) },
            Family::Points => {
                let (points, is_finite) = Scattered::new(self.array(East), self.array(North), self.array(Flux));
                return Some((Shape::Points(points), is_finite));
            }
            Family::Disc => Shape::Disc(Disc {
                radius: self.array(Radius),
                intensity: self.array(Intensity),
                velocity: self.array(Velocity),
                sigma: self.array(Sigma),
                flaring: kind.has(Height).then(|| Flaring {
                    back_intensity: self.array(BackIntensity),
                    tau: self.array(Tau),
                    height: self.array(Height),
                }),
                rest_frequency: self.number(RestFrequency),
                systemic_velocity: self.number(SystemicVelocity),
                oversampling: self.number(Oversampling).max(1.0),
            }),
            Family::Instrument => return None,
            Family::Closed(form) => {
                let form = form(self.sizes()).of_mode(self.number(Mode) as u32);
                Shape::Closed { kind, flux: self.number(Flux), form }
            }
            Family::Galaxy(law) => {
                let [radius, index] = self.sizes();
                Shape::Galaxy { flux: self.number(Flux), galaxy: Galaxy { law, radius, index } }
            }
        };
        Some((shape, true))
    }
}
