//! The places within a row's channel and integration at which a source is computed.

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SubSample {
    /// See [`Term::sub_sample`](crate::numerics::Term::sub_sample).
    pub place: [f64; 2],
    pub share: f64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Smearing {
    /// Those at one frequency come together. Empty if smearing is too small to matter.
    pub(super) sub_samples: Vec<SubSample>,
    pub is_dimmed: [bool; 2],
    /// Whether the beam changes enough across a channel for each frequency to need a table of its own.
    pub is_chromatic: bool,
}

impl Smearing {
    /// A source that is not smeared has one, of no share.
    pub fn sub_samples(&self) -> &[SubSample] {
        if self.sub_samples.is_empty() { &[SubSample { place: [0.0; 2], share: 0.0 }] } else { &self.sub_samples }
    }

    /// The runs of sub-samples that share a frequency.
    pub fn by_frequency(sub_samples: &[SubSample]) -> impl Iterator<Item = &[SubSample]> {
        sub_samples.chunk_by(|a, b| a.place[0] == b.place[0])
    }

    pub fn frequencies(&self) -> usize {
        Self::by_frequency(self.sub_samples()).count()
    }
}
