//! A step's radial tables. Profiles are transformed on the device. Closed forms and galaxies, whose tables take
//! less than their launch would, are computed on the host.

use std::f64::consts::TAU;
use std::sync::Arc;

use super::arguments::{
    Address, Array, HANKEL_THREADS, MOST_INTERVALS_PER_PANEL, PROFILES_TOGETHER, ProfileTransform, THREADS, WIDE_PARTS,
    WideProfiles,
};
use super::compile::{Kernels, Program};
use super::context::Context;
use super::layout::Layout;
use super::memory::DeviceMemory;
use super::per_device::PerDevice;
use super::stream::Stream;
use crate::error::Result;
use crate::model::{Reals, Target};
use crate::numerics::{
    BESSEL_FAR, Block, COEFFICIENTS, Hankel, NODES, Radial, RadialContent, Sink, Step, Tabulated, asymptotic_series,
};
use crate::runtime::simd::Real;
use crate::runtime::{Cache, Team, try_filled};

/// Past this many panels the matrix is computed as it is used. All the smaller ones of one tolerance fit in the
/// cache together, so no batch can make it thrash.
const MOST_STORED_PANELS: usize = 96;

fn on_device<'a>(radial: &'a Radial<'_>) -> Option<(&'a Hankel, &'a [f64], Reals<'a>)> {
    match &radial.content {
        RadialContent::Profile { hankel, radius, intensity, .. } => Some((hankel, radius, *intensity)),
        RadialContent::Form(_) | RadialContent::Galaxy { .. } => None,
    }
}

/// All of a step's tables, with those that the host computes filled in; empty if it computes none.
pub(super) fn host_tables<T: Real>(step: &Step<'_>, team: Team) -> Result<Vec<T>> {
    if step.radials.iter().all(|radial| on_device(radial).is_some()) {
        return Ok(Vec::new());
    }
    let mut tables = try_filled(T::ZERO, step.intervals() * COEFFICIENTS)?;
    step.fill_radials(team, &mut tables, |radial| on_device(radial).is_none())?;
    Ok(tables)
}

/// The basis's two matrices and its nodes on the device, and then the transform's matrix. If that is not stored, the
/// Bessel function's asymptotic series follows instead, and a table short of that after the scale of its argument.
fn matrices(context: &'static Context, hankel: &Hankel, team: Team) -> Result<Arc<DeviceMemory>> {
    // By grade of tolerance, order and stored panels.
    static MATRICES: PerDevice<Cache<(i32, u32, usize), DeviceMemory>> = PerDevice::new();
    let (basis, order) = (&hankel.basis, hankel.order);
    let panels = if hankel.panels <= MOST_STORED_PANELS { hankel.panels } else { 0 };
    let make = || {
        let hold = |own: &[&[f64]]| {
            let parts = [&[basis.refine.as_flattened(), basis.coarsen.as_flattened(), &basis.nodes], own].concat();
            DeviceMemory::holding(context, &parts.into_iter().map(bytemuck::cast_slice).collect::<Vec<_>>())
        };
        if panels > 0 {
            return hold(&[Block::whole(hankel.kernel(), team)?.rows.as_flattened()]);
        }
        let near = Tabulated::new(|x| libm::jn(order as i32, x), 1.0 / TAU, BESSEL_FAR + 1.0, 1e-14)?;
        hold(&[&asymptotic_series(order), &[near.scale], near.polynomials.as_flattened()])
    };
    let cache = MATRICES.get(context.ordinal, || Cache::new(256 << 20));
    cache.get((basis.grade, order, panels), 8 * (panels * NODES).pow(2), make)
}

/// Puts a wide profile beside others of its size, so that they share the computing of their matrix.
fn join(sets: &mut Vec<WideProfiles>, hankel: &Hankel, tables: Address, masses: Address) {
    let is_open = |set: &WideProfiles| {
        (set.tables, set.panels as usize) == (tables, hankel.panels) && (set.count as usize) < PROFILES_TOGETHER
    };
    let index = sets.iter().rposition(is_open).unwrap_or_else(|| {
        let (phase, panels) = (hankel.basis.panel_phase / hankel.panels as f64, hankel.panels as u32);
        sets.push(WideProfiles { tables, phase, panels, order: hankel.order, ..WideProfiles::default() });
        sets.len() - 1
    });
    let set = &mut sets[index];
    set.masses[set.count as usize] = masses;
    set.count += 1;
}

pub(super) struct Radials {
    pub tables: Address,
    /// The derivatives by each coefficient.
    pub moments: Address,
    /// Keeps the matrices alive until the kernels have run, whatever their cache does.
    pub matrices: Vec<Arc<DeviceMemory>>,
    profiles: Vec<ProfileTransform>,
    profiles_address: Address,
    wide: Vec<WideProfiles>,
    wide_address: Address,
    program: Program,
}

