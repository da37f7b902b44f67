//! A plan's rows: resident on the device, or streamed to it in pieces on every call.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::Pod;
use cudarc::driver::result;

use super::arguments::Address;
use super::context::Context;
use super::layout::Packet;
use super::memory::DeviceMemory;
use crate::error::Result;
use crate::numerics::Baselines;
use crate::runtime::simd::Real;
use crate::runtime::{Meter, try_filled};

pub(super) struct Rows<'a, T: Real> {
    /// Of resident rows the host keeps only their origins, to put samples back in order.
    pub host: Baselines<'a, T>,
    len: usize,
    /// The bytes that a row has in each of [`Baselines::arrays`].
    widths: [usize; 7],
    device: Option<Vec<DeviceMemory>>,
}

impl<'a, T: Real> Rows<'a, T> {
    pub fn streamed(host: Baselines<'a, T>) -> Self {
        Self { len: host.len(), widths: host.arrays().map(|array| array.len() / host.len().max(1)), host, device: None }
    }

    pub fn resident(context: &'static Context, rows: Baselines<'a, T>, meter: &Meter) -> Result<Self> {
        let device =
            rows.arrays().into_iter().map(|array| DeviceMemory::holding(context, &[array])).collect::<Result<_>>()?;
        meter.bytes_to_device.fetch_add(rows.bytes() as u64, Relaxed);
        let Self { host, len, widths, .. } = Self::streamed(rows);
        Ok(Self { host: Baselines { origin: host.origin, ..Baselines::default() }, len, widths, device: Some(device) })
    }

    pub fn memory(&self) -> [usize; 2] {
        [self.host.bytes(), self.device.iter().flatten().map(|array| array.bytes).sum()]
    }

    /// What each row of a piece takes on its way through.
    pub fn streamed_bytes_per_row(&self) -> usize {
        if self.device.is_some() { 0 } else { self.widths.iter().sum() }
    }

    /// The addresses of a piece's arrays, null for those that the plan lacks. Streamed ones join `packet`.
    pub fn piece<'p>(&'p self, piece: &Range<usize>, packet: &mut Packet<'p>) -> [Address; 7] {
        std::array::from_fn(|array| match (self.widths[array], &self.device) {
            (0, _) => 0,
            (width, Some(device)) => device[array].address + (piece.start * width) as u64,
            (width, None) => packet.borrow(&self.host.arrays()[array][piece.start * width..piece.end * width]),
        })
    }

    pub fn to_double(&self, context: &Context) -> Result<Baselines<'static, f64>> {
        fn read<E: Pod>(array: &DeviceMemory, len: usize) -> Result<Cow<'static, [E]>> {
            let mut values = try_filled(E::zeroed(), len.min(array.bytes))?;
            if !values.is_empty() {
                // SAFETY: an array that is not empty holds `len` elements of this type, and nothing writes to it.
                unsafe { result::memcpy_dtoh_sync(&mut values, array.address) }?;
            }
            Ok(values.into())
        }
        let Some([u, v, re, im, weight, channel, origin]) = self.device.as_deref() else {
            return self.host.to_double();
        };
        let (_entered, len) = (context.enter()?, self.len);
        let (re, im, weight) = (read::<T>(re, len)?, read(im, len)?, read(weight, len)?);
        Baselines {
            u: read(u, len)?,
            v: read(v, len)?,
            re,
            im,
            weight,
            channel: read(channel, len)?,
            origin: read(origin, len)?,
        }
        .to_double()
    }
}
