//! A plan's options, beams and setups.

use cittert::{ClosureKind, Device, Options, Precision};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::call::{self, exception};

#[pyclass(frozen, module = "cittert._core")]
pub struct Beam(pub cittert::Beam);

#[pymethods]
impl Beam {
    #[staticmethod]
    fn gaussian(fwhm: f64, reference_frequency: Option<f64>, dra: f64, ddec: f64) -> Self {
        Self(cittert::Beam::gaussian(fwhm, reference_frequency).offset(dra, ddec))
    }

    #[staticmethod]
    fn airy(dish: [f64; 2], other_dish: [f64; 2], trusted_above: f64, dra: f64, ddec: f64) -> Self {
        Self(cittert::Beam::airy_pair(dish, other_dish).trusted_above(trusted_above).offset(dra, ddec))
    }

    fn main_lobe(&self, frequency: f64) -> f64 {
        self.0.main_lobe(frequency)
    }
}

/// A channel's width, an integration's time and their centre; the same before averaging; the declination; the
/// correlations; and the channels' spacing and binning.
#[derive(FromPyObject)]
pub struct Setup([f64; 4], [f64; 4], f64, [f64; 2], (f64, Option<u32>));

impl From<&Setup> for cittert::Setup {
    fn from(
        &Setup([width, time, dra, ddec], first, declination, [next, next_but_one], (spacing, binning)): &Setup,
    ) -> Self {
        let setup = Self::new().channel_width(width).integration_time(time, declination).centre(dra, ddec);
        let setup = setup.averaged_from(first[0], first[1], [first[2], first[3]]).correlations(next, next_but_one);
        binning.into_iter().fold(setup.channel_spacing(spacing), Self::hanning)
    }
}

/// The σ of the phases and of the amplitudes; the same for each antenna that has its own; and the one kind of closure.
#[derive(FromPyObject)]
pub struct Gains([f64; 2], Vec<(u32, [f64; 2])>, Option<String>);

impl From<&Gains> for cittert::Gains {
    fn from(Gains([phase, amplitude], own, only): &Gains) -> Self {
        let add =
            |gains: Self, &(antenna, [phase, amplitude]): &(u32, [f64; 2])| gains.antenna(antenna, phase, amplitude);
        let kind = |only: &String| if only == "phases" { ClosureKind::Phases } else { ClosureKind::Amplitudes };
        only.iter().map(kind).fold(own.iter().fold(Self::new(*phase, *amplitude), add), Self::only)
    }
}

/// The dictionary of options that the package has converted.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Choices<'py> {
    device: Vec<String>,
    precision: Bound<'py, PyAny>,
    tolerance: Option<f64>,
    threads: Option<usize>,
    memory_limit: Option<usize>,
    beam: Vec<Bound<'py, Beam>>,
    exact_beam: Option<bool>,
    setups: Vec<Setup>,
    w_centre: [f64; 2],
    field_radius: Option<f64>,
    field_centre: [f64; 2],
    keep_channels: bool,
    binning: Option<u32>,
    priors: Option<Gains>,
}

impl Choices<'_> {
    pub fn options(&self) -> PyResult<Options> {
        let devices: Result<Vec<Device>, _> = self.device.iter().map(|name| name.parse()).collect();
        let precision = match self.precision.extract() {
            Ok("single") => Precision::Single,
            Ok("double") => Precision::Double,
            _ => {
                let message = format!(r#"precision is {:?}, but must be "single" or "double""#, self.precision);
                return Err(PyValueError::new_err(message));
            }
        };
        let options = call::options().devices(devices.map_err(exception)?).precision(precision);
        let options = self.tolerance.into_iter().fold(options, Options::tolerance);
        let options = self.threads.into_iter().fold(options, Options::threads);
        let options = self.memory_limit.into_iter().fold(options, Options::memory_limit);
        let options = self.exact_beam.into_iter().fold(options, Options::exact_beam);
        let options = options.setups(self.setups.iter().map(Into::into)).w_centre(self.w_centre[0], self.w_centre[1]);
        let options = self.priors.iter().map(Into::into).fold(options, Options::gains);
        let options = self.binning.into_iter().fold(options, Options::hanning);
        let options = self.field_radius.into_iter().fold(options, Options::field_radius);
        let options =
            options.field_centre(self.field_centre[0], self.field_centre[1]).keep_channels(self.keep_channels);
        Ok(options.beams(self.beam.iter().map(|beam| beam.get().0)))
    }
}
