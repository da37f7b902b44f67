//! The last stage: from derivatives by a step's terms and tables to those by the model's fields.

use std::f64::consts::TAU;

use super::choose::Setting;
use super::outputs::{Outputs, Role};
use super::pack::Packed;
use crate::model::{Route, Shape, Sky, Source, rotate};
use crate::numerics::{Adjoint, SUMS, Term, TermKind, sum};

/// The derivatives of one source.
#[derive(Clone, Copy)]
struct Slopes<'a> {
    outputs: &'a Outputs<'a>,
    source: &'a Source<'a>,
    role: Role,
}

impl Slopes<'_> {
    fn add(self, route: Route, derivative: f64) {
        self.outputs.add(self.role, route, derivative);
    }

    /// Adds the derivatives by the east and north of a place on the sky that moves and turns with the source.
    fn add_motion(self, place: [f64; 2], [by_east, by_north]: [f64; 2]) {
        let [east, north] = [0, 1].map(|axis| place[axis] - self.source.offset[axis]);
        self.add(Route::Dra, by_east);
        self.add(Route::Ddec, by_north);
        self.add(Route::Pa, by_east * north - by_north * east);
    }

    fn add_term(self, term: &Term, sums: [f64; SUMS]) {
        let (map, by_map) = (term.map, &sums[sum::MAP..]);
        self.add(Route::SpectralIndex, sums[sum::SPECTRAL_INDEX]);
        self.add_motion(term.shift, [sums[sum::SHIFT], sums[sum::SHIFT + 1]]);
        self.add(Route::Pa, by_map[0] * map[1] - by_map[1] * map[0] + by_map[2] * map[3] - by_map[3] * map[2]);
        let (sin, cos) = self.source.inc.sin_cos();
        if term.kind == TermKind::Radial {
            self.add(Route::Inc, sin * (by_map[1] * map[2] - by_map[0] * map[3]));
        }
        match self.source.shape {
            Shape::Profile { .. } => self.add(Route::Inc, -TAU * cos.signum() * sin * sums[sum::GAIN]),
            _ if term.reads_grid() => {}
            _ => self.add(Route::Gain, sums[sum::GAIN]),
        }
    }
}

/// Adds a step's share of the derivatives to `outputs`. Those by pixels and intensities are there already.
pub(super) fn apply(
    setting: &Setting<'_>,
    sky: &Sky<'_>,
    packed: &Packed<'_>,
    adjoint: Adjoint,
    outputs: &Outputs<'_>,
) {
    let slopes_of = |role: Role| Slopes { outputs, source: &sky.of_walker(role.walker)[role.component], role };
    for ((&role, term), sums) in packed.term_roles.iter().zip(&packed.step.terms).zip(adjoint.terms) {
        slopes_of(role).add_term(term, sums);
    }
    for (&role, sizes) in packed.radial_roles.iter().zip(adjoint.radials) {
        sizes.into_iter().enumerate().for_each(|(size, derivative)| outputs.add(role, Route::Size(size), derivative));
    }
    for ((grid, &group), adjoint) in packed.step.grids.iter().zip(&packed.grid_groups).zip(adjoint.grids) {
        let slopes @ Slopes { source, role, .. } = slopes_of(packed.term_roles[grid.term]);
        match (source.shape, setting.beam) {
            (Shape::Picture(picture), Some(beam)) => {
                let [by_row, by_column] = adjoint.beam_centre.map(|derivative| derivative / picture.pixel_size);
                // Moving the picture moves the beam across it the other way.
                slopes.add_motion(beam.pointing, rotate([by_column, picture.origin.north() * by_row], source.pa));
            }
            (Shape::Points(points), beam) => {
                for (point, derivative) in adjoint.content.into_iter().enumerate() {
                    let mut attenuation = 1.0;
                    if let Some(beam) = beam {
                        let place = source.on_sky(points.position(point));
                        let [response, east, north] = beam.response(setting.frequency(group), place);
                        slopes.add_motion(place, [east, north].map(|slope| slope * derivative * points.flux[point]));
                        attenuation = response;
                    }
                    outputs.add(Role { point, ..role }, Route::Gain, derivative * attenuation);
                }
            }
            _ => {}
        }
    }
}
