//! The checks and conversions that galario's calls share.

use std::borrow::Cow;

use crate::error::{Result, invalid, require};
use crate::model::{Reals, Values, check_sides};
use crate::runtime::simd::Real;
use crate::runtime::try_collect;

/// The array in the precision `T`, copied only if it has the other.
pub(super) fn on_host<'a, T: Real>(name: &str, values: &'a Values<'_>) -> Result<Cow<'a, [T]>> {
    Ok(match values.reals() {
        Reals::Single(values) if T::IS_SINGLE => bytemuck::cast_slice(values).into(),
        Reals::Double(values) if !T::IS_SINGLE => bytemuck::cast_slice(values).into(),
        Reals::Single(values) => try_collect(values.iter().map(|&value| T::of(value.into())))?.into(),
        Reals::Double(values) => try_collect(values.iter().map(|&value| T::of(value)))?.into(),
        Reals::Device(_) => return Err(invalid!("{name} is on a GPU, but must be in host memory")),
    })
}

/// The side of an image that galario's method can take. Its users match on parts of these messages.
pub(super) fn even_side([rows, columns]: [usize; 2]) -> Result<usize> {
    for side in [rows, columns] {
        require!(side >= 2, "the image's side, {side}, is less than 2");
        require!(side.is_multiple_of(2), "the image's side, {side}, is odd");
    }
    check_sides("image", [rows, columns])?;
    require!(rows == columns, "Expect a square image, not {rows} rows and {columns} columns");
    Ok(rows)
}
