//! A plan's rows: resident on the device, or streamed to it in pieces on every call.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use cudarc::driver::result;

use super::arguments::Address;
use super::cells::Members;
use super::context::Context;
use super::layout::Packet;
use super::memory::DeviceMemory;
use crate::error::Result;
use crate::rows::{Columns, PerColumn};
use crate::runtime::Meter;
use crate::runtime::simd::Real;

pub(super) struct Rows<'a, T: Real> {
    /// Of resident rows the host keeps only their origins, to put samples back in order.
    pub host: Columns<'a, T>,
    /// The bytes that a row has in each column.
    widths: PerColumn<usize>,
    device: Option<PerColumn<DeviceMemory>>,
    /// Only resident rows with cells have them.
    pub members: Option<Members>,
}

impl<'a, T: Real> Rows<'a, T> {
    pub fn streamed(host: Columns<'a, T>) -> Self {
        Self {
            widths: host.as_bytes().map(|column| column.len() / host.len().max(1)),
            host,
            device: None,
            members: None,
        }
    }

    pub fn resident(context: &'static Context, columns: Columns<'a, T>, meter: &Meter) -> Result<Self> {
        let device = columns.as_bytes().try_map(|column| DeviceMemory::holding(context, &[column]))?;
        let members = Members::new(context, &columns.cell)?;
        let Self { host, widths, .. } = Self::streamed(columns);
        let host = Columns { origin: host.origin, ..Columns::default() };
        let rows = Self { host, widths, device: Some(device), members };
        meter.bytes_to_device.fetch_add(rows.memory()[1] as u64, Relaxed);
        Ok(rows)
    }

    pub fn memory(&self) -> [usize; 2] {
        let columns = self.device.iter().flat_map(|device| device.as_ref().values());
        let members = self.members.iter().map(|members| &members.memory);
        [self.host.bytes(), columns.chain(members).map(|memory| memory.bytes).sum()]
    }

    pub fn has_w(&self) -> bool {
        self.widths.w > 0
    }

    /// What each row of a piece takes on its way through.
    pub fn streamed_bytes_per_row(&self) -> usize {
        if self.device.is_some() { 0 } else { self.widths.values().sum() }
    }

    /// The addresses of a piece's columns, null for those that the plan lacks. Streamed ones join `packet`.
    pub fn piece<'p>(&'p self, piece: &Range<usize>, packet: &mut Packet<'p>) -> PerColumn<Address> {
        match &self.device {
            Some(device) => self.widths.zip(device.as_ref()).map(|(width, column)| match width {
                0 => 0,
                _ => column.address + (piece.start * width) as u64,
            }),
            None => self.widths.zip(self.host.as_bytes()).map(|(width, column)| match width {
                0 => 0,
                _ => packet.borrow(&column[piece.start * width..piece.end * width]),
            }),
        }
    }

    /// A copy on the host.
    pub fn download(&self, context: &Context) -> Result<Columns<'static, T>> {
        let Some(device) = &self.device else {
            let copy = |column: &&[u8], bytes: &mut [u8]| {
                bytes.copy_from_slice(column);
                Ok(())
            };
            return Columns::read(self.host.as_bytes(), |column| column.len(), copy);
        };
        let _entered = context.enter()?;
        let download = |column: &&DeviceMemory, bytes: &mut [u8]| {
            // SAFETY: the bytes are as many as the column has, and nothing writes to it.
            if bytes.is_empty() { Ok(()) } else { Ok(unsafe { result::memcpy_dtoh_sync(bytes, column.address) }?) }
        };
        Columns::read(device.as_ref(), |column| column.bytes, download)
    }
}
