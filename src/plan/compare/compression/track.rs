//! The rows of one pointing and dataset: which go onto a lattice, and which are cheaper as they are.

use super::axis::Axis;
use super::bands;
use super::lattice::Lattice;
use super::nodes::Node;
use super::scope::{Scope, Spectra};
use super::stack::{Frame, Stack};
use crate::error::Result;
use crate::instrument::{Beam, Facet};
use crate::runtime::{Team, try_collect, try_extend, try_reserve, try_with_capacity};

const MOST_SAMPLED: usize = 1024;

/// How long a band's waiting rows are.
struct Lengths {
    rows: usize,
    /// The lengths of an even sample and of the longest row, rising.
    sample: Vec<f64>,
}

impl Lengths {
    fn of(rows: &[Node], facet: Facet) -> Self {
        const GOLDEN: f64 = 0.618_033_988_749_895;
        let length = |row: &Node| row.length_from(facet);
        let mut sample: Vec<f64> = if rows.len() <= MOST_SAMPLED {
            rows.iter().map(length).collect()
        } else {
            // A fixed stride could fall in step with the array's baselines.
            let places = (1..MOST_SAMPLED).map(|step| ((step as f64 * GOLDEN).fract() * rows.len() as f64) as usize);
            places.map(|place| length(&rows[place])).chain([rows.iter().map(length).fold(0.0, f64::max)]).collect()
        };
        sample.sort_unstable_by(f64::total_cmp);
        Self { rows: rows.len(), sample }
    }

    /// The length out to which these rows should join `stack`, if at all, and the new nodes and rows that that leaves.
    fn cut(&self, lattice: Lattice, stack: &Stack) -> (Option<f64>, f64) {
        let layers = (stack.band.layers * stack.depth.layers) as f64;
        let paid_for = stack.longest.map_or(0.0, |longest| lattice.count(longest));
        let mut best = (stack.longest, self.rows as f64);
        for (shorter, &longest) in (1..).zip(&self.sample) {
            let beyond = (self.sample.len() - shorter) * self.rows / self.sample.len();
            let left = layers * (lattice.count(longest) - paid_for).max(0.0) + beyond as f64;
            if left < best.1 {
                best = (Some(longest.max(stack.longest.unwrap_or(0.0))), left);
            }
        }
        best
    }
}

#[derive(Default)]
pub(super) struct Track {
    pub waiting: Vec<Node>,
    /// The lattice, which is fixed once rows have been placed on it.
    lattice: Option<Lattice>,
    /// In rising order of frequency.
    stacks: Vec<Stack>,
}

impl Track {
    pub fn nodes_held(&self) -> usize {
        self.stacks.iter().map(Stack::len).sum()
    }

    /// Makes room for this many more rows.
    pub fn expect(&mut self, rows: usize) -> Result<()> {
        try_reserve(&mut self.waiting, rows)
    }

    /// Whether some nodes stand for more than one frequency.
    pub fn is_interpolated(&self) -> bool {
        self.stacks.iter().any(|stack| stack.band.span[0] < stack.band.span[1])
    }

    /// Widens the stacks, and adds empty ones, to take the waiting rows. Says no if their w is beyond any.
    fn widen(&mut self, scope: &Scope, beam: Option<&Beam>, has_w: bool) -> Result<bool> {
        let known = self.stacks.first().map(|stack| stack.depth);
        let depths = self.waiting.iter().take_while(|_| has_w).map(|row| row.w().abs());
        let deepest = depths.fold(known.map_or(0.0, |axis| axis.span[1]), f64::max);
        let rate = if has_w { scope.phase_per_w() } else { 0.0 };
        let Some(depth) = Axis::new([-deepest, deepest], |_| rate, scope.budget.share()).or(known) else {
            return Ok(false);
        };
        let known = self.stacks.iter().map(|stack| stack.band).collect();
        let differing = if scope.spectra == Spectra::Flat { 1 } else { usize::MAX };
        let bands = bands::arrange(scope, beam, known, self.waiting.iter().take(differing).map(|row| row.frequency));
        let mut stacks: Vec<_> = bands.iter().map(|&band| Stack::new(band, depth)).collect();
        for stack in std::mem::take(&mut self.stacks) {
            stacks[bands::find(&bands, stack.band.span[0]).expect("no band is cut")].absorb(stack)?;
        }
        self.stacks = stacks;
        Ok(true)
    }

    /// The waiting rows of each stack.
    fn take_by_band(&mut self) -> Result<Vec<Vec<Node>>> {
        let rows = std::mem::take(&mut self.waiting);
        let bands: Vec<_> = self.stacks.iter().map(|stack| stack.band).collect();
        if bands.len() == 1 {
            return Ok(vec![rows]);
        }
        let places =
            try_collect(rows.iter().map(|row| bands::find(&bands, row.frequency).expect("they were widened")))?;
        let mut counts = vec![0; bands.len()];
        places.iter().for_each(|&place| counts[place] += 1);
        let mut by_band = counts.into_iter().map(try_with_capacity).collect::<Result<Vec<_>>>()?;
        places.into_iter().zip(rows).for_each(|(place, row)| by_band[place].push(row));
        Ok(by_band)
    }

    /// Places the waiting rows that save more than their nodes cost. The others wait, since later ones may tip that.
    pub fn settle(&mut self, scope: &Scope, beam: Option<&Beam>, has_w: bool, team: Team) -> Result<()> {
        if !self.widen(scope, beam, has_w)? {
            return Ok(());
        }
        let (facet, by_band) = (scope.facet(has_w), self.take_by_band()?);
        let lengths: Vec<_> = by_band.iter().map(|rows| Lengths::of(rows, facet)).collect();
        let left_by = |lattice| lengths.iter().zip(&self.stacks).map(|(own, stack)| own.cut(lattice, stack).1).sum();
        let best = || {
            let each = Lattice::candidates(scope).map(|lattice| (left_by(lattice), lattice));
            each.min_by(|a: &(f64, _), b| a.0.total_cmp(&b.0)).expect("there are candidates").1
        };
        let lattice = self.lattice.unwrap_or_else(best);
        for ((stack, lengths), rows) in self.stacks.iter_mut().zip(lengths).zip(by_band) {
            team.check()?;
            let left = match lengths.cut(lattice, stack).0 {
                Some(longest) => stack.place(Frame { scope, lattice, facet }, rows, longest, team)?,
                None => rows,
            };
            if self.waiting.is_empty() {
                self.waiting = left;
            } else {
                try_extend(&mut self.waiting, left.into_iter())?;
            }
        }
        self.stacks.retain(|stack| stack.longest.is_some());
        self.lattice = (!self.stacks.is_empty()).then_some(lattice);
        Ok(())
    }

    /// Hands the nodes of each stack to `take`, and then the rows that still wait.
    pub fn finish(self, scope: &Scope, has_w: bool, mut take: impl FnMut(&[Node]) -> Result<()>) -> Result<()> {
        for stack in self.stacks {
            let lattice = self.lattice.expect("it has placed rows");
            take(&stack.nodes(Frame { scope, lattice, facet: scope.facet(has_w) })?)?;
        }
        take(&self.waiting)
    }
}
