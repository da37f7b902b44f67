//! The last stage: from derivatives by a step's terms and tables to those by the model's fields.

use std::f64::consts::TAU;

use super::methods::cluster::Cluster;
use super::methods::curvature::Series;
use super::outputs::{Outputs, Role};
use super::pack::Packed;
use super::setting::Setting;
use crate::instrument::{Beam, Calibration, Scene};
use crate::model::{Route, Shape, Source, rotate};
use crate::numerics::{Adjoint, GridAdjoint, SUMS, Term, TermKind, sum};

/// Adds to the derivatives of one source.
#[derive(Clone, Copy)]
struct Chain<'a> {
    outputs: &'a Outputs<'a>,
    role: Role<'a>,
}

impl Chain<'_> {
    fn add(self, route: Route, derivative: f64) {
        self.outputs.add(self.role, route, derivative);
    }

    /// Adds the derivatives by the east and north of a place on the sky that moves and turns with the source.
    fn add_motion(self, place: [f64; 2], [by_east, by_north]: [f64; 2]) {
        let [east, north] = [0, 1].map(|axis| place[axis] - self.role.source.offset[axis]);
        self.add(Route::Dra, by_east);
        self.add(Route::Ddec, by_north);
        self.add(Route::Pa, by_east * north - by_north * east);
    }

    fn add_term(self, term: &Term, sums: [f64; SUMS]) {
        let (map, by_map) = (term.map, &sums[sum::MAP..]);
        self.add(Route::SpectralIndex, sums[sum::SPECTRAL_INDEX]);
        self.add_motion(term.shift, [sums[sum::SHIFT], sums[sum::SHIFT + 1]]);
        self.add(Route::Pa, by_map[0] * map[1] - by_map[1] * map[0] + by_map[2] * map[3] - by_map[3] * map[2]);
        let (sin, cos) = self.role.source.inc.sin_cos();
        if term.kind == TermKind::Radial {
            self.add(Route::Inc, sin * (by_map[1] * map[2] - by_map[0] * map[3]));
        }
        match self.role.source.shape {
            Shape::Profile { .. } if self.role.source.shaping.is_optically_thin => {}
            Shape::Profile { .. } => self.add(Route::Inc, -TAU * cos.signum() * sin * sums[sum::GAIN]),
            _ if term.reads_grid() => {}
            _ => self.add(Route::Gain, sums[sum::GAIN]),
        }
        match self.role.source.shape {
            Shape::Galaxy { galaxy, .. } => {
                let by_scale = map.iter().zip(by_map).map(|(element, slope)| element * slope).sum();
                self.add_by_logarithm(Route::Size(0), galaxy.radius, by_scale);
            }
            Shape::Points(_) if !term.reads_grid() => self.add_position([sums[sum::SHIFT], sums[sum::SHIFT + 1]]),
            _ => {}
        }
        if term.is_shaped() {
            self.add_shaping(term, sums);
        }
    }

    /// Adds the derivative by a field in which the model is even, given that by its logarithm.
    fn add_by_logarithm(self, route: Route, value: f64, derivative: f64) {
        if value != 0.0 {
            self.add(route, derivative / value);
        }
    }

    fn add_shaping(self, term: &Term, sums: [f64; SUMS]) {
        let (Source { inc, shaping, shape, .. }, height, by_height) =
            (*self.role.source, term.height, &sums[sum::HEIGHT..]);
        self.add_by_logarithm(Route::Blur, shaping.blur, 2.0 * sums[sum::BLUR]);
        self.add(Route::ModeAngle, sums[sum::MODE_ANGLE]);
        self.add(Route::Pa, by_height[0] * height[1] - by_height[1] * height[0]);
        // The height is the product of the aspect, the sine of the inclination and a ring's radius.
        let by_scale = by_height[0] * height[0] + by_height[1] * height[1];
        self.add_by_logarithm(Route::Aspect, shaping.aspect, by_scale);
        self.add_by_logarithm(Route::Inc, inc.tan(), by_scale);
        if let Shape::Closed { form, .. } = shape {
            self.add_by_logarithm(Route::Size(0), form.sizes[0], by_scale);
        }
    }

    /// Adds the derivatives by one scattered point's position, given those by its place on the sky.
    fn add_position(self, by_place: [f64; 2]) {
        let in_frame = rotate(by_place, -self.role.source.pa);
        (0..2).for_each(|axis| self.add(Route::Position(axis), in_frame[axis]));
    }

    /// Adds the derivatives by the points of one raster, in which each flux is a point's times its beam and its factor in
    /// the series.
    fn add_raster(
        self,
        cluster: &Cluster<'_>,
        beam: Option<(&Beam, f64)>,
        (series, order): (Series, u32),
        adjoint: GridAdjoint,
    ) {
        let points = cluster.points;
        let of_point = |point| Self { role: Role { point, ..self.role }, ..self };
        for (point, by_position) in cluster.members().zip(adjoint.positions) {
            (0..2).for_each(|axis| of_point(point).add(Route::Position(axis), by_position[axis]));
        }
        for (point, by_flux) in cluster.members().zip(adjoint.content) {
            let (mut weight, by_weight) = (1.0, by_flux * points.flux[point]);
            if beam.is_some() || order > 0 {
                let place = self.role.source.on_sky(points.position(point));
                let [response, east, north] = beam.map_or([1.0, 0.0, 0.0], |(beam, at)| beam.response(at, place));
                let factor = series.factor(order, place);
                let mut by_place = [east, north].map(|slope| slope * factor * by_weight);
                if order > 0 {
                    let [own, of_centre] =
                        series.slopes(order, place).map(|slopes| slopes.map(|slope| slope * response * by_weight));
                    by_place = [by_place[0] + own[0], by_place[1] + own[1]];
                    self.add_motion(series.centre, of_centre);
                }
                self.add_motion(place, by_place);
                of_point(point).add_position(by_place);
                weight = response * factor;
            }
            of_point(point).add(Route::Gain, by_flux * weight);
        }
    }
}

