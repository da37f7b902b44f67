//! Copies between pageable host memory and the device, through pinned memory.
//!
//! One thread copies far more slowly than the bus, so the team fills or empties one pinned buffer while the other
//! travels. An upload has finished with its source when it returns.

use std::sync::atomic::Ordering::Relaxed;

use cudarc::driver::result;

use super::arguments::Address;
use super::context::Context;
use super::layout::Packet;
use super::memory::PinnedMemory;
use super::stream::{Event, Stream};
use crate::error::Result;
use crate::model::Target;
use crate::runtime::{Meter, Team};

const BUFFER_BYTES: usize = 16 << 20;
/// What a thread copies at a time.
const PIECE_BYTES: usize = 64 << 10;
/// Smaller transfers leave the bus idle for too much of the time.
const LEAST_DOWNLOAD_BYTES: usize = 2 << 20;

struct Buffer {
    memory: PinnedMemory,
    /// Passed when the device has finished with the memory.
    idle: Event,
}

pub(super) struct Staging {
    buffers: [Buffer; 2],
    next: usize,
}

/// A team that has gone to sleep takes longer to wake than one thread takes to copy a little.
fn team_for(bytes: usize, team: Team<'_>) -> Team<'_> {
    if bytes < 256 << 10 { team.alone() } else { team }
}

/// Has `team` write to each page of host memory that is about to be overwritten. Pages fresh from the system
/// take longer to get than to fill, and threads that meet on one huge page wait for each other.
pub(super) fn touch_pages(target: Target<'_>, team: Team) -> Result<()> {
    const BLOCK: usize = 1 << 18;
    const PAGE: usize = 1 << 9;
    team.map((0..target.len()).step_by(BLOCK), |start| {
        (start..target.len().min(start + BLOCK)).step_by(PAGE).for_each(|index| target.store(index, [0.0], false));
    })
    .map(drop)
}

impl Staging {
    pub fn new(context: &'static Context) -> Result<Self> {
        let buffer = || Event::new(context).map(|idle| Buffer { memory: PinnedMemory::empty(context), idle });
        Ok(Self { buffers: [buffer()?, buffer()?], next: 0 })
    }

    pub fn bytes(&self) -> usize {
        self.buffers.iter().map(|buffer| buffer.memory.bytes).sum()
    }

    /// Starts again from the first buffer, so that a step with one transfer never needs the second.
    pub fn rewind(&mut self) {
        self.next = 0;
    }

    /// The index of an idle buffer of at least `bytes`.
    fn acquire(&mut self, bytes: usize) -> Result<usize> {
        let index = self.next;
        self.next = 1 - index;
        self.buffers[index].idle.wait()?;
        self.buffers[index].memory.reserve(bytes)?;
        Ok(index)
    }

    /// # Safety
    /// The packet's region must be device memory that stays valid until the stream has run.
    pub unsafe fn upload(&mut self, packet: &Packet<'_>, stream: &Stream, team: Team, meter: &Meter) -> Result<()> {
        meter.bytes_to_device.fetch_add(packet.region.bytes as u64, Relaxed);
        for start in (0..packet.region.bytes).step_by(BUFFER_BYTES) {
            let bytes = BUFFER_BYTES.min(packet.region.bytes - start);
            let index = self.acquire(bytes)?;
            let (buffer, team) = (&mut self.buffers[index], team_for(bytes, team));
            // SAFETY: the buffer is idle.
            let pinned = unsafe { buffer.memory.slice(0..bytes) };
            team.map((start..).step_by(PIECE_BYTES).zip(pinned.chunks_mut(PIECE_BYTES)), |(offset, piece)| {
                packet.read(offset, piece)
            })?;
            // One transfer from one thread: the driver's lock makes many small ones three times slower.
            // SAFETY: the caller answers for the destination, and the event guards the source.
            unsafe { result::memcpy_htod_async(packet.region.start + start as u64, pinned, stream.handle.0) }?;
            buffer.idle.record(stream)?;
        }
        Ok(())
    }

    /// Waits for the stream, and hands `bytes` from `source` to `consume` in pieces, each with its offset.
    ///
    /// # Safety
    /// The range must be device memory.
    pub unsafe fn download(
        &mut self,
        (source, bytes): (Address, usize),
        stream: &Stream,
        (team, meter): (Team, &Meter),
        consume: impl Fn(usize, &[u8]) + Sync,
    ) -> Result<()> {
        meter.bytes_from_device.fetch_add(bytes as u64, Relaxed);
        let round = (bytes / 4).clamp(LEAST_DOWNLOAD_BYTES, BUFFER_BYTES).next_multiple_of(PIECE_BYTES);
        let mut travelling: Option<(usize, usize, usize)> = None;
        for start in (0..bytes).step_by(round).map(Some).chain([None]) {
            let arrived = travelling.take();
            if let Some(start) = start {
                let len = round.min(bytes - start);
                let index = self.acquire(len)?;
                let buffer = &mut self.buffers[index];
                // SAFETY: the buffer is idle, and is not read until its event has passed.
                unsafe {
                    result::memcpy_dtoh_async(buffer.memory.slice(0..len), source + start as u64, stream.handle.0)
                }?;
                buffer.idle.record(stream)?;
                travelling = Some((index, start, len));
            }
            if let Some((index, start, len)) = arrived {
                self.buffers[index].idle.wait()?;
                // SAFETY: the copy has landed.
                let landed = unsafe { self.buffers[index].memory.slice(0..len) };
                team_for(len, team)
                    .map((start..).step_by(PIECE_BYTES).zip(landed.chunks(PIECE_BYTES)), |(offset, piece)| {
                        consume(offset, piece)
                    })?;
            }
        }
        Ok(())
    }
}
