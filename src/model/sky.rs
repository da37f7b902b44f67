//! Checks a model and resolves it into one source for each walker and component.

use std::ops::Range;

use super::array::Reals;
use super::calibration::Calibration;
use super::component::{Component, Model};
use super::field::Field;
use super::form::Sizes;
use super::galaxy::Galaxy;
use super::kind::{Family, Kind, OF_CALIBRATION, Route, Slot};
use super::rule::{Check, check_finite};
use super::scattered::Scattered;
use super::shaping::Shaping;
use super::source::{Picture, Shape, Source, check_sides};
use crate::error::{Error, Result, invalid, require};
use crate::runtime::{try_collect, try_with_capacity};

/// A checked model. Only pixels and intensities are left to check: see [`Check::ByResult`].
pub(crate) struct Sky<'a> {
    pub batch: Option<usize>,
    pub components: usize,
    /// Walker after walker.
    pub sources: Vec<Source<'a>>,
    /// The caller's number for the first walker.
    first_walker: usize,
    /// The component that is a calibration.
    pub calibration: Option<usize>,
}

impl<'a> Sky<'a> {
    /// All fields but pixels and intensities must be doubles in host memory.
    pub fn resolve(model: &'a Model<'_>) -> Result<Self> {
        let (batch, components) = (model.batch()?, model.components.len());
        let sources = try_with_capacity(batch.unwrap_or(1).saturating_mul(components))?;
        let is_calibration = |component: &Component<'_>| component.kind() == Kind::Calibration;
        let calibration = model.components.iter().position(is_calibration);
        let mut sky = Self { batch, components, sources, first_walker: 0, calibration };
        let calibrations = model.components.iter().filter(|component| is_calibration(component)).count();
        require!(calibrations <= 1, "the model has {calibrations} calibrations, but may have only one");
        for (index, component) in model.components.iter().enumerate() {
            check_layout(component).map_err(|error| sky.blame(None, index, error))?;
        }
        for walker in 0..sky.walkers() {
            for (index, component) in model.components.iter().enumerate() {
                let source = Walker { component, walker }.source();
                sky.sources.push(source.map_err(|error| sky.blame(Some(walker), index, error))?);
            }
        }
        Ok(sky)
    }

    /// One walker.
    pub fn of(sources: impl IntoIterator<Item = Source<'a>>) -> Self {
        let sources: Vec<_> = sources.into_iter().collect();
        let calibration = sources.iter().position(|source| matches!(source.shape, Shape::Calibration(_)));
        Self { batch: None, components: sources.len(), sources, first_walker: 0, calibration }
    }

    pub fn single(source: Source<'a>) -> Self {
        Self::of([source])
    }

    /// Some of the walkers, which errors still call by their numbers in the whole.
    pub fn part(&self, walkers: Range<usize>) -> Result<Self> {
        let sources = &self.sources[walkers.start * self.components..walkers.end * self.components];
        Ok(Self {
            batch: self.batch.map(|_| walkers.len()),
            components: self.components,
            sources: try_collect(sources.iter().copied())?,
            first_walker: self.first_walker + walkers.start,
            calibration: self.calibration,
        })
    }

    /// A copy in which each walker has `calibration`, unless it has its own.
    pub fn or_calibrated(&self, calibration: Option<Calibration<'a>>) -> Result<Self> {
        let Some(calibration) = calibration.filter(|_| self.calibration.is_none()) else {
            return self.part(0..self.walkers());
        };
        let mut sources = try_with_capacity(self.sources.len() + self.walkers())?;
        for walker in 0..self.walkers() {
            sources.extend(self.of_walker(walker));
            sources.push(Source::centred(Shape::Calibration(calibration)));
        }
        Ok(Self { components: self.components + 1, sources, calibration: Some(self.components), ..*self })
    }

    pub fn walkers(&self) -> usize {
        self.batch.unwrap_or(1)
    }

