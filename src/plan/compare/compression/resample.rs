//! Moves a value at each row onto a lattice: their dirty image is tapered, and sampled at the nodes.

use std::sync::Arc;

use num_complex::Complex64;

use super::lattice::Lattice;
use crate::error::{Error, ErrorKind, Result};
use crate::instrument::Scene;
use crate::model::{Origin, Picture, Reals, Shape, Source};
use crate::objective::{Cotangent, Objective, RowTarget};
use crate::plan::engine::{Engine, PictureMethod, Request, Wanted};
use crate::plan::options::Options;
use crate::rows::{Columns, Coverage, Data};
use crate::runtime::{Bytes, Team, try_collect, try_zeroed};

/// The loosest tolerance that a transform is given.
const LOOSEST: f64 = 1e-2;

/// Resamples on the CPU whatever the plan's devices, since a GPU adds up a dirty image in no fixed order.
pub(super) struct Resampler<'a> {
    rows: Engine<'static>,
    nodes: Engine<'static>,
    pixel_size: f64,
    side: usize,
    /// The taper, times what makes a row's shares add up to 1.
    factors: Vec<f64>,
    pixels: Vec<f64>,
    memory_limit: Option<usize>,
    team: Team<'a>,
}

fn too_large(side: usize, limit: usize) -> Error {
    let message = format!(
        "compressing takes images of {side} × {side} pixels, whose grids do not fit in a memory_limit of {}; raise \
         it, or use a smaller field_radius",
        Bytes(limit)
    );
    Error::new(ErrorKind::OutOfMemory, message)
}

impl<'a> Resampler<'a> {
    /// From the baselines (`u`, `v`), which are no longer than `longest`, to the nodes of `lattice` that serve them.
    pub fn new(
        lattice: Lattice,
        [u, v]: [Vec<f64>; 2],
        longest: f64,
        memory_limit: Option<usize>,
        team: Team<'a>,
    ) -> Result<Self> {
        let pixel_size = 0.5 / (longest + lattice.margin());
        let half = (lattice.outer_angle() / pixel_size) as usize + 1;
        let side = 2 * half;
        // The two engines share what the factors and the pixels leave.
        let options = match memory_limit {
            Some(limit) => match limit.saturating_sub(2 * side * side * size_of::<f64>()) / 2 {
                0 => return Err(too_large(side, limit)),
                share => Options::new().memory_limit(share),
            },
            None => Options::new(),
        };

        let coverage = Coverage::plain(u.len(), longest);
        let columns = Columns::<f64> { u: u.into(), v: v.into(), ..Columns::default() };
        let rows = Engine::holding((columns, coverage), None, options.clone(), Arc::default())?;
        let places = lattice.nodes(longest)?;
        let [u, v] = [0, 1].map(|axis| try_collect(places.iter().map(|place| place[axis])));
        let (u, v, all) = (u?, v?, try_collect(0..places.len() as u32)?);
        let nodes = Engine::new((&Data::new(&u, &v), &all, 1), None, options, Arc::default())?;

        // An image is real, so it holds half of each row and half of its mirror image.
        let (taper, scale) = (lattice.taper()?, 2.0 * pixel_size * pixel_size * lattice.cell());
        let mut factors = try_zeroed(side * side, team)?;
        team.map(factors.chunks_mut(side).enumerate(), |(row, factors)| {
            for (column, factor) in factors.iter_mut().enumerate() {
                let square = row.abs_diff(half).pow(2) + column.abs_diff(half).pow(2);
                *factor = scale * taper((square as f64).sqrt() * pixel_size);
            }
        })?;
        let pixels = try_zeroed(side * side, team)?;
        Ok(Self { rows, nodes, pixel_size, side, factors, pixels, memory_limit, team })
    }

    fn scene(pixels: &[f64], side: usize, pixel_size: f64) -> Scene<'_> {
        let picture = Picture::new(Reals::Double(pixels), [side; 2], pixel_size, Origin::Upper);
        Scene::single(Source::centred(Shape::Picture(picture)))
    }

    /// What each node gets from the rows' `values`, and from their conjugates at the mirrored baselines.
    pub fn resample(&mut self, values: &[Complex64], tolerance: f64) -> Result<Vec<Complex64>> {
        self.transform(values, tolerance).map_err(|error| match self.memory_limit {
            Some(limit) if error.kind() == ErrorKind::OutOfMemory => too_large(self.side, limit),
            _ => error,
        })
    }

    fn transform(&mut self, values: &[Complex64], tolerance: f64) -> Result<Vec<Complex64>> {
        let Self { rows, nodes, pixel_size, side, factors, pixels, team, .. } = self;
        // In whole halvings, so that few layouts are designed.
        let options = rows.options.clone().tolerance(tolerance.min(LOOSEST).log2().floor().exp2());
        (rows.options, nodes.options) = (options.clone(), options);

        let blank = Self::scene(&[], *side, *pixel_size);
        let request = rows.request(&blank, Objective::Projection(Cotangent::of(values)), *team);
        rows.run(Request { pictures: PictureMethod::Blank, wanted: Some(&[Wanted::pixels(0, pixels)]), ..request })?;
        pixels.iter_mut().zip(factors).for_each(|(pixel, factor)| *pixel *= *factor);

        let mut shares = try_zeroed::<Complex64>(nodes.coverage.all.rows, *team)?;
        let target = RowTarget::of(&mut shares);
        nodes.run(nodes.request(&Self::scene(pixels, *side, *pixel_size), Objective::Sample(target), *team))?;
        // The origin is its own mirror image.
        shares[0] *= 0.5;
        Ok(shares)
    }
}
