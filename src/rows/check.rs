//! What makes a row sound. Plans, galario's calls and Python's `Visibilities` all ask here.

use std::fmt;

use crate::error::{self, Error, invalid, require};
use crate::runtime::Precision;

/// In wavelengths. It is far past any instrument, and keeps squares finite.
pub(crate) const LONGEST_BASELINE: f64 = 1e15;

/// In Hz. No radio interferometer works below this, and every one would if its frequencies were in MHz or GHz.
pub(crate) const LOWEST_FREQUENCY: f64 = 1e6;

/// Checks the frequency of a model, a beam or an image as a row's is checked.
pub(crate) fn check_frequency(name: impl fmt::Display, hertz: f64) -> error::Result<()> {
    require!(hertz.is_finite(), "{name} is {hertz}");
    require!(hertz >= LOWEST_FREQUENCY, "{name} is {hertz}, {}", Problem::NotInHertz);
    Ok(())
}

/// The values of one row; `None` for a column that the data lack.
#[derive(Clone, Copy, Default)]
pub(crate) struct Row {
    pub u: f64,
    pub v: f64,
    pub w: Option<f64>,
    pub vis: Option<[f64; 2]>,
    pub weight: Option<f64>,
    pub frequency: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Problem {
    NotFinite,
    Negative,
    NotInHertz,
    TooLong,
    TooLargeForSingle,
    TooSmallForSingle,
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::NotFinite => "NaN or inf",
            Self::Negative => "negative",
            Self::NotInHertz => "below 1 MHz: give frequencies in Hz, such as 230e9 for 230 GHz",
            Self::TooLong => "past the limit of 1e15 wavelengths",
            Self::TooLargeForSingle => "too large for single precision",
            Self::TooSmallForSingle => "too small for single precision",
        })
    }
}

/// The first wrong value of a row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fault {
    pub column: &'static str,
    pub value: f64,
    problem: Problem,
}

impl Fault {
    /// The error for this fault at `row` of the argument `name`.
    pub fn at(self, name: &str, row: usize) -> Error {
        let Self { value, problem, .. } = self;
        let remedy = if self.column == "weights" { "" } else { "; give the row weight 0 to leave it out" };
        match problem {
            Problem::NotFinite => invalid!("{name}[{row}] is {value}{remedy}"),
            Problem::Negative | Problem::NotInHertz => invalid!("{name}[{row}] is {value}, which is {problem}"),
            _ => invalid!("{name}[{row}] is {value:e}, {problem}"),
        }
    }

    /// The error for this fault at `row`, without the value.
    pub fn briefly_at(self, row: usize) -> Error {
        invalid!("{}[{row}] is {}", self.column, self.problem)
    }
}

#[inline(always)]
fn require(holds: bool, column: &'static str, value: f64, problem: Problem) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault { column, value, problem }) }
}

impl Row {
    /// A row of weight 0 takes no part in χ², and may hold anything.
    pub fn is_live(&self) -> bool {
        self.weight != Some(0.0)
    }

    #[inline(always)]
    fn each_value(&self, mut check: impl FnMut(&'static str, f64) -> Result<(), Fault>) -> Result<(), Fault> {
        self.weight.map_or(Ok(()), |weight| check("weights", weight))?;
        check("u", self.u)?;
        check("v", self.v)?;
        self.w.map_or(Ok(()), |w| check("w", w))?;
        self.vis.map_or(Ok(()), |[re, im]| check("vis", re).and_then(|()| check("vis", im)))?;
        self.frequency.map_or(Ok(()), |frequency| check("frequency", frequency))
    }

    /// Checks that a live row means something.
    #[inline(always)]
    pub fn check(&self) -> Result<(), Fault> {
        self.each_value(|column, value| require(value.is_finite(), column, value, Problem::NotFinite))?;
        self.weight.map_or(Ok(()), |weight| require(weight > 0.0, "weights", weight, Problem::Negative))?;
        self.frequency
            .map_or(Ok(()), |hertz| require(hertz >= LOWEST_FREQUENCY, "frequency", hertz, Problem::NotInHertz))
    }

    /// Checks too that it can be computed with in this precision.
    #[inline(always)]
    pub fn check_for(&self, precision: Precision) -> Result<(), Fault> {
        self.check()?;
        for (column, value) in [("u", self.u), ("v", self.v), ("w", self.w.unwrap_or(0.0))] {
            require(value.abs() <= LONGEST_BASELINE, column, value, Problem::TooLong)?;
        }
        if precision == Precision::Single {
            let ([re, im], weight) = (self.vis.unwrap_or_default(), self.weight.unwrap_or(1.0));
            for (column, value) in [("weights", weight), ("vis", re), ("vis", im)] {
                require(value.abs() <= f32::MAX.into(), column, value, Problem::TooLargeForSingle)?;
            }
            require(weight >= f32::MIN_POSITIVE.into(), "weights", weight, Problem::TooSmallForSingle)?;
        }
        Ok(())
    }
}
