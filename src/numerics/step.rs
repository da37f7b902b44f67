//! What a plan hands to a back end: tables to build, and terms to sum over a range of rows.

use std::ops::Range;
use std::sync::Arc;

use super::image::{Grid, GridAdjoint, Pixels};
use super::radial::{Radial, RadialContent, share_out};
use super::term::{DatasetEntry, GroupEntry, SUMS, Term, TermKind, Wave};
use super::window::Window;
use crate::error::Result;
use crate::instrument::Smear;
use crate::model::{DeviceArray, Reals};
use crate::runtime::Team;
use crate::runtime::simd::Real;

/// As much of a call as fits in memory at once: some walkers, on some rows.
#[derive(Debug, Default)]
pub(crate) struct Step<'a> {
    pub walkers: Range<usize>,
    pub rows: Range<usize>,
    /// The groups that the rows touch.
    pub groups: Range<usize>,
    pub terms: Vec<Term>,
    /// Each walker's first term, then the number of terms.
    pub term_starts: Vec<u32>,
    pub entries: Vec<GroupEntry>,
    pub waves: Vec<Wave>,
    /// If a term is smeared, the smearing of each setup and then an empty one, which serves any later index.
    pub smears: &'a [Smear],
    /// With smears, the frequency of each of the step's groups.
    pub frequencies: Vec<f64>,
    /// Walker after walker, each with every dataset; empty without a calibration.
    pub calibrations: Vec<DatasetEntry>,
    /// With a calibration, the dataset of each of the step's groups.
    pub datasets: Vec<u32>,
    pub windows: Vec<Arc<Window>>,
    /// In the order of their offsets, with no gaps.
    pub radials: Vec<Radial<'a>>,
    pub grids: Vec<Grid<'a>>,
}

/// The derivatives of a step's objective, with one element for each of its terms, tables and calibrations.
#[derive(Debug, Default)]
pub(crate) struct Adjoint {
    pub terms: Vec<[f64; SUMS]>,
    /// Filled for [`Sink::Return`](super::sink::Sink::Return): see [`Radial::pull_back`].
    pub radials: Vec<Vec<f64>>,
    pub grids: Vec<GridAdjoint>,
    pub calibrations: Vec<[f64; 4]>,
}

