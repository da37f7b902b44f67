//! The structs and block sizes that the kernels are launched with. `kernels/` declares and explains the structs.

use bytemuck::NoUninit;

use crate::model::{DeviceArray, Precision};
use crate::numerics::Term;

/// An address on the device; 0 is null.
pub(super) type Address = u64;

pub(super) const THREADS: usize = 256;
pub(super) const HANKEL_THREADS: usize = 512;
pub(super) const SPREAD_THREADS: usize = 64;
pub(super) const WALKERS_TOGETHER: usize = 16;
pub(super) const LINE_BLOCK: usize = 1024;
pub(super) const TILE: usize = 32;
pub(super) const MOST_INTERVALS_PER_PANEL: usize = 96;

pub(super) const LAUNCH_CONSTANTS: [(&str, usize); 6] = [
    ("THREADS", THREADS),
    ("HANKEL_THREADS", HANKEL_THREADS),
    ("SPREAD_THREADS", SPREAD_THREADS),
    ("WALKERS_TOGETHER", WALKERS_TOGETHER),
    ("LINE_BLOCK", LINE_BLOCK),
    ("MOST_INTERVALS_PER_PANEL", MOST_INTERVALS_PER_PANEL),
];

#[derive(Clone, Copy, Default, NoUninit)]
#[repr(C)]
pub(super) struct Array {
    pub data: Address,
    pub is_single: u32,
    pub add: u32,
}

impl Array {
    pub fn new(data: Address, is_single: bool) -> Self {
        Self { data, is_single: is_single.into(), add: 0 }
    }

    pub fn of(array: DeviceArray<'_>, add: bool) -> Self {
        Self { add: add.into(), ..Self::new(array.address, array.precision == Precision::Single) }
    }
}

#[derive(Clone, Copy, Default, NoUninit)]
#[repr(C)]
pub(super) struct ProfileJob {
    pub radius: Address,
    pub intensity: Array,
    pub derivatives: Array,
    pub refine: Address,
    pub coarsen: Address,
    pub matrix: Address,
    pub masses: Address,
    pub table: Address,
    pub moments: Address,
    pub interval: f64,
    pub len: u32,
    pub panels: u32,
    pub intervals_per_panel: u32,
    pub padding: u32,
}

#[derive(Clone, Copy, Default, NoUninit)]
#[repr(C)]
pub(super) struct ImageJob {
    pub pixels: Array,
    pub derivatives: Array,
    pub first_radius: f64,
    pub radius_step: f64,
    pub cos_inc: f64,
    pub centre_pixel: f64,
    pub beam: Term,
    pub beam_centre: [f64; 2],
    pub by_beam_centre: Address,
    pub offset: u64,
    pub sweep_len: u32,
    pub has_beam: u32,
}

#[derive(Clone, Copy, Default, NoUninit)]
#[repr(C)]
pub(super) struct Images {
    pub images: Address,
    pub correction: [Address; 2],
    pub radials: Address,
    pub pairs: Address,
    pub transposed: Address,
    pub grids: Address,
    pub shape: [u32; 2],
    pub fft: [u32; 2],
    pub columns: u32,
    pub stride: u32,
    pub height: u32,
    pub margin: u32,
    pub half_height: u32,
    pub padding: u32,
}

#[derive(Clone, Copy, Default, NoUninit)]
#[repr(C)]
pub(super) struct PassArguments {
    /// In the order of [`Baselines::arrays`](crate::numerics::Baselines::arrays).
    pub arrays: [Address; 7],
    pub terms: Address,
    pub term_starts: Address,
    pub channels: Address,
    pub windows: Address,
    pub radials: Address,
    pub grids: Address,
    pub partials: Address,
    pub samples: Array,
    pub samples_stride: u64,
    pub residuals: Address,
    pub adjoint_grids: Address,
    pub moments: Address,
    pub rows: u32,
    pub first_channel: u32,
    pub walkers: u32,
    pub padding: u32,
}

#[derive(Clone, Copy, NoUninit)]
#[repr(C)]
pub(super) struct Reduction {
    pub partials: Address,
    pub totals: Address,
    pub blocks: u32,
    pub add: u32,
}