    pub fn of_walker(&self, walker: usize) -> &[Source<'a>] {
        &self.sources[walker * self.components..][..self.components]
    }

    /// The components that are no calibration.
    pub fn emitters(&self) -> usize {
        self.components - usize::from(self.calibration.is_some())
    }

    pub fn calibration(&self, walker: usize) -> Option<Calibration<'a>> {
        match self.of_walker(walker)[self.calibration?].shape {
            Shape::Calibration(calibration) => Some(calibration),
            _ => None,
        }
    }

    /// Names the walker and the component in an error, where there is more than one.
    pub fn blame(&self, walker: Option<usize>, component: usize, mut error: Error) -> Error {
        if self.calibration == Some(component) {
            error = error.within("calibration");
        } else if self.emitters() > 1 {
            error = error.within(format_args!("component {component}"));
        }
        walker.into_iter().fold(error, |error, walker| self.blame_walker(walker, error))
    }

    pub fn blame_walker(&self, walker: usize, error: Error) -> Error {
        if self.batch.is_some() { error.within(format_args!("walker {}", self.first_walker + walker)) } else { error }
    }

    /// Runs `check` on every source.
    pub fn check(&self, check: impl Fn(&Source<'a>) -> Result<()>) -> Result<()> {
        self.sources.iter().enumerate().try_for_each(|(index, source)| {
            check(source).map_err(|error| self.blame(Some(index / self.components), index % self.components, error))
        })
    }

    /// Scans the pixels and intensities for the first that is not finite. `fetch` copies an array to the host.
    pub fn check_finite(&self, fetch: impl Fn(Reals<'_>) -> Result<Vec<f64>>) -> Result<()> {
        self.check(|source| match source.shape {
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
        Family::Profile => {
            require!(
                len(Field::Radius) >= 2,
                "radius has length {}, but a profile needs at least 2",
                len(Field::Radius)
            );
            same_length(Field::Intensity, Field::Radius)
        }
        Family::Points => same_length(Field::North, Field::East).and(same_length(Field::Flux, Field::East)),
        Family::Point | Family::Closed(_) | Family::Galaxy(_) | Family::Calibration => Ok(()),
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

    fn source(&self) -> Result<Source<'a>> {
        use Field::*;
        let kind = self.component.kind();
        // Scattered points are looked at once, for their bounds, and again only if that finds a fault.
        let is_surveyed = |slot: &&Slot| matches!(kind.family(), Family::Points) && slot.axes > 0;
        kind.slots().filter(|slot| !is_surveyed(slot)).try_for_each(|slot| self.check(slot))?;
        let (shape, is_finite) = self.shape();
        if !is_finite {
            kind.slots().try_for_each(|slot| self.check(slot))?;
        }
        if kind == Kind::Calibration {
            return Ok(Source::centred(shape));
        }
        let has_spectrum = self.component.get(SpectralIndex).is_some();
        Ok(Source {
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
        })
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

    /// Also says whether the arrays that it has surveyed are sure to be finite.
    fn shape(&self) -> (Shape<'a>, bool) {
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
                return (Shape::Points(points), is_finite);
            }
            Family::Calibration => {
                let given = |index: usize| {
                    self.component.get(OF_CALIBRATION[index].field).map(|_| self.array(OF_CALIBRATION[index].field))
                };
                let fields = std::array::from_fn(|index| given(index).unwrap_or(Calibration::NEUTRAL.fields[index]));
                Shape::Calibration(Calibration { fields })
            }
            Family::Closed(form) => {
                let form = form(self.sizes()).of_mode(self.number(Mode) as u32);
                Shape::Closed { kind, flux: self.number(Flux), form }
            }
            Family::Galaxy(law) => {
                let [radius, index] = self.sizes();
                Shape::Galaxy { flux: self.number(Flux), galaxy: Galaxy { law, radius, index } }
            }
        };
        (shape, true)
    }
}