impl Step<'_> {
    /// The terms of the step's `walker`th walker.
    pub fn terms_of(&self, walker: usize) -> Range<usize> {
        self.term_starts[walker] as usize..self.term_starts[walker + 1] as usize
    }

    pub fn is_calibrated(&self) -> bool {
        !self.calibrations.is_empty()
    }

    /// The datasets in each walker's calibration.
    pub fn dataset_count(&self) -> usize {
        self.calibrations.len() / self.walkers.len()
    }

    pub fn calibration_of(&self, walker: usize) -> &[DatasetEntry] {
        &self.calibrations[walker * self.dataset_count()..][..self.dataset_count()]
    }

    pub fn intervals(&self) -> usize {
        self.radials.last().map_or(0, |radial| radial.offset + radial.intervals())
    }

    pub fn cells(&self) -> usize {
        self.grids.last().map_or(0, |grid| grid.offset + grid.layout.cells())
    }

    pub fn is_shaped(&self) -> bool {
        self.terms.iter().any(Term::is_shaped)
    }

    pub fn has_beam(&self) -> bool {
        self.grids.iter().any(|grid| grid.beam.is_some())
    }

    /// Whether its images are blank, so that it predicts nothing. They are then its only terms.
    pub fn is_blank(&self) -> bool {
        self.grids.first().is_some_and(|grid| grid.pixels() == Pixels::Blank)
    }

    /// In the units of [`Term::work`].
    pub fn work_per_row(&self) -> usize {
        (self.terms.iter().map(Term::work).sum::<usize>() + self.waves.len() / self.groups.len()).max(1)
    }

    /// The caller's arrays on a GPU that the tables read, or that their derivatives go to.
    pub fn device_arrays(&self) -> impl Iterator<Item = DeviceArray<'_>> {
        let intensities = self.radials.iter().filter_map(|radial| match radial.content {
            RadialContent::Profile { intensity: Reals::Device(array), .. } => Some(array),
            _ => None,
        });
        let pixels = self.grids.iter().filter_map(|grid| match grid.pixels() {
            Pixels::Stored(Reals::Device(array)) => Some(array),
            _ => None,
        });
        let sinks = self.radials.iter().map(|radial| radial.sink).chain(self.grids.iter().map(|grid| grid.sink));
        intensities.chain(pixels).chain(sinks.filter_map(|sink| sink.target()?.on_gpu()))
    }

    /// Computes, on the host, the radial tables that `wanted` picks into their places in `tables`.
    pub fn fill_radials<'s, T: Real>(
        &'s self,
        team: Team,
        mut tables: &mut [T],
        wanted: impl Fn(&'s Radial<'s>) -> bool,
    ) -> Result<()> {
        let mut place = |radial: &Radial<'_>| tables.split_off_mut(..radial.range().len()).expect("sized for the step");
        let tasks = self.radials.iter().map(|radial| (radial, place(radial))).filter(|(radial, _)| wanted(radial));
        share_out(team, tasks.collect(), |radial, table, team| radial.fill(team, table)).map(drop)
    }

    /// The rows, in pieces of at most `most_rows`, as far as a small piece can be.
    pub fn pieces(&self, most_rows: usize) -> impl Iterator<Item = Range<usize>> + Clone + use<> {
        const UNIT: usize = 256;
        let len = if most_rows >= self.rows.len() { self.rows.len() } else { most_rows / UNIT * UNIT }.max(UNIT);
        let rows = self.rows.clone();
        rows.clone().step_by(len).map(move |start| start..rows.end.min(start + len))
    }

    /// Whether every index in the step leads to a table or an entry of the shape that its term expects.
    /// A kernel checks no bounds, and one stray read would end the process's CUDA context.
    pub fn is_sound(&self) -> bool {
        let starts = &self.term_starts;
        let covers_terms = starts.len() == self.walkers.len() + 1
            && starts.is_sorted()
            && starts.last().is_some_and(|&end| end as usize == self.terms.len());
        let beams = self.grids.iter().filter_map(|grid| Some(&grid.beam.as_ref()?.term));
        let has_calibrations = !self.is_calibrated()
            || (self.datasets.len() == self.groups.len()
                && self.datasets.iter().all(|&dataset| (dataset as usize) < self.dataset_count()));
        let has_smears = !self.terms.iter().any(Term::is_smeared)
            || (!self.smears.is_empty() && self.frequencies.len() == self.groups.len());
        let has_waves =
            self.entries.iter().all(|entry| entry.first_wave as usize + entry.waves as usize <= self.waves.len());
        covers_terms
            && has_calibrations
            && has_smears
            && has_waves
            && self.terms.iter().chain(beams).all(|term| self.holds_tables_of(term))
    }

    fn holds_tables_of(&self, term: &Term) -> bool {
        let entries = match usize::try_from(term.entries) {
            Ok(first) => self.entries.get(first..first + self.groups.len()),
            Err(_) if term.has_waves != 0 => None,
            Err(_) => Some(&[GroupEntry::default()][..]),
        };
        let is_its_grid = |offset: u64| {
            let Ok(index) = self.grids.binary_search_by_key(&offset, |grid| grid.offset as u64) else { return false };
            let layout = &self.grids[index].layout;
            [term.stride, term.half_height, term.width].map(|size| size as usize)
                == [layout.stride, layout.half_height, layout.width()]
        };
        let has_window =
            self.windows.get(term.window as usize).is_some_and(|window| window.width == term.width as usize);
        entries.is_some_and(|entries| match term.kind {
            TermKind::Point => true,
            TermKind::Radial => term.offset as f64 + term.last_interval() < self.intervals() as f64,
            TermKind::Grid if !has_window => false,
            TermKind::Grid | TermKind::Bilinear => entries.iter().all(|entry| is_its_grid(term.offset + entry.offset)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::grid::GridLayout;
    use super::super::image::GridContent;
    use super::super::sink::Sink;
    use super::*;
    use crate::model::Form;

    fn sound_step() -> Step<'static> {
        let radial = Radial::form(Form::disk([1e-6, 0.0]), 1e6, 1e-6).unwrap();
        let layout = GridLayout::bilinear([8, 8], [8, 8], 0.3).unwrap();
        let on_radial = radial.term([0.0; 4]);
        let (stride, half_height) = (layout.stride as u32, layout.half_height as u32);
        let on_grid = Term { kind: TermKind::Bilinear, width: 2, stride, half_height, ..Term::default() };
        let content = GridContent::Pixels(Pixels::Blank);
        Step {
            walkers: 0..1,
            rows: 0..10,
            groups: 3..5,
            terms: vec![on_radial, on_grid],
            term_starts: vec![0, 2],
            entries: vec![GroupEntry::default(); 2],
            calibrations: vec![DatasetEntry::default(); 2],
            datasets: vec![1, 0],
            radials: vec![radial],
            grids: vec![Grid {
                content,
                layout,
                leak: None,
                beam: None,
                offset: 0,
                terms: 1..2,
                rows: 0..10,
                sink: Sink::None,
            }],
            ..Step::default()
        }
    }

    #[test]
    fn each_stray_index_is_caught() {
        assert!(sound_step().is_sound());
        let faults: [fn(&mut Step<'_>); 13] = [
            |step| step.entries[0].waves = 1,
            |step| step.terms[0].has_waves = 1,
            |step| step.terms[0].share = 1.0,
            |step| (step.terms[0].zones, step.terms[0].layers, step.terms[0].stride) = (1, 2, 1),
            |step| step.terms[0].octave_parts = 16,
            |step| step.datasets[1] = 2,
            |step| step.term_starts[1] = 3,
            |step| step.terms[0].offset = 1,
            |step| step.terms[0].limit = f64::NAN,
            |step| step.terms[1].entries = 1,
            |step| step.entries[1].offset = 8,
            |step| step.terms[1].stride += 8,
            |step| step.terms[1].kind = TermKind::Grid,
        ];
        for (index, spoil) in faults.into_iter().enumerate() {
            let mut step = sound_step();
            spoil(&mut step);
            assert!(!step.is_sound(), "fault {index}");
        }
    }
}
