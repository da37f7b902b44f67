//! Spare memory for what cannot fail with an error: small vectors, the FFT libraries' plans and the threads' stacks.
//!
//! Under a cap on the address space, a large request that only just fits would leave those to end the process.

use std::cell::Cell;

use super::fork::largest_team;

const HEADROOM: usize = 8 << 20;
/// The bytes that a thread may be granted between two looks at what is left.
const BETWEEN_LOOKS: usize = 64 << 10;
/// A thread's stack, when no limit states its size.
const USUAL_STACK: usize = 8 << 20;

fn can_map(bytes: usize) -> bool {
    let (protection, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE);
    // SAFETY: the mapping is new, and is removed untouched.
    unsafe {
        let address = libc::mmap(std::ptr::null_mut(), bytes, protection, flags, -1, 0);
        address != libc::MAP_FAILED && libc::munmap(address, bytes) == 0
    }
}

/// Whether there still is headroom, now that this thread has been granted so many more bytes.
pub(super) fn remains_after(bytes: usize) -> bool {
    thread_local! {
        static UNCHECKED: Cell<usize> = const { Cell::new(BETWEEN_LOOKS) };
    }
    let unchecked = UNCHECKED.get().saturating_add(bytes);
    if unchecked < BETWEEN_LOOKS {
        UNCHECKED.set(unchecked);
        return true;
    }
    let remains = can_map(HEADROOM);
    UNCHECKED.set(if remains { 0 } else { BETWEEN_LOOKS });
    remains
}

/// Whether this thread can have a team of that size. OpenMP ends the process when it cannot start a thread.
pub(super) fn allows_team(threads: usize) -> bool {
    largest_team(|started| {
        if threads > started.get() && can_map((threads - 1).saturating_mul(stack_bytes()).saturating_add(HEADROOM)) {
            started.set(threads);
        }
        threads <= started.get()
    })
}

fn stack_bytes() -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: it writes only to `limit`, and leaves that as it is if it fails.
    unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut limit) };
    if limit.rlim_cur == libc::RLIM_INFINITY { USUAL_STACK } else { limit.rlim_cur as usize }
}