impl Radials {
    pub fn lay_out<'a, T: Real>(
        context: &'static Context,
        step: &'a Step<'_>,
        host_tables: &'a [T],
        (differentiate, team): (bool, Team),
        layout: &mut Layout<'a>,
    ) -> Result<Self> {
        let len = step.intervals() * COEFFICIENTS;
        let tables = if host_tables.is_empty() {
            layout.scratch.take(len * size_of::<T>())
        } else {
            layout.packet.borrow(host_tables)
        };
        // Only the tables that the host made need their moments brought back.
        let region = if host_tables.is_empty() { &mut layout.scratch } else { &mut layout.returned };
        let moments = if differentiate { region.take(8 * len) } else { 0 };
        let (mut profiles, mut wide, mut kept) = (Vec::new(), Vec::new(), Vec::new());
        for radial in &step.radials {
            let Some((hankel, radius, intensity)) = on_device(radial) else { continue };
            assert!(hankel.basis.intervals_per_panel <= MOST_INTERVALS_PER_PANEL);
            let (matrices, basis_bytes) =
                (matrices(context, hankel, team)?, size_of_val(hankel.basis.refine.as_slice()) as u64);
            let (nodes, is_stored) = (matrices.address + 2 * basis_bytes, hankel.panels <= MOST_STORED_PANELS);
            // The layers of a thick profile add to the same derivatives, which start at zero.
            let derivatives = match radial.sink {
                Sink::None => Array::default(),
                Sink::Target { target: Target::Device(array), add } => Array::of(array, add),
                _ => Array {
                    add: hankel.strata.is_some().into(),
                    ..Array::new(layout.returned.take_packed(8 * radius.len()), false)
                },
            };
            let shared = ProfileTransform {
                radius: layout.packet.borrow_once(radius),
                intensity: layout.packet.array(intensity),
                derivatives,
                refine: matrices.address,
                coarsen: matrices.address + basis_bytes,
                nodes,
                matrix: if is_stored { nodes + 8 * NODES as u64 } else { 0 },
                interval: hankel.interval,
                len: radius.len() as u32,
                panels: hankel.panels as u32,
                intervals_per_panel: hankel.basis.intervals_per_panel as u32,
                ..ProfileTransform::default()
            };
            for layer in 0..hankel.tables() {
                let start = radial.range().start + layer * radial.layer_len() * COEFFICIENTS;
                let mut profile = ProfileTransform {
                    masses: layout.scratch.take(8 * NODES * hankel.panels * if is_stored { 1 } else { 1 + WIDE_PARTS }),
                    table: tables + (start * size_of::<T>()) as u64,
                    moments: moments + 8 * start as u64,
                    ..shared
                };
                if let Some(strata) = hankel.strata {
                    let panel = hankel.panel_width() / radius[radius.len() - 1];
                    profile.zone = strata.span(layer / strata.layers).map(|z| z * panel * panel);
                    (profile.layer, profile.layers) = ((layer % strata.layers) as u32, strata.layers as u32);
                }
                if !is_stored {
                    join(&mut wide, hankel, nodes, profile.masses);
                }
                profiles.push(profile);
            }
            kept.push(matrices);
        }
        Ok(Self {
            tables,
            moments,
            matrices: kept,
            profiles_address: layout.packet.copy(&profiles),
            profiles,
            wide_address: layout.packet.copy(&wide),
            wide,
            program: Program::new::<T>(Kernels::Hankel),
        })
    }

    /// Runs the kernel that makes the masses, and then the one that makes a table of them.
    ///
    /// # Safety
    /// The layout must be real and its packet uploaded.
    unsafe fn apply(&self, stream: &Stream, [masses, table]: [&std::ffi::CStr; 2]) -> Result<()> {
        let (profiles, wide) = ((&self.profiles[..], self.profiles_address), (&self.wide[..], self.wide_address));
        // SAFETY: passed on from the caller.
        unsafe {
            stream.launch_for_each(
                (self.program, masses),
                profiles,
                |profile| profile.panels as usize,
                HANKEL_THREADS,
            )?;
            let parts = |set: &WideProfiles| set.panels as usize * WIDE_PARTS;
            stream.launch_for_each((self.program, c"wide_values"), wide, parts, HANKEL_THREADS)?;
            stream.launch_for_each((self.program, table), profiles, |profile| profile.panels as usize, HANKEL_THREADS)
        }
    }

    /// # Safety
    /// The layout must be real and its packet uploaded.
    pub unsafe fn transform(&self, stream: &Stream) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe { self.apply(stream, [c"profile_masses", c"profile_table"]) }
    }

    /// # Safety
    /// As for [`Radials::transform`].
    pub unsafe fn pull_back(&self, stream: &Stream) -> Result<()> {
        if self.profiles.iter().all(|profile| profile.derivatives.data == 0) {
            return Ok(());
        }
        let blocks = |profile: &ProfileTransform| (profile.len as usize).div_ceil(THREADS);
        // SAFETY: passed on from the caller.
        unsafe {
            self.apply(stream, [c"adjoint_masses", c"adjoint_table"])?;
            stream.launch_for_each(
                (self.program, c"profile_derivatives"),
                (&self.profiles, self.profiles_address),
                blocks,
                THREADS,
            )
        }
    }

    /// Finishes each table's derivatives from what came back, where `returned(address, len)` reads that.
    pub fn deliver<'r>(
        &self,
        step: &Step<'_>,
        returned: impl Fn(Address, usize) -> &'r [f64],
        team: Team,
    ) -> Result<Vec<Vec<f64>>> {
        let mut profiles = self.profiles.iter();
        let deliveries = step.radials.iter().map(|radial| {
            let profile = on_device(radial).and_then(|(hankel, ..)| profiles.nth(hankel.tables() - 1));
            let derivatives = match (profile, radial.sink) {
                (_, Sink::None) | (Some(_), Sink::Target { target: Target::Device(_), .. }) => return Ok(Vec::new()),
                (Some(profile), _) => returned(profile.derivatives.data, profile.len as usize).to_vec(),
                (None, _) => radial
                    .pull_back(returned(self.moments + 8 * radial.range().start as u64, radial.range().len()), team)?,
            };
            match radial.sink {
                Sink::Target { target, add } => target.store(0, derivatives, add),
                _ => return Ok(derivatives),
            }
            Ok(Vec::new())
        });
        deliveries.collect()
    }
}
