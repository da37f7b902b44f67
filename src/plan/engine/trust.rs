//! Keeps a model where a beam that is only a guess can be trusted.

use super::staging;
use crate::error::{Result, require};
use crate::instrument::Instrument;
use crate::model::{ARCSEC, Shape, Sky, Source};
use crate::rows::Coverage;

/// The part of a source's summed absolute flux that may lie outside.
const MOST_OUTSIDE: f64 = 0.01;

/// Whether a source lies within `radius` of `place`.
fn is_within(source: &Source<'_>, place: [f64; 2], radius: f64) -> Result<bool> {
    let (radius, (centre, scatter)) = (radius - source.bulk_radius(), source.circle_of_centres());
    let is_near = |[east, north]: [f64; 2], slack: f64| (east - place[0]).hypot(north - place[1]) + slack <= radius;
    if is_near(centre, scatter) {
        return Ok(true);
    }
    let mostly = |fluxes: &[f64], is_inside: &dyn Fn(usize) -> bool| {
        let excess = |(index, flux): (usize, &f64)| flux.abs() * (f64::from(!is_inside(index)) - MOST_OUTSIDE);
        // A NaN is named elsewhere.
        fluxes.iter().enumerate().map(excess).sum::<f64>().max(0.0) == 0.0
    };
    Ok(match source.shape {
        Shape::Points(points) => mostly(points.flux, &|point| is_near(source.on_sky(points.position(point)), 0.0)),
        Shape::Picture(picture) => {
            let ([row, column], [rows, columns]) = (picture.pixel_at(source.in_frame(place)), picture.shape);
            let square = |pixel: usize| {
                ((pixel / columns % rows) as f64 - row).powi(2)
                    + (picture.squash * ((pixel % columns) as f64 - column)).powi(2)
            };
            mostly(&staging::to_host(picture.pixels)?, &|pixel| square(pixel).sqrt() * picture.pixel_size <= radius)
        }
        _ => false,
    })
}

pub(super) fn check(sky: &Sky<'_>, instrument: &Instrument, coverage: &Coverage) -> Result<()> {
    for extent in &coverage.pointings {
        let highest = &coverage.groups[extent.groups.end - 1];
        let Some(beam) = instrument.beam(highest).filter(|beam| beam.trusted_above > 0.0) else { continue };
        let radius = beam.angle_at(highest.frequency, beam.trusted_above);
        sky.try_for_each(|source| {
            require!(
                is_within(source, beam.pointing, radius)?,
                "the beam of these dishes is only a guess, which holds within {:.4} arcsec of their pointing, and the model \
                 reaches farther; give the diameter that they act as, with beam=AiryBeam(metres) or the command's --dish",
                radius / ARCSEC
            );
            Ok(())
        })?;
    }
    Ok(())
}
