//! A step's radial tables. Profiles are transformed on the device; closed forms, whose tables take less than
//! their launch would, and profiles too wide for a stored matrix are computed on the host.

use std::sync::Arc;

use super::arguments::{Address, Array, HANKEL_THREADS, MOST_INTERVALS_PER_PANEL, ProfileTransform, THREADS};
use super::array::{download, upload};
use super::compile::{Kernels, Program};
use super::context::Context;
use super::layout::Layout;
use super::memory::DeviceMemory;
use super::per_device::PerDevice;
use super::stream::Stream;
use crate::error::Result;
use crate::model::{Reals, Target};
use crate::numerics::{COEFFICIENTS, Hankel, NODES, Radial, RadialContent, Sink, Step};
use crate::runtime::simd::Real;
use crate::runtime::{Cache, Team, try_filled};

/// The most blocks along a launch's second axis.
pub(super) const MOST_IN_LAUNCH: usize = 32_768;

fn on_device<'a>(radial: &'a Radial<'_>) -> Option<(&'a Hankel, &'a [f64], Reals<'a>)> {
    match &radial.content {
        RadialContent::Profile { hankel, radius, intensity } if hankel.matrix.is_some() => {
            Some((hankel, radius, *intensity))
        }
        _ => None,
    }
}

/// All of a step's tables, with those that the host computes filled in; empty if it computes none.
pub(super) fn host_tables<T: Real>(step: &Step<'_>, team: Team) -> Result<Vec<T>> {
    if step.radials.iter().all(|radial| on_device(radial).is_some()) {
        return Ok(Vec::new());
    }
    let mut tables = try_filled(T::ZERO, step.intervals() * COEFFICIENTS)?;
    let device_intensity = |radial| match radial {
        &Radial { content: RadialContent::Profile { intensity: Reals::Device(array), .. }, .. } => Some(array),
        _ => None,
    };
    step.fill_radials(team, &mut tables, |radial| on_device(radial).is_none() && device_intensity(radial).is_none())?;
    for radial in step.radials.iter().filter(|radial| on_device(radial).is_none()) {
        if let (Some(array), RadialContent::Profile { hankel, radius, .. }) =
            (device_intensity(radial), &radial.content)
        {
            hankel.forward(radius, &download(array)?, team, &mut tables[radial.range()])?;
        }
    }
    Ok(tables)
}

/// The basis's two matrices and the transform's, on the device.
fn matrices(context: &'static Context, hankel: &Hankel) -> Result<Arc<DeviceMemory>> {
    let matrix = hankel.matrix.as_deref().expect("the device takes stored matrices only");
    let parts = [&hankel.basis.refine, &hankel.basis.coarsen, matrix].map(|rows| bytemuck::cast_slice(rows));
    // By grade of tolerance and panels.
    static MATRICES: PerDevice<Cache<(i32, usize), DeviceMemory>> = PerDevice::new();
    MATRICES.get(context.ordinal, || Cache::new(256 << 20)).get(
        (hankel.basis.grade, hankel.panels),
        parts[2].len(),
        || DeviceMemory::holding(context, &parts),
    )
}

pub(super) struct Radials {
    pub tables: Address,
    /// The derivatives by each coefficient.
    pub moments: Address,
    /// They must outlive the kernels, whatever their cache does.
    pub matrices: Vec<Arc<DeviceMemory>>,
    profiles: Vec<ProfileTransform>,
    profiles_address: Address,
    program: Program,
}

