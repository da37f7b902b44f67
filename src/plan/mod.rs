//! The public [`Plan`]. A call goes down through four folders, each of which imports only the later ones:
//! `calls` checks it, `compare` picks the terms of its χ², `lower` rewrites its sky, and `engine` computes it.

mod calls;
mod compare;
mod device;
mod engine;
mod lower;
mod options;

pub use calls::*;
pub use compare::{Compressed, Solved};
pub use device::{Device, add_cuda_library_path, describe, devices};
pub(crate) use engine::{Engine, PictureMethod, Request};
pub use options::Options;
