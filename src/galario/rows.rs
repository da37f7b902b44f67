//! Checks a call's rows. They come anew with each call, so sound ones are read once and not copied.

use std::borrow::Cow;
use std::ops::Range;

use super::arguments::on_host;
use crate::error::{Result, require};
use crate::model::{ARCSEC, Shape, Source, Values, rotate};
use crate::rows::{Columns, Fault, LONGEST_BASELINE, Row};
use crate::runtime::simd::*;
use crate::runtime::{Precision, Team, try_with_capacity};

const ROWS_IN_TASK: usize = 1 << 15;

/// The real parts, imaginary parts and weights of an observation.
pub struct Observed<'a>(pub [Values<'a>; 3]);

const OBSERVED_NAMES: [&str; 3] = ["vis_obs_re", "vis_obs_im", "vis_obs_w"];

impl Observed<'_> {
    /// The three arrays, which must each have `rows` values, as the argument `other` has.
    pub(super) fn arrays<T: Real>(&self, other: &str, rows: usize) -> Result<[Cow<'_, [T]>; 3]> {
        let array = |index: usize| with_length(OBSERVED_NAMES[index], &self.0[index], other, rows);
        Ok([array(0)?, array(1)?, array(2)?])
    }
}

fn with_length<'a, T: Real>(name: &str, values: &'a Values<'_>, other: &str, rows: usize) -> Result<Cow<'a, [T]>> {
    let len = values.reals().len();
    require!(len == rows, "{name} has length {len}, but {other} has length {rows}");
    on_host(name, values)
}

/// u and v as doubles of one length.
pub(super) fn baselines<'a>([u, v]: &'a [Values<'_>; 2]) -> Result<[Cow<'a, [f64]>; 2]> {
    Ok([on_host("u", u)?, with_length("v", v, "u", u.reals().len())?])
}

/// Whether the `index`th row, of this baseline and observation, counts. One that does is checked.
pub(super) fn is_live(index: usize, [u, v]: [f64; 2], observed: Option<[f64; 3]>) -> Result<bool> {
    let vis = observed.map(|[re, im, _]| [re, im]);
    let row = Row { u, v, vis, weight: observed.map(|[.., weight]| weight), ..Row::default() };
    let name = |fault: Fault| match fault.column {
        "vis" => OBSERVED_NAMES[usize::from(vis.is_some_and(|[re, _]| re.is_finite()))],
        "weights" => OBSERVED_NAMES[2],
        column => column,
    };
    if row.is_live() {
        row.check_for(Precision::Double).map_err(|fault| fault.at(name(fault), index))?;
    }
    Ok(row.is_live())
}

/// A key that orders magnitudes, with NaN last. Unlike a maximum of floats, that of keys vectorises.
#[inline(always)]
fn key(value: f64) -> i64 {
    value.abs().to_bits() as i64
}

/// The keys of the greatest squared length among all rows and among live ones, and 1 if an observation looks wrong.
#[inline(always)]
fn survey<T: Real>(rows: &Columns<'_, T>, span: Range<usize>) -> [i64; 3] {
    let squares = rows.u[span.clone()].iter().zip(&rows.v[span.clone()]).map(|(u, v)| key(u * u + v * v));
    if rows.weight.is_empty() {
        let longest = squares.fold(0, i64::max);
        return [longest, longest, 0];
    }
    let observed = rows.re[span.clone()].iter().zip(&rows.im[span.clone()]).zip(&rows.weight[span]);
    let [mut all, mut live, mut wrong] = [0; 3];
    for (square, ((&re, &im), &weight)) in squares.zip(observed) {
        let (term, weight): (f64, f64) = (((re * re + im * im) * weight).into(), weight.into());
        all = all.max(square);
        live = live.max(if weight > 0.0 { square } else { 0 });
        wrong |= i64::from(!term.is_finite() | (weight < 0.0));
    }
    [all, live, wrong]
}

/// The rows that count, and the length of baseline that the tables for `source` must reach.
pub(super) fn checked<'a, T: Real>(
    uv: &'a [Values<'_>; 2],
    observed: Option<&'a Observed<'_>>,
    source: &Source<'_>,
) -> Result<(Columns<'a, T>, f64)> {
    let [u, v] = baselines(uv)?;
    let len = u.len();
    require!(len <= u32::MAX as usize, "u has {len} rows, and a call takes at most {}", u32::MAX);
    let [re, im, weight] = observed.map(|observed| observed.arrays("u", len)).transpose()?.unwrap_or_default();
    let rows = Columns { u, v, re, im, weight, ..Columns::default() };
    let limit = match source.shape {
        Shape::Picture(picture) => (0.5 / picture.pixel_size).min(LONGEST_BASELINE),
        _ => LONGEST_BASELINE,
    };
    let spans = (0..len).step_by(ROWS_IN_TASK).map(|start| start..len.min(start + ROWS_IN_TASK));
    let surveys = Team::new(None).map(spans, |span| with_simd!(_simd => survey(&rows, span)))?;
    let [all, live, wrong] = [0, 1, 2].map(|index| surveys.iter().map(|survey| survey[index]).fold(0, i64::max));
    let longest = f64::from_bits(all as u64).sqrt();
    if longest <= limit && all == live && wrong == 0 { Ok((rows, longest)) } else { sift(rows, limit, source.pa) }
}

/// Looks at each row, to name a wrong one or to drop those of weight 0.
///
/// A grid is a square that reaches `limit` along each of the image's axes, so its corners hold longer baselines.
fn sift<T: Real>(rows: Columns<'_, T>, limit: f64, pa: f64) -> Result<(Columns<'_, T>, f64)> {
    let (mut live, mut square, mut outside) = (try_with_capacity(rows.len())?, 0f64, None);
    for (row, (&u, &v)) in rows.u.iter().zip(&*rows.v).enumerate() {
        let observed = rows.weight.get(row).map(|&weight| [rows.re[row], rows.im[row], weight].map(Into::into));
        if is_live(row, [u, v], observed)? {
            if rotate([u, v], -pa).iter().any(|along| along.abs() > limit * (1.0 + 1e-14)) {
                outside.get_or_insert(row);
            }
            square = square.max(u * u + v * v);
            live.push(row as u32);
        }
    }
    // Rounded down, so that the printed size passes.
    let enough = 0.5 / square.sqrt() * (1.0 - 1e-6);
    require!(
        outside.is_none(),
        "the baseline of row {} lies past the grid, which ends at 1 / (2 dxy) = {limit:.6e} wavelengths: \
         a dxy of at most {enough:.6e} radians ({:.6e} arcsec) serves every row at any PA",
        outside.unwrap_or(0),
        enough / ARCSEC
    );
    let longest = square.sqrt().min(limit);
    Ok((if live.len() == rows.len() { rows } else { rows.pick(&live)? }, longest))
}
