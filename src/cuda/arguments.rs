//! The structs and block sizes that the kernels are launched with. The kernels' declarations are made from these.

use crate::instrument::{BUNDLE, Factor, Link, NO_ROW, Smear};
use crate::model::DeviceArray;
use crate::numerics::{
    BLOCK, CENTRE_SIDE, CentreLine, DatasetEntry, FILTERED_SIDE, GroupEntry, Knot, Outline, Patch, Share, Span, Term,
    TermKind, Wave,
};
use crate::rows::PerColumn;
use crate::runtime::Precision;
use crate::runtime::shared::{Shared, shared_structs};

/// An address on the device; 0 is null.
pub(super) type Address = u64;

/// The most blocks along a launch's second axis.
pub(super) const MOST_IN_LAUNCH: usize = 32_768;
pub(super) const WARP: usize = 32;
pub(super) const THREADS: usize = 256;
pub(super) const HANKEL_THREADS: usize = 512;
pub(super) const SPREAD_THREADS: usize = 64;
pub(super) const WALKERS_TOGETHER: usize = 16;
pub(super) const PROFILES_TOGETHER: usize = 8;
/// The blocks that share each panel of a wide profile's values, so that a few panels still fill the device.
pub(super) const WIDE_PARTS: usize = 8;
pub(super) const LINE_BLOCK: usize = 1024;
pub(super) const TILE: usize = 32;
pub(super) const MOST_INTERVALS_PER_PANEL: usize = 128;

pub(super) const LAUNCH_CONSTANTS: [(&str, usize); 15] = [
    ("BLOCK", BLOCK),
    ("CENTRE_SIDE", CENTRE_SIDE),
    ("FILTERED_SIDE", FILTERED_SIDE),
    ("BUNDLE", BUNDLE),
    ("NO_ROW", NO_ROW as usize),
    ("TILE", TILE),
    ("WARP", WARP),
    ("WIDE_PARTS", WIDE_PARTS),
    ("PROFILES_TOGETHER", PROFILES_TOGETHER),
    ("THREADS", THREADS),
    ("HANKEL_THREADS", HANKEL_THREADS),
    ("SPREAD_THREADS", SPREAD_THREADS),
    ("WALKERS_TOGETHER", WALKERS_TOGETHER),
    ("LINE_BLOCK", LINE_BLOCK),
    ("MOST_INTERVALS_PER_PANEL", MOST_INTERVALS_PER_PANEL),
];

/// The C++ of every shared type, each after those that it holds.
pub(super) fn definitions() -> String {
    let of_terms = [
        TermKind::definition(),
        Term::definition(),
        GroupEntry::definition(),
        Wave::definition(),
        Smear::definition(),
        DatasetEntry::definition(),
    ];
    let of_tables = [
        Array::definition(),
        ProfileTransform::definition(),
        WideProfiles::definition(),
        CloudSpread::definition(),
        ImageTransform::definition(),
        ImageSet::definition(),
    ];
    let of_passes = [
        PerColumn::definition(),
        PassArguments::definition(),
        ProductArguments::definition(),
        CellArguments::definition(),
        Reduction::definition(),
    ];
    let of_spectra = [Link::definition(), Factor::definition(), WhiteningArguments::definition()];
    let of_planes = [
        Share::definition(),
        Span::definition(),
        Knot::definition(),
        Patch::definition(),
        CentreLine::definition(),
        Outline::definition(),
        DiscArguments::definition(),
        MixArguments::definition(),
    ];
    [of_terms.concat(), of_tables.concat(), of_passes.concat(), of_spectra.concat(), of_planes.concat()].concat()
}

