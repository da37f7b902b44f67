//! What the channels are to a spectral line, and what they require of a cube or a disc.

use std::collections::HashMap;

use super::effects::Instrument;
use super::response::{Channel, Hanning};
use super::setup::Setup;
use crate::error::{Result, invalid, require};
use crate::model::{Disc, GAP_BETWEEN_PLANES, Picture, SPEED_OF_LIGHT, Shape, Source};
use crate::rows::{Coverage, Group};

/// The part of a channel by which a plane may miss its middle and still lie on it.
const ON_CHANNEL: f64 = 0.01;
/// Planes that are closer than this many channels are a grid of their own.
const CLOSEST_ON_CHANNELS: f64 = 0.75;
/// In channels. The work of drawing a disc grows as its line narrows.
const NARROWEST_LINE: f64 = 1e-3;
/// Frequencies this many steps apart are in different windows.
const STEPS_BETWEEN_WINDOWS: f64 = 10.0;

/// The step of these rising frequencies, if they have one.
pub(crate) fn even_step(frequencies: &[f64]) -> Option<f64> {
    let gaps = || frequencies.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0);
    let step = gaps().reduce(f64::min)?;
    let is_whole = |steps: f64| steps > STEPS_BETWEEN_WINDOWS || (steps - steps.round()).abs() < ON_CHANNEL;
    let is_common = 2 * gaps().filter(|&gap| gap < STEPS_BETWEEN_WINDOWS * step).count() >= gaps().count();
    (is_common && gaps().all(|gap| is_whole(gap / step))).then_some(step)
}

/// Whether a channel of this width has planes about it.
fn is_covered(cube: &Picture<'_>, frequency: f64, width: f64) -> bool {
    let [before, after] = cube.planes_round(frequency).map(|plane| cube.frequency_of(plane) - frequency);
    before.abs().min(after.abs()) <= 0.5 * width
        || (before * after < 0.0 && (after - before).abs() <= GAP_BETWEEN_PLANES * width)
}

impl Instrument {
    /// The smoothing of a setup's channels, unless it is unknown.
    pub fn smoothing(&self, setup: u32) -> Option<Hanning> {
        let own = self.setups.get(setup as usize).copied().unwrap_or_default();
        own.smoothing.or(self.response).or((own.correlations == [0.0; 2]).then_some(Hanning { binning: 0 }))
    }

    /// A setup's channels, if their width and smoothing are known. Only a disc takes unsmoothed ones to be contiguous.
    pub fn channel(&self, setup: u32, is_for_disc: bool) -> Option<Channel> {
        let (smoothing, stated) =
            (self.smoothing(setup)?, self.setups.get(setup as usize).and_then(|own| own.spacing()));
        let width = stated.or(self.even_step.filter(|_| is_for_disc || smoothing.binning > 0))?;
        Some(Channel { width, smoothing })
    }

    /// For each setup, the first whose channels are like its own. It is empty if all are alike.
    pub fn responses(&self) -> Vec<u32> {
        let mut firsts = HashMap::new();
        let first_like = |(index, own): (u32, &Setup)| {
            let key = (own.spacing().map(f64::to_bits), self.smoothing(index).map(|smoothing| smoothing.binning));
            *firsts.entry(key).or_insert(index)
        };
        let all = Vec::from_iter((0..).zip(&self.setups).map(first_like));
        if firsts.len() > 1 { all } else { Vec::new() }
    }

    /// Whether each row sees one plane of a cube, with at most the same leak from its neighbours.
    pub fn has_planes_on_channels(&self, cube: &Picture<'_>, groups: &[Group]) -> bool {
        let lies_on = |group: &Group| {
            let (Some(plane), Some(channel)) = (cube.plane_at(group.frequency), self.channel(group.response, false))
            else {
                return cube.plane_at(group.frequency).is_some();
            };
            (cube.frequency_of(plane) - group.frequency).abs() <= ON_CHANNEL * channel.width
                && cube.step_at(plane).is_none_or(|step| step >= CLOSEST_ON_CHANNELS * channel.width)
        };
        groups
            .iter()
            .all(|group| lies_on(group) && self.smoothing(group.response) == self.smoothing(groups[0].response))
    }

    /// Whether a source can be computed at a frequency, in the channels of some setup.
    pub fn is_defined_at(&self, source: &Source<'_>, frequency: f64, responses: &[u32]) -> bool {
        let Shape::Picture(cube @ Picture { frequency: Some(_), .. }) = source.shape else { return true };
        let mut channels = responses.iter().chain([&0]).filter_map(|&setup| self.channel(setup, false));
        cube.plane_at(frequency).is_some() || channels.any(|channel| is_covered(&cube, frequency, channel.width))
    }

