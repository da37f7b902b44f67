//! A step's scattered points, which the device spreads onto their rasters.

use super::arguments::{Address, Array, CloudSpread, THREADS, WARP};
use super::compile::{Kernels, Program};
use super::layout::Layout;
use super::stream::Stream;
use crate::error::Result;
use crate::numerics::Cloud;

/// The device's integers are no finer than doubles, so a cloud that needs compensating is left to the host.
pub(super) fn is_for_host(cloud: &Cloud<'_>) -> bool {
    cloud.raster.compensated
}

#[derive(Default)]
pub(super) struct Clouds {
    spreads: Vec<CloudSpread>,
    address: Address,
}

impl Clouds {
    /// Returns where the cloud's pixels will be.
    pub fn add<'a>(&mut self, cloud: &'a Cloud<'_>, layout: &mut Layout<'a>) -> Array {
        let (raster, [rows, columns]) = (&cloud.raster, cloud.raster.shape);
        let pixels = layout.scratch.take(8 * rows * columns);
        self.spreads.push(CloudSpread {
            east: layout.packet.borrow_once(&cloud.east),
            north: layout.packet.borrow_once(&cloud.north),
            flux: layout.packet.borrow_once(&cloud.flux),
            taps: layout.packet.borrow_once(&raster.window.taps),
            pixels,
            total: cloud.summed_flux.max(f64::MIN_POSITIVE),
            first_tap: raster.first_tap(),
            centre: raster.centre,
            pixel_size: raster.pixel_size,
            count: cloud.flux.len() as u64,
            rows: rows as u32,
            columns: columns as u32,
            width: raster.window.width as u32,
            padding: 0,
        });
        Array::new(pixels, false)
    }

    /// Call it once all have been added.
    pub fn close(&mut self, layout: &mut Layout<'_>) {
        self.address = layout.packet.copy(&self.spreads);
    }

    /// # Safety
    /// The layout must be real and its packet uploaded.
    pub unsafe fn spread(&self, stream: &Stream) -> Result<()> {
        let (program, clouds) = (Program::new::<f64>(Kernels::Cloud), (&self.spreads[..], self.address));
        let pixels = |cloud: &CloudSpread| cloud.rows as usize * cloud.columns as usize;
        // SAFETY: each raster was laid out with this many pixels, and holds the windows of all its points.
        unsafe {
            self.spreads.iter().try_for_each(|cloud| stream.clear(cloud.pixels, 8 * pixels(cloud)))?;
            let for_points = |cloud: &CloudSpread| (cloud.count as usize).div_ceil(THREADS / WARP);
            stream.launch_for_each((program, c"spread_points"), clouds, for_points, THREADS)?;
            stream.launch_for_each(
                (program, c"finish_raster"),
                clouds,
                |cloud| pixels(cloud).div_ceil(THREADS),
                THREADS,
            )
        }
    }
}
