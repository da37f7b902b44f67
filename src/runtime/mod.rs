//! What the host offers to both back ends: threads, locks that survive a fork, memory, SIMD and counters.

mod cores;
mod counting;
mod crowding;
mod fork;
mod headroom;
mod memory;
mod meter;
mod precision;
mod process;
pub(crate) mod shared;
pub(crate) mod simd;
mod team;
mod threads;
mod watch;

pub(crate) use cores::local_rank;
pub(crate) use counting::counting_sort;
pub(crate) use fork::{Cache, Guarded, Pool};
pub(crate) use memory::{
    Buffer, Bytes, host_memory_share, total_memory, try_collect, try_extend, try_filled, try_reserve,
    try_with_capacity, try_zeroed,
};
pub use meter::Stats;
pub(crate) use meter::{Meter, Stage};
pub use precision::Precision;
pub(crate) use team::Team;
pub use threads::{default_threads, set_default_threads};
pub(crate) use watch::{Stop, Watch};