    /// Checks that a source is defined in each of the data's channels.
    pub(super) fn check_spectrum(&self, source: &Source<'_>, coverage: &Coverage) -> Result<()> {
        let has_frequency = coverage.frequencies.is_some();
        require!(
            source.spectrum.is_none() || has_frequency,
            "a spectral_index needs a plan with a frequency for each row"
        );
        if !source.is_line() {
            return Ok(());
        }
        let name = if source.is_cube() { "cube" } else { "disc" };
        require!(has_frequency, "a {name} needs a plan with a frequency for each row");
        let groups = if coverage.all.rows == 0 { &[] } else { &coverage.groups[..] };
        require!(
            groups.iter().all(|group| self.smoothing(group.response).is_some()),
            "a {name} needs the response of the channels, but some are smoothed in an unknown way; select the other \
             windows, or give the nearest Hanning as spectral_response"
        );
        match source.shape {
            Shape::Picture(cube) if cube.mixture.is_some() || self.has_planes_on_channels(&cube, groups) => Ok(()),
            Shape::Picture(cube) => groups.iter().try_for_each(|group| self.check_planes(&cube, group)),
            Shape::Disc(disc) => self.check_disc(&disc, source.inc, groups),
            _ => Ok(()),
        }
    }

    fn check_planes(&self, cube: &Picture<'_>, &Group { frequency, response, .. }: &Group) -> Result<()> {
        let (fault, remedy) = match self.channel(response, false) {
            Some(channel) if is_covered(cube, frequency, channel.width) => return Ok(()),
            Some(_) => ("no planes about their channel", "Give it planes across all the channels, or select fewer"),
            None if cube.plane_at(frequency).is_some() => return Ok(()),
            None => (
                "no plane within a tenth of the channel spacing",
                "Compute the cube at the data's frequencies, or give the data their channel_width",
            ),
        };
        let offsets = cube.planes_round(frequency).map(|plane| cube.frequency_of(plane) - frequency);
        let offset = if offsets[0].abs() < offsets[1].abs() { offsets[0] } else { offsets[1] };
        Err(invalid!(
            "rows at frequency {frequency} Hz have {fault}: the nearest is {:.4} km/s to the {}, and the cube's planes run \
             from {} to {} Hz. {remedy}",
            (offset / frequency).abs() * SPEED_OF_LIGHT / 1e3,
            if offset > 0.0 { "blue" } else { "red" },
            cube.frequency_of(0),
            cube.frequency_of(cube.planes() - 1)
        ))
    }

    fn check_disc(&self, disc: &Disc<'_>, inc: f64, groups: &[Group]) -> Result<()> {
        let (half_width, narrowest) = (disc.half_width(inc), disc.narrowest());
        groups.iter().try_for_each(|group| {
            let channel = self.channel(group.response, true).ok_or_else(|| {
                invalid!("a disc needs the width of the channels, and their frequencies do not tell; give their channel_width")
            })?;
            require!(
                narrowest >= NARROWEST_LINE * channel.width || (group.frequency - disc.centre()).abs() > half_width + channel.reach(),
                "sigma is as low as {:.3e} m/s, under a thousandth of a channel of {:.4e} m/s; is it in km/s?",
                narrowest / disc.hertz_per_speed(),
                channel.width / disc.hertz_per_speed()
            );
            Ok(())
        })
    }

    /// Checks that a disc shines in some channel of a whole observation.
    pub fn check_line_is_seen(&self, source: &Source<'_>, coverage: &Coverage) -> Result<()> {
        let (Shape::Disc(disc), Some([lowest, .., highest] | [lowest @ highest])) =
            (source.shape, coverage.frequencies.as_deref())
        else {
            return Ok(());
        };
        let half_width = disc.half_width(source.inc);
        let sees = |group: &Group| {
            let channel = self.channel(group.response, true);
            channel.is_none_or(|channel| (group.frequency - disc.centre()).abs() <= half_width + 0.5 * channel.width)
        };
        let speed = |frequency: f64| (disc.rest_frequency - frequency) / disc.hertz_per_speed() / 1e3;
        require!(
            coverage.groups.iter().any(sees),
            "the line lies outside every channel: it runs from {:.3} to {:.3} km/s, and the data from {:.3} to {:.3} km/s. \
             Check rest_frequency, in Hz, and systemic_velocity, in m/s",
            speed(disc.centre() + half_width),
            speed(disc.centre() - half_width),
            speed(*highest),
            speed(*lowest)
        );
        Ok(())
    }
}
