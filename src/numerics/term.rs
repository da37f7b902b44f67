//! The addends of a model's visibility, as the passes read them.

use bytemuck::NoUninit;

use crate::runtime::shared::{Member, Shared, shared_structs};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, NoUninit)]
#[repr(u32)]
pub(crate) enum TermKind {
    /// The constant 1.
    #[default]
    Point,
    /// A radial table at the length of (x, y).
    Radial,
    /// A grid through its window.
    Grid,
    /// A grid, by galario's interpolation of amplitude and phase.
    Bilinear,
}

impl Member for TermKind {
    fn declare(name: &str) -> String {
        format!("TermKind {name}")
    }
}

impl Shared for TermKind {
    fn definition() -> String {
        let kinds = [Self::Point, Self::Radial, Self::Grid, Self::Bilinear];
        let constants = kinds.map(|kind| format!("{kind:?} = {}", kind as u32).to_uppercase());
        format!("enum TermKind : u32 {{ {} }};\n", constants.join(", "))
    }
}

shared_structs! {
    /// One addend: `gain × table(x, y) × exp(2πi (u, v) · shift)`. On rows with a w, it is also multiplied by
    /// `exp(2πi w depth) × (i w w_scale)^w_power`, and its table sees (u, v) − w × `tilt`. A *shaped* term
    /// has some of the factors that follow `limit`. A term may also be a sum of [`Wave`]s, and may be smeared.
    pub(crate) struct Term {
        /// x = map[0] u + map[1] v and y = map[2] u + map[3] v, in intervals or cells.
        pub map: [f64; 4],
        pub shift: [f64; 2],
        pub depth: f64,
        pub tilt: [f64; 2],
        pub w_scale: f64,
        pub gain: f64,
        /// A radial table's argument is clamped to this, in its interval of zeros.
        pub limit: f64,
        /// A factor exp(−blur (u² + v²)).
        pub blur: f64,
        /// h = height · (u, v), as the table sees those. A table of `layers` is read at h², and any other is multiplied by
        /// exp(−h²).
        pub height: [f64; 2],
        /// exp(−i mode angle). With θ = atan2(x, y), a mode is a factor i^mode cos mode (θ − angle).
        pub mode_phase: [f64; 2],
        /// A term with waves is 0 unless u² + v² is from the first of these to below the second.
        pub annulus: [f64; 2],
        /// A smeared term sees each baseline moved by these parts of its two [sweeps](crate::instrument::Smear).
        pub sub_sample: [f64; 2],
        /// The sub-sample's weight in the row; 0 if the term is not smeared.
        pub share: f64,
        /// Where the table starts, in intervals or cells.
        pub offset: u64,
        /// The index of the [`GroupEntry`] for the step's first group, or −1 when all rows are treated alike.
        pub entries: i64,
        pub kind: TermKind,
        pub width: u32,
        /// An index into the step's windows.
        pub window: u32,
        /// The cells in a column of a grid, or the intervals in a layer.
        pub stride: u32,
        pub half_height: u32,
        /// Whether a gradient needs the derivatives by this term's table.
        pub has_adjoint: u32,
        pub w_power: u32,
        pub mode: u32,
        /// See [`Strata`](super::strata::Strata). The first zone ends at h = 1.
        pub zones: u32,
        pub layers: u32,
        /// If not 0, the table's argument is 1 + x² + y², each octave of which has so many intervals.
        pub octave_parts: u32,
        /// Whether each group's entry lists waves.
        pub has_waves: u32,
        /// For each axis of smearing, whether the term is dimmed as a point at its centre is.
        pub is_dimmed: [u32; 2],
    }

    /// How a term differs in one group.
    pub(crate) struct GroupEntry {
        /// A factor on the gain, then its derivatives by the spectral index and by the two shifts.
        pub response: [f64; 4],
        /// Added to the term's offset.
        pub offset: u64,
        /// The index of the first of its waves, and their number.
        pub first_wave: u32,
        pub waves: u32,
    }

    /// One of the plane waves on the sky that add up to the beam across a source. The term's table and blur see the
    /// baseline plus `detour`, and are multiplied by the complex `factor`.
    pub(crate) struct Wave {
        pub detour: [f64; 2],
        pub factor: [f64; 2],
    }

    /// One walker's calibration of one dataset. Its derivatives come in the order of these numbers.
    pub(crate) struct DatasetEntry {
        pub gain: f64,
        pub shift: [f64; 2],
        pub weight_scale: f64,
    }
}

impl Term {
    pub fn reads_grid(&self) -> bool {
        matches!(self.kind, TermKind::Grid | TermKind::Bilinear)
    }

    pub fn is_smeared(&self) -> bool {
        self.share > 0.0
    }

    /// Whether its value has an imaginary part before it is shifted.
    pub fn is_complex(&self) -> bool {
        self.reads_grid() || self.has_waves != 0
    }

    pub fn has_height(&self) -> bool {
        self.height != [0.0; 2]
    }

    pub fn has_shaped_table(&self) -> bool {
        self.mode > 0 || self.octave_parts > 0 || self.has_height()
    }

    pub fn is_shaped(&self) -> bool {
        self.blur > 0.0 || self.has_shaped_table()
    }

    /// The last interval, counted from its offset, that a radial term can read. It is NaN for an unsound one.
    pub fn last_interval(&self) -> f64 {
        let last_layer = f64::from((self.zones * self.layers).saturating_sub(1)) * f64::from(self.stride);
        match self.octave_parts {
            _ if self.layers > 0 && self.zones == 0 => f64::NAN,
            0 if self.limit >= 0.0 => last_layer + self.limit,
            parts if parts.is_power_of_two() && self.limit >= 1.0 => self.limit.log2().ceil() * f64::from(parts),
            _ => f64::NAN,
        }
    }

    /// Its cost at one row, in units of a point's.
    pub fn work(&self) -> usize {
        1 + (self.width * self.width / 8 + self.layers / 4) as usize
    }
}

/// The derivatives of the objective by the fields of a [`Term`], at these indices.
pub(crate) mod sum {
    pub const GAIN: usize = 0;
    pub const SPECTRAL_INDEX: usize = 1;
    pub const SHIFT: usize = 2;
    pub const MAP: usize = 4;
    /// The sums from here on are 0 unless the term is shaped.
    pub const HEIGHT: usize = 8;
    pub const MODE_ANGLE: usize = 10;
    /// By the logarithm of the blur.
    pub const BLUR: usize = 11;
}
pub(crate) const SUMS: usize = 12;

/// Longer sums of terms carry their rounding errors along, as Kahan's do, or they would break the tolerance.
pub(crate) const MOST_PLAIN_TERMS: usize = 16;
