//! How a term differs from group to group: its spectrum, its beam at its centre or across it, and its table.

use super::methods::Choice;
use super::methods::across::Annulus;
use super::setting::Setting;
use crate::error::Result;
use crate::numerics::{GroupEntry, Step, Wave};
use crate::runtime::{try_extend, try_reserve};

/// One term of a choice, at one frequency within the channels.
#[derive(Clone, Copy)]
pub(super) struct Entries<'a, 'b> {
    pub setting: &'b Setting<'a>,
    pub choice: &'b Choice<'a>,
    /// The term's centre on the sky.
    pub place: [f64; 2],
    /// The part of a channel by which the frequency is above its middle.
    pub part: f64,
    /// The layer of a picture.
    pub layer: usize,
    /// The offset of each of the step's groups, if they differ.
    pub offsets: &'b [usize],
}

impl Entries<'_, '_> {
    /// The [`GroupEntry::response`], with the beam at the centre unless the group has a stencil.
    fn response(&self, group: usize, has_stencil: bool) -> [f64; 4] {
        let (frequency, spectrum) = (self.setting.frequency_at(group, self.part), self.choice.source.spectrum);
        let (index, logarithm) =
            spectrum.map_or((0.0, 0.0), |(index, reference)| (index, (frequency / reference).ln()));
        let beam = self.setting.beam(group).filter(|_| self.choice.has_beam_on_terms() && !has_stencil);
        let [beam, east, north] = beam.map_or([1.0, 0.0, 0.0], |beam| beam.response(frequency, self.place));
        let share = self.choice.band().map_or(1.0, |band| band.weight(self.layer, frequency));
        let share = self.choice.mixture().map_or(share, |mixture| mixture.reading(group, self.layer).1);
        [beam, beam * logarithm, east, north].map(|part| part * share * (index * logarithm).exp())
    }

    /// Adds an entry for each of the step's groups, with its waves in `annulus`, and returns the index of the first.
    pub fn add_to(&self, step: &mut Step<'_>, annulus: Option<&Annulus>) -> Result<i64> {
        let (Self { setting, choice, place, .. }, first) = (*self, step.entries.len());
        let (groups, mut waves) = (&setting.coverage.groups, None);
        try_reserve(&mut step.entries, step.groups.len())?;
        for (index, group) in step.groups.clone().enumerate() {
            let first_wave = step.waves.len();
            if let Some(((across, annulus), beam)) = choice.across.as_ref().zip(annulus).zip(setting.beam(group)) {
                if index == 0 || groups[group].pointing != groups[group - 1].pointing {
                    setting.team.check()?;
                    waves = across.waves(annulus, (setting.coverage, group), beam, place)?;
                }
                match &waves {
                    Some(waves) => waves.append_to(&mut step.waves, setting.frequency_at(group, self.part))?,
                    None => try_extend(&mut step.waves, [Wave { detour: [0.0; 2], factor: [1.0, 0.0] }].into_iter())?,
                }
            }
            step.entries.push(GroupEntry {
                response: self.response(group, waves.is_some()),
                offset: self.offsets.get(index).copied().unwrap_or(0) as u64,
                first_wave: first_wave as u32,
                waves: (step.waves.len() - first_wave) as u32,
            });
        }
        Ok(first as i64)
    }
}
