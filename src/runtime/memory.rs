//! Host memory, asked for in ways that fail with an error rather than end the process.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};
use sysinfo::{MemoryRefreshKind, System};

use super::headroom;
use super::process::{Memory, Process};
use super::team::Team;
use crate::error::{Error, ErrorKind, Result};

/// A size that prints in a unit that suits it.
pub(crate) struct Bytes(pub usize);

impl fmt::Display for Bytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")].into_iter().find(|(unit, _)| self.0 as f64 >= *unit) {
            Some((unit, name)) => write!(formatter, "{:.2} {name}", self.0 as f64 / unit),
            None => write!(formatter, "{} bytes", self.0),
        }
    }
}

/// The memory of the machine, as far as the process's control groups let it have it.
fn host_memory() -> Memory {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    Process::current().memory(match system.total_memory() {
        0 => Memory { total: u64::MAX, available: u64::MAX },
        total => Memory { total, available: system.available_memory() },
    })
}

fn total_bytes() -> usize {
    static TOTAL: AtomicUsize = AtomicUsize::new(0);
    if TOTAL.load(Relaxed) == 0 {
        TOTAL.store(host_memory().total.try_into().unwrap_or(usize::MAX), Relaxed);
    }
    TOTAL.load(Relaxed)
}

/// The most that one call may ask of the host when its plan sets no limit.
pub(crate) fn host_memory_share() -> usize {
    total_bytes() / 4 * 3
}

/// Linux grants more than it has, and kills the process when the pages are touched.
fn is_too_much(bytes: usize) -> bool {
    // A small request is not worth a look at what is free; under a low limit, fewer are small.
    let is_large = bytes >= (total_bytes() / 64).clamp(16 << 20, 256 << 20);
    is_large && bytes as u64 > host_memory().available / 10 * 9
}

pub(crate) fn try_with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    let mut vector = Vec::new();
    if is_too_much(bytes) || vector.try_reserve_exact(len).is_err() || !headroom::remains_after(bytes) {
        drop(vector);
        let message =
            format!("out of memory: cannot allocate {}; use a smaller model, batch or data set", Bytes(bytes));
        return Err(Error::new(ErrorKind::OutOfMemory, message));
    }
    ask_for_huge_pages(vector.as_ptr() as usize, bytes);
    Ok(vector)
}

pub(crate) fn try_filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut vector = try_with_capacity(len)?;
    vector.resize(len, value);
    Ok(vector)
}

/// Zeros, of which there may be so many that `team` should be able to stop while their pages arrive.
pub(crate) fn try_zeroed<T: Pod>(len: usize, team: Team) -> Result<Vec<T>> {
    let (mut vector, block) = (try_with_capacity(len)?, (32 << 20) / size_of::<T>());
    while vector.len() < len {
        team.check()?;
        vector.resize(len.min(vector.len() + block), T::zeroed());
    }
    Ok(vector)
}

pub(crate) fn try_collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut vector = try_with_capacity(items.len())?;
    vector.extend(items);
    Ok(vector)
}

/// Makes room for `more` items, and for as many again as it holds if the vector has to move.
pub(crate) fn try_reserve<T: Copy>(vector: &mut Vec<T>, more: usize) -> Result<()> {
    if vector.capacity() - vector.len() < more {
        let mut larger = try_with_capacity(2 * vector.len() + more)?;
        larger.extend_from_slice(vector);
        *vector = larger;
    }
    Ok(())
}

pub(crate) fn try_extend<T: Copy>(vector: &mut Vec<T>, items: impl ExactSizeIterator<Item = T>) -> Result<()> {
    try_reserve(vector, items.len())?;
    vector.extend(items);
    Ok(())
}

/// Adds up bytes on the host and on devices.
pub(crate) fn total_memory(parts: impl IntoIterator<Item = [usize; 2]>) -> [usize; 2] {
    parts.into_iter().fold([0; 2], |[host, device], part| [host + part[0], device + part[1]])
}

/// Transposing a grid touches a new small page with every access.
fn ask_for_huge_pages(address: usize, bytes: usize) {
    #[cfg(target_os = "linux")]
    const HUGE: usize = 2 << 20;
    #[cfg(target_os = "linux")]
    if bytes >= 2 * HUGE {
        let (start, end) = (address.next_multiple_of(HUGE), (address + bytes) / HUGE * HUGE);
        // SAFETY: the range lies inside one allocation, and the advice does not change its contents.
        unsafe { libc::madvise(start as *mut libc::c_void, end - start, libc::MADV_HUGEPAGE) };
    }
    let _ = (address, bytes);
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// Aligned scratch memory of any element type, which grows and is reused from call to call.
#[derive(Default)]
pub(crate) struct Buffer(Vec<CacheLine>);

impl Buffer {
    /// `len` elements, holding whatever was left in them.
    pub fn take<T: Pod>(&mut self, len: usize, team: Team) -> Result<&mut [T]> {
        let lines = len.saturating_mul(size_of::<T>()).div_ceil(size_of::<CacheLine>());
        if lines > self.0.len() {
            self.0 = Vec::new();
            self.0 = try_zeroed(lines, team)?;
        }
        Ok(self.first_mut(len))
    }

    /// The first `len` elements, which must have been taken.
    pub fn first<T: Pod>(&self, len: usize) -> &[T] {
        bytemuck::cast_slice(&bytemuck::cast_slice::<_, u8>(&self.0)[..len * size_of::<T>()])
    }

    pub fn first_mut<T: Pod>(&mut self, len: usize) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut bytemuck::cast_slice_mut::<_, u8>(&mut self.0)[..len * size_of::<T>()])
    }

    pub fn bytes(&self) -> usize {
        size_of_val(self.0.as_slice())
    }
}
