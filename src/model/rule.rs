//! The checks that a field's values can be given.

use super::field::Field;
use crate::error::{Result, invalid, require};
use crate::rows::{LOWEST_FREQUENCY, check_frequency};

/// Past this, an image's width may overflow in single precision.
const LARGEST_PIXEL: f64 = 1e30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Check {
    Finite,
    Positive,
    /// Not negative.
    Size,
    /// A range, with both ends included.
    Within([f64; 2]),
    /// A whole number from 0 up to the one given.
    Whole(u8),
    /// Sizes that increase.
    Radii,
    /// A frequency.
    Hertz,
    /// Frequencies that rise or fall.
    Planes,
    /// Not looked at, which saves a pass over a large array: a transform carries any NaN to its result.
    ByResult,
}

impl Check {
    pub fn range(self) -> [f64; 2] {
        match self {
            Self::Finite | Self::ByResult => [f64::NEG_INFINITY, f64::INFINITY],
            Self::Within(range) => range,
            Self::Whole(most) => [0.0, most.into()],
            Self::Hertz | Self::Planes => [LOWEST_FREQUENCY, f64::INFINITY],
            Self::Positive | Self::Size | Self::Radii => [0.0, f64::INFINITY],
        }
    }

    pub fn number(self, field: Field, number: f64) -> Result<()> {
        require!(number.is_finite(), "{field} is {number}");
        require!(self != Self::Size || number >= 0.0, "{field} is {number:e}, but must not be negative");
        require!(self != Self::Positive || number > 0.0, "{field} is {number:e}, but must be positive");
        require!(
            field != Field::PixelSize || number <= LARGEST_PIXEL,
            "{field} is {number:e}, but must be at most {LARGEST_PIXEL:e}"
        );
        match self {
            Self::Hertz => check_frequency(field, number),
            Self::Within([least, most]) if !(least..=most).contains(&number) => {
                Err(invalid!("{field} is {number}, but must be from {least} to {most}"))
            }
            Self::Whole(most) if f64::from((number as u8).min(most)) != number => {
                Err(invalid!("{field} is {number}, but must be a whole number from 0 to {most}"))
            }
            _ => Ok(()),
        }
    }

    pub fn array(self, field: Field, values: &[f64]) -> Result<()> {
        match self {
            Self::Radii => check_radii(field, values),
            Self::Planes => check_planes(field, values),
            Self::Positive | Self::Size => {
                check_finite(field, values)?;
                let (least, rule) =
                    if self == Self::Size { (0.0, "not be negative") } else { (0.0_f64.next_up(), "be positive") };
                let first = values.iter().enumerate().find(|(_, value)| **value < least);
                first.map_or(Ok(()), |(index, value)| Err(invalid!("{field}[{index}] is {value}, but must {rule}")))
            }
            _ => check_finite(field, values),
        }
    }
}

pub(crate) fn check_finite(field: Field, values: &[f64]) -> Result<()> {
    match values.iter().position(|value| !value.is_finite()) {
        Some(index) => Err(invalid!("{field}[{index}] is {}", values[index])),
        None => Ok(()),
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
        check_frequency(format_args!("{field}[{index}]"), plane)?;
        require!(
            index == 0 || (plane - frequency[index - 1]) * direction > 0.0,
            "frequency must rise or fall from plane to plane, but frequency[{index}] is {plane} after {}",
            frequency[index - 1]
        );
    }
    Ok(())
}