shared_structs! {
    /// A caller's array, whose precision is known only at run time.
    pub(super) struct Array {
        pub data: Address as "void *",
        pub is_single: u32,
        pub add: u32,
    }

    pub(super) struct ProfileTransform {
        pub radius: Address as "const double *",
        pub intensity: Array,
        pub derivatives: Array,
        pub refine: Address as "const double *",
        pub coarsen: Address as "const double *",
        /// Null if [`WideProfiles`] compute it.
        pub matrix: Address as "const double *",
        /// A mass for each node, followed in a wide profile by room for each part of the values there.
        pub masses: Address as "double *",
        pub table: Address as "real *",
        /// The adjoint reads moments here, and then leaves coefficients in r in their place.
        pub moments: Address as "double *",
        pub interval: f64,
        /// The nodes of the basis.
        pub nodes: Address as "const double *",
        /// The span of z in the zone of a thick profile's layer, with r in panels.
        pub zone: [f64; 2],
        /// Which of how many layers in that zone this is; 0 of 0 for a flat profile.
        pub layer: u32,
        pub layers: u32,
        pub len: u32,
        pub panels: u32,
        pub intervals_per_panel: u32,
        pub padding: u32,
    }

    /// Profiles with one matrix, which is too large to store.
    pub(super) struct WideProfiles {
        /// The address of each one's masses.
        pub masses: [u64; PROFILES_TOGETHER],
        /// The basis's nodes, the Bessel function's asymptotic series, the scale of a table of it, and that table.
        pub tables: Address as "const double *",
        /// The Bessel function's argument for the product of two positions, in panels.
        pub phase: f64,
        pub panels: u32,
        pub count: u32,
        pub order: u32,
        pub padding: u32,
    }

    /// Scattered points, and the fields of their [`Raster`](crate::numerics::Raster).
    pub(super) struct CloudSpread {
        pub east: Address as "const double *",
        pub north: Address as "const double *",
        pub flux: Address as "const double *",
        pub taps: Address as "const double *",
        /// Integers while the points are being spread, and then doubles.
        pub pixels: Address as "u64 *",
        /// The summed absolute flux.
        pub total: f64,
        pub first_tap: [f64; 2],
        pub centre: [f64; 2],
        pub pixel_size: f64,
        pub count: u64,
        pub rows: u32,
        pub columns: u32,
        pub width: u32,
        pub padding: u32,
    }

    pub(super) struct ImageTransform {
        /// With a sweep, the profile in Jy/pixel. A blank image has none.
        pub pixels: Array,
        pub derivatives: Array,
        /// The share of each neighbouring plane in the pixels, or 0; those planes; and any derivatives by them.
        pub leak: f64,
        pub before: Array,
        pub after: Array,
        pub by_before: Array,
        pub by_after: Array,
        pub first_radius: f64,
        pub radius_step: f64,
        pub cos_inc: f64,
        pub centre_pixel: f64,
        pub beam: Term,
        pub beam_centre: [f64; 2],
        pub by_beam_centre: Address as "double *",
        pub offset: u64,
        pub sweep_len: u32,
        pub has_beam: u32,
    }

    /// Images that share a layout.
    pub(super) struct ImageSet {
        pub images: Address as "const ImageTransform *",
        pub row_correction: Address as "const double *",
        pub column_correction: Address as "const double *",
        pub radials: Address as "const real *",
        /// Pairs of rows × `fft_across`, for each image.
        pub pairs: Address as "complex *",
        /// `columns` × `fft_down`, for each image.
        pub transposed: Address as "complex *",
        /// The tables, or their adjoints, which are double in either precision.
        pub grids: Address as "void *",
        pub rows: u32,
        pub row_len: u32,
        pub fft_down: u32,
        pub fft_across: u32,
        pub columns: u32,
        pub stride: u32,
        pub height: u32,
        pub margin: u32,
        pub half_height: u32,
        pub padding: u32,
    }

    /// One piece of a step's rows.
    pub(super) struct PassArguments {
        pub columns: PerColumn<Address>,
        pub terms: Address as "const Term *",
        pub term_starts: Address as "const u32 *",
        pub entries: Address as "const GroupEntry *",
        pub waves: Address as "const Wave *",
        pub smears: Address as "const Smear *",
        pub frequencies: Address as "const double *",
        pub calibrations: Address as "const DatasetEntry *",
        pub datasets: Address as "const u32 *",
        pub windows: Address as "const real *",
        pub radials: Address as "const real *",
        pub grids: Address as "const complex *",
        /// One sum for each block of rows: first each walker's value, then each term's derivatives.
        pub partials: Address as "double *",
        /// What an objective writes for each row, or what a projection reads. Each walker's place is `row_stride`
        /// complex numbers after the last one's.
        pub row_values: Array,
        pub row_stride: u64,
        /// The model's weights, kept for the normal equations.
        pub kept_weights: Address as "real *",
        /// Each walker's cotangents for the piece, kept for spreading.
        pub cotangents: Address as "complex *",
        /// Double in either precision, because a central cell adds up millions of rows.
        pub adjoint_grids: Address as "double *",
        pub moments: Address as "double *",
        /// The derivatives by each of `calibrations`.
        pub calibration_sums: Address as "double *",
        pub rows: u32,
        pub first_group: u32,
        pub walkers: u32,
        pub dataset_count: u32,
        pub is_blank: u32,
        pub smear_count: u32,
    }

    pub(super) struct ProductArguments {
        pub vectors: Address as "const real *",
        /// A weight for each row; null means that all are 1.
        pub weights: Address as "const real *",
        pub partials: Address as "double *",
        /// The length of each vector: two for each row.
        pub reals: u64,
        pub size: u32,
        /// Whether the model is taken from each function of the basis.
        pub differences: u32,
    }

    /// Vectors on their way through a [`Whitening`](crate::instrument::Whitening), with a row of blocks for each.
    pub(super) struct WhiteningArguments {
        pub links: Address as "const Link *",
        pub starts: Address as "const u64 *",
        pub factors: Address as "const Factor *",
        /// Each vector has a complex number for each of the plan's rows.
        pub vectors: Address as "complex *",
        /// A vector to subtract from each of `vectors`, or null.
        pub origin: Address as "const complex *",
        /// A factor for each spectrum, or null.
        pub scales: Address as "const double *",
        /// A sum of squares for each vector and lane.
        pub sums: Address as "double *",
        pub rows: u64,
        pub is_weighted: u32,
        pub pulls_back: u32,
    }

    /// The fields of a [`Drawing`](crate::numerics::Drawing), and the planes of its patch and of its centre.
    pub(super) struct DiscArguments {
        pub knots: Address as "const Knot *",
        pub spans: Address as "const Span *",
        pub elements: Address as "const double *",
        pub lines: Address as "const CentreLine *",
        pub filter_shares: Address as "const Share *",
        pub filter_starts: Address as "const u64 *",
        pub pixels: Address as "real *",
        pub centre: Address as "real *",
        pub patch: Patch,
        pub centre_patch: Patch,
        pub outline: Outline,
        pub first_filtered: u64,
        pub knot_count: u32,
        pub planes: u32,
    }

    /// Planes of `len` pixels, and the [`Weights`](crate::numerics::Weights) that mix them.
    pub(super) struct MixArguments {
        pub from: Array,
        pub into: Array,
        pub shares: Address as "const Share *",
        pub starts: Address as "const u64 *",
        pub len: u64,
        pub rows: u64,
    }

    pub(super) struct Reduction {
        pub partials: Address as "const double *",
        pub totals: Address as "double *",
        pub blocks: u32,
        pub add: u32,
    }

    /// One piece of the rows, and each walker's samples there.
    pub(super) struct CellArguments {
        pub columns: PerColumn<Address>,
        pub samples: Address as "const complex *",
        /// The rows of each cell in turn, and the place among them of each cell's first.
        pub members: Address as "const u32 *",
        pub starts: Address as "const u32 *",
        /// Three for each walker and cell.
        pub sums: Address as "double *",
        pub first_row: u32,
        pub rows: u32,
        pub count: u32,
        pub walkers: u32,
        pub differences: u32,
        pub add: u32,
    }
}

impl Array {
    pub fn new(data: Address, is_single: bool) -> Self {
        Self { data, is_single: is_single.into(), add: 0 }
    }

    pub fn of(array: DeviceArray<'_>, add: bool) -> Self {
        Self { add: add.into(), ..Self::new(array.address, array.precision == Precision::Single) }
    }
}