/// Adds a step's share of the derivatives to `outputs`. The back end has written those by pixels and intensities.
pub(super) fn apply(setting: &Setting<'_>, packed: &Packed<'_>, adjoint: Adjoint, outputs: &Outputs<'_>) {
    for ((&role, term), sums) in packed.term_roles.iter().zip(&packed.step.terms).zip(adjoint.terms) {
        Chain { outputs, role }.add_term(term, sums);
    }
    for (&role, sizes) in packed.radial_roles.iter().zip(adjoint.radials) {
        sizes.into_iter().enumerate().for_each(|(size, derivative)| outputs.add(role, Route::Size(size), derivative));
    }
    for ((grid, &(group, frequency, ref of_raster)), adjoint) in
        packed.step.grids.iter().zip(&packed.grid_roles).zip(adjoint.grids)
    {
        let role @ Role { source, .. } = packed.term_roles[grid.terms.start];
        let chain = Chain { outputs, role };
        match (source.shape, setting.beam(group), of_raster) {
            (Shape::Picture(picture), Some(beam), _) => {
                let [by_row, by_column] = adjoint.beam_centre.map(|derivative| derivative / picture.pixel_size);
                // Moving the picture moves the beam across it the other way.
                chain.add_motion(beam.pointing, rotate([by_column, picture.origin.north() * by_row], source.pa));
            }
            (_, beam, Some((cluster, series))) => {
                let (beam, order) = (beam.map(|beam| (beam, frequency)), packed.step.terms[grid.terms.start].w_power);
                chain.add_raster(cluster, beam, (*series, order), adjoint);
            }
            _ => {}
        }
    }
    let by_walker = adjoint.calibrations.chunks(packed.step.dataset_count().max(1));
    for (walker, by_dataset) in packed.step.walkers.clone().zip(by_walker) {
        let calibration = setting.scene.calibration(walker);
        for (dataset, derivatives) in by_dataset.iter().enumerate() {
            for (field, &derivative) in derivatives.iter().enumerate() {
                outputs.add_to_calibration(walker, field, calibration.index(field, dataset), derivative);
            }
        }
    }
}

/// Adds each dataset's constant, under its scale of weights, to every walker's χ² and to the derivative by that scale.
pub(super) fn add_constants(constants: &[f64], scene: &Scene<'_>, values: &mut [f64], outputs: Option<&Outputs<'_>>) {
    const FIELD: usize = Calibration::WEIGHT_SCALE;
    for (walker, value) in values.iter_mut().enumerate() {
        let calibration = scene.calibration(walker);
        for (dataset, &constant) in constants.iter().enumerate() {
            *value += calibration.of(dataset)[FIELD] * constant;
            if let Some(outputs) = outputs {
                outputs.add_to_calibration(walker, FIELD, calibration.index(FIELD, dataset), constant);
            }
        }
        // Rounding may leave a perfect fit just below zero.
        if *value < 0.0 && value.is_finite() {
            *value = 0.0;
        }
    }
}
