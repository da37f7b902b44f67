//! Checks a model and resolves it into one source for each walker and component.

use super::{Component, Field, Kind, Model, Picture, Pixels, Reals, Scattered, Shape, Source};
use crate::error::{Error, Result, invalid, require};
use crate::runtime::try_with_capacity;

/// The most pixels along either side of an image.
pub(crate) const LONGEST_SIDE: usize = 1 << 16;

/// A checked model. Only pixels and intensities are left to check: a transform carries any NaN in them to its
/// result, which saves a pass over them.
pub(crate) struct Sky<'a> {
    pub batch: Option<usize>,
    pub components: usize,
    /// Walker after walker.
    pub sources: Vec<Source<'a>>,
}

impl<'a> Sky<'a> {
    /// All fields but pixels and intensities must be doubles in host memory.
    pub fn resolve(model: &'a Model<'_>) -> Result<Self> {
        let (batch, components) = (model.batch()?, model.components.len());
        let sources = try_with_capacity(batch.unwrap_or(1).saturating_mul(components))?;
        let mut sky = Self { batch, components, sources };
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

    pub fn single(source: Source<'a>) -> Self {
        Self { batch: None, components: 1, sources: vec![source] }
    }

    pub fn walkers(&self) -> usize {
        self.batch.unwrap_or(1)
    }

    pub fn of_walker(&self, walker: usize) -> &[Source<'a>] {
        &self.sources[walker * self.components..][..self.components]
    }

    /// Names the walker and the component in an error, where there is more than one.
    pub fn blame(&self, walker: Option<usize>, component: usize, mut error: Error) -> Error {
        if self.components > 1 {
            error = error.within(format_args!("component {component}"));
        }
        match self.batch.and(walker) {
            Some(walker) => error.within(format_args!("walker {walker}")),
            None => error,
        }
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
            Shape::Picture(Picture { pixels: Pixels::Stored(pixels), shape: [rows, columns], frequency, .. }) => {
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

fn check_finite(field: Field, values: &[f64]) -> Result<()> {
    match values.iter().position(|value| !value.is_finite()) {
        Some(index) => Err(invalid!("{field}[{index}] is {}", values[index])),
        None => Ok(()),
    }
}

/// The checks that are the same for every walker: which fields are set, and how long they are.
fn check_layout(component: &Component<'_>) -> Result<()> {
    let kind = component.kind();
    for &field in kind.required() {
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
    match kind {
        Kind::Image | Kind::Cube => {
            let ([rows, columns], planes) = (component.shape, len(Field::Frequency));
            require!(
                (1..=LONGEST_SIDE).contains(&rows) && (1..=LONGEST_SIDE).contains(&columns),
                "pixels has {rows} rows and {columns} columns, but each must be from 1 to {LONGEST_SIDE}"
            );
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
        Kind::Profile => {
            require!(
                len(Field::Radius) >= 2,
                "radius has length {}, but a profile needs at least 2",
                len(Field::Radius)
            );
            same_length(Field::Intensity, Field::Radius)
        }
        Kind::Points => same_length(Field::North, Field::East).and(same_length(Field::Flux, Field::East)),
        _ => Ok(()),
    }
}

struct Walker<'a, 'b> {
    component: &'a Component<'b>,
    walker: usize,
}

impl<'a> Walker<'a, '_> {
    fn reals(&self, field: Field) -> Reals<'a> {
        self.component.get(field).map_or(Reals::Double(&[0.0]), |values| values.of_walker(self.walker))
    }

    fn doubles(&self, field: Field) -> &'a [f64] {
        match self.reals(field) {
            Reals::Double(values) => values,
            _ => unreachable!("a plan converts {field} to doubles on the host"),
        }
    }

    /// The array of `field`, after `check`. An array that the walkers share is checked for the first alone.
    fn array(&self, field: Field, check: impl Fn(Field, &[f64]) -> Result<()>) -> Result<&'a [f64]> {
        let values = self.doubles(field);
        if self.walker == 0 || self.component.get(field).is_some_and(|values| values.batch.is_some()) {
            check(field, values)?;
        }
        Ok(values)
    }

    fn number(&self, field: Field) -> Result<f64> {
        let number = self.doubles(field)[0];
        require!(number.is_finite(), "{field} is {number}");
        Ok(number)
    }

    fn size(&self, field: Field) -> Result<f64> {
        let number = self.number(field)?;
        require!(number >= 0.0, "{field} is {number:e}, but must not be negative");
        Ok(number)
    }

    fn positive(&self, field: Field) -> Result<f64> {
        let number = self.number(field)?;
        require!(number > 0.0, "{field} is {number:e}, but must be positive");
        Ok(number)
    }

    fn source(&self) -> Result<Source<'a>> {
        use Field::*;
        let spectrum = match self.component.get(SpectralIndex) {
            Some(_) => Some((self.number(SpectralIndex)?, self.positive(ReferenceFrequency)?)),
            None => None,
        };
        let offset = [self.number(Dra)?, self.number(Ddec)?];
        Ok(Source { inc: self.number(Inc)?, pa: self.number(Pa)?, offset, spectrum, ..Source::centred(self.shape()?) })
    }

    fn shape(&self) -> Result<Shape<'a>> {
        use Field::{East, Flux, Frequency, Intensity, North, PixelSize, Radius, Sigma};
        Ok(match self.component.kind() {
            kind @ (Kind::Image | Kind::Cube) => Shape::Picture(Picture {
                pixels: Pixels::Stored(self.reals(Field::Pixels)),
                shape: self.component.shape,
                pixel_size: self.positive(PixelSize)?,
                origin: self.component.origin,
                frequency: (kind == Kind::Cube).then(|| self.array(Frequency, check_planes)).transpose()?,
                bilinear: false,
            }),
            Kind::Profile => {
                Shape::Profile { radius: self.array(Radius, check_radii)?, intensity: self.reals(Intensity) }
            }
            Kind::Point => Shape::Point { flux: self.number(Flux)? },
            Kind::Disk => Shape::Disk { flux: self.number(Flux)?, radius: self.size(Radius)? },
            Kind::Gaussian | Kind::Ring => {
                Shape::Ring { flux: self.number(Flux)?, radius: self.size(Radius)?, sigma: self.size(Sigma)? }
            }
            Kind::Points => {
                let (east, north) = (self.array(East, check_finite)?, self.array(North, check_finite)?);
                let bounds = [east, north].map(|values| {
                    let first = values.first().copied().unwrap_or(0.0);
                    values.iter().fold([first; 2], |[least, most], &value| [least.min(value), most.max(value)])
                });
                Shape::Points(Scattered { east, north, flux: self.array(Flux, check_finite)?, bounds })
            }
        })
    }
}

