//! The chain rule: from derivatives by a step's terms and tables to those by the model's fields.

use std::f64::consts::TAU;

use super::draft::{Draft, Drafter, Role};
use super::entry::on_sky;
use super::recipe::pointing_in_frame;
use crate::cpu::scatter;
use crate::error::Result;
use crate::model::{Beam, Field, Shape, Source, Target, rotate};
use crate::numerics::{Adjoint, SUMS, Term, TermKind, beam_response, sum};

/// The derivatives that a call was asked for.
pub(crate) struct Outputs<'a> {
    pub(super) walkers: usize,
    /// For each component. Only the targets of pixels and intensities may be on a GPU.
    pub(super) targets: Vec<Vec<(Field, Target<'a>)>>,
}

impl<'a> Outputs<'a> {
    /// Whether a derivative is added up from zero. The first step overwrites the others, which saves a pass
    /// over a large image.
    pub(super) fn needs_clearing(field: Field, source: &Source<'_>, beam: Option<&Beam>) -> bool {
        match source.shape {
            Shape::Profile { .. } if field == Field::Intensity => false,
            Shape::Picture(picture) if field == Field::Pixels => {
                picture.frequency.is_some() || (source.attenuated && beam.is_some_and(Beam::scales_with_frequency))
            }
            _ => true,
        }
    }

    /// One walker's part of the derivative by `field`.
    pub(super) fn of(&self, role: Role, field: Field) -> Option<Target<'a>> {
        let (_, target) = self.targets[role.component].iter().find(|(known, _)| *known == field)?;
        let len = target.len() / self.walkers;
        Some(target.slice(role.walker * len..(role.walker + 1) * len))
    }

    fn add(&self, role: Role, field: Field, derivative: f64) {
        if let Some(target) = self.of(role, field) {
            target.store(if field == Field::Flux { role.point } else { 0 }, [derivative], true);
        }
    }

    /// Adds the derivatives by the east and north of a place on the sky that moves and turns with the source.
    fn add_motion(&self, role: Role, source: &Source<'_>, place: [f64; 2], [east, north]: [f64; 2]) {
        self.add(role, Field::Dra, east);
        self.add(role, Field::Ddec, north);
        self.add(role, Field::Pa, east * (place[1] - source.offset[1]) - north * (place[0] - source.offset[0]));
    }

    fn absorb_term(&self, role: Role, source: &Source<'_>, term: &Term, sums: [f64; SUMS]) {
        let (map, by_map) = (term.map, &sums[sum::MAP..]);
        self.add(role, Field::SpectralIndex, sums[sum::SPECTRAL_INDEX]);
        self.add_motion(role, source, term.shift, [sums[sum::SHIFT], sums[sum::SHIFT + 1]]);
        self.add(role, Field::Pa, by_map[0] * map[1] - by_map[1] * map[0] + by_map[2] * map[3] - by_map[3] * map[2]);
        let (sin, cos) = source.inc.sin_cos();
        if term.kind == TermKind::Radial {
            self.add(role, Field::Inc, sin * (by_map[1] * map[2] - by_map[0] * map[3]));
        }
        match source.shape {
            Shape::Profile { .. } => self.add(role, Field::Inc, -TAU * cos.signum() * sin * sums[sum::GAIN]),
            _ if term.kind == TermKind::Grid => {}
            _ => self.add(role, Field::Flux, sums[sum::GAIN]),
        }
    }

    pub(super) fn absorb(&self, drafter: &Drafter<'_>, draft: &Draft<'_>, adjoint: Adjoint) -> Result<()> {
        let source_of = |role: Role| &drafter.sky.of_walker(role.walker)[role.component];
        for ((&role, term), sums) in draft.term_roles.iter().zip(&draft.step.terms).zip(adjoint.terms) {
            self.absorb_term(role, source_of(role), term, sums);
        }
        for (&role, sizes) in draft.radial_roles.iter().zip(adjoint.radials) {
            [Field::Radius, Field::Sigma]
                .into_iter()
                .zip(sizes)
                .for_each(|(field, derivative)| self.add(role, field, derivative));
        }
        for ((grid, (raster, frequency)), adjoint) in draft.step.grids.iter().zip(&draft.grid_roles).zip(adjoint.grids)
        {
            let role = draft.term_roles[grid.term];
            let source = source_of(role);
            let beam = drafter.engine.options.beam.as_ref().filter(|_| source.attenuated);
            match (source.shape, raster, beam) {
                (Shape::Picture(picture), _, Some(beam)) => {
                    let [by_row, by_column] = adjoint.beam_centre.map(|derivative| derivative / picture.pixel_size);
                    // Moving the picture moves the beam across it the other way.
                    let by_place = rotate([by_column, picture.origin.north() * by_row], source.pa);
                    self.add_motion(role, source, on_sky(source, pointing_in_frame(beam, source)), by_place);
                }
                (Shape::Points(points), Some(raster), _) if grid.has_adjoint() => {
                    for (point, derivative) in
                        scatter::gather(raster, &points, &adjoint.pixels, drafter.team)?.into_iter().enumerate()
                    {
                        let mut attenuation = 1.0;
                        if let Some(beam) = beam {
                            let place = on_sky(source, [points.east[point], points.north[point]]);
                            let [response, east, north] = beam_response(beam, *frequency, place);
                            self.add_motion(
                                role,
                                source,
                                place,
                                [east, north].map(|slope| slope * derivative * points.flux[point]),
                            );
                            attenuation = response;
                        }
                        self.add(Role { point, ..role }, Field::Flux, derivative * attenuation);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