impl Radials {
    pub fn lay_out<'a, T: Real>(
        context: &'static Context,
        step: &'a Step<'_>,
        host_tables: &'a [T],
        differentiate: bool,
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
        let (mut profiles, mut kept) = (Vec::new(), Vec::new());
        for radial in &step.radials {
            let Some((hankel, radius, intensity)) = on_device(radial) else { continue };
            assert!(hankel.basis.intervals_per_panel <= MOST_INTERVALS_PER_PANEL);
            let (matrices, basis_bytes) =
                (matrices(context, hankel)?, size_of_val(hankel.basis.refine.as_slice()) as u64);
            profiles.push(ProfileTransform {
                radius: layout.packet.borrow_once(radius),
                intensity: layout.packet.array(intensity),
                derivatives: match radial.sink {
                    Sink::None => Array::default(),
                    Sink::Target { target: Target::Device(array), add } => Array::of(array, add),
                    _ => Array::new(layout.returned.take_packed(8 * radius.len()), false),
                },
                refine: matrices.address,
                coarsen: matrices.address + basis_bytes,
                matrix: matrices.address + 2 * basis_bytes,
                masses: layout.scratch.take(8 * NODES * hankel.panels),
                table: tables + (radial.range().start * size_of::<T>()) as u64,
                moments: moments + 8 * radial.range().start as u64,
                interval: hankel.interval,
                len: radius.len() as u32,
                panels: hankel.panels as u32,
                intervals_per_panel: hankel.basis.intervals_per_panel as u32,
                padding: 0,
            });
            kept.push(matrices);
        }
        Ok(Self {
            tables,
            moments,
            matrices: kept,
            profiles_address: layout.packet.copy(&profiles),
            profiles,
            program: Program::new::<T>(Kernels::Hankel),
        })
    }

    /// # Safety
    /// The layout must be real and its packet uploaded.
    unsafe fn launch(
        &self,
        stream: &Stream,
        kernel: &std::ffi::CStr,
        threads: usize,
        blocks: impl Fn(&ProfileTransform) -> usize,
    ) -> Result<()> {
        for (index, profiles) in self.profiles.chunks(MOST_IN_LAUNCH).enumerate() {
            let (first, blocks) = (
                self.profiles_address + (index * MOST_IN_LAUNCH * size_of::<ProfileTransform>()) as u64,
                profiles.iter().map(&blocks),
            );
            // SAFETY: these kernels take a pointer to profiles, which the caller has uploaded.
            unsafe {
                stream.launch((self.program, kernel), [blocks.max().unwrap_or(0), profiles.len()], threads, &first)
            }?;
        }
        Ok(())
    }

    /// # Safety
    /// The layout must be real and its packet uploaded.
    pub unsafe fn transform(&self, stream: &Stream) -> Result<()> {
        // SAFETY: passed on from the caller.
        [c"profile_masses", c"profile_table"].into_iter().try_for_each(|kernel| unsafe {
            self.launch(stream, kernel, HANKEL_THREADS, |profile| profile.panels as usize)
        })
    }

    /// # Safety
    /// As for [`Radials::transform`].
    pub unsafe fn pull_back(&self, stream: &Stream) -> Result<()> {
        if self.profiles.iter().all(|profile| profile.derivatives.data == 0) {
            return Ok(());
        }
        // SAFETY: passed on from the caller.
        unsafe {
            self.launch(stream, c"adjoint_masses", HANKEL_THREADS, |profile| profile.panels as usize)?;
            self.launch(stream, c"adjoint_table", HANKEL_THREADS, |profile| profile.panels as usize)?;
            self.launch(stream, c"profile_derivatives", THREADS, |profile| (profile.len as usize).div_ceil(THREADS))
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
            let profile = on_device(radial).and_then(|_| profiles.next());
            let mut derivatives = match (profile, radial.sink) {
                (_, Sink::None) | (Some(_), Sink::Target { target: Target::Device(_), .. }) => return Ok(Vec::new()),
                (Some(profile), _) => returned(profile.derivatives.data, profile.len as usize).to_vec(),
                (None, _) => radial
                    .pull_back(returned(self.moments + 8 * radial.range().start as u64, radial.range().len()), team)?,
            };
            match radial.sink {
                Sink::Target { target: Target::Device(array), add } => {
                    let earlier = if add { download(array)? } else { Vec::new() };
                    derivatives.iter_mut().zip(earlier).for_each(|(derivative, earlier)| *derivative += earlier);
                    upload(&derivatives, array)?;
                }
                Sink::Target { target, add } => target.store(0, derivatives, add),
                _ => return Ok(derivatives),
            }
            Ok(Vec::new())
        });
        deliveries.collect()
    }
}