fn check_radii(field: Field, radius: &[f64]) -> Result<()> {
    // No early exit, so that this vectorises: it is on the path of every call.
    let rising = radius.iter().zip(&radius[1..]).fold(true, |rising, (inner, outer)| rising & (inner < outer));
    if rising && radius[0] >= 0.0 && radius[radius.len() - 1].is_finite() {
        return Ok(());
    }
    check_finite(field, radius)?;
    require!(radius[0] >= 0.0, "radius[0] is {:e}, but must not be negative", radius[0]);
    let index = 1 + radius.windows(2).take_while(|pair| pair[0] < pair[1]).count();
    Err(invalid!("radius must increase, but radius[{index}] is {:e} after {:e}", radius[index], radius[index - 1]))
}

fn check_planes(field: Field, frequency: &[f64]) -> Result<()> {
    check_finite(field, frequency)?;
    let direction = (frequency[frequency.len() - 1] - frequency[0]).signum();
    for (index, &plane) in frequency.iter().enumerate() {
        require!(plane > 0.0, "frequency[{index}] is {plane}, but must be positive");
        require!(
            index == 0 || (plane - frequency[index - 1]) * direction > 0.0,
            "frequency must rise or fall from plane to plane, but frequency[{index}] is {plane} after {}",
            frequency[index - 1]
        );
    }
    Ok(())
}
