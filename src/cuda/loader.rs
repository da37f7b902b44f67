//! Where NVIDIA's libraries are looked for.
//!
//! cudarc opens whichever copy is first on the library path, so an old toolkit there would hide the one that pip
//! installed. NVRTC and cuFFT are therefore called through the copies that are opened here.

use std::path::PathBuf;

use libloading::Library;

use crate::error::{Error, ErrorKind};
use crate::runtime::Guarded;

static FOLDERS: Guarded<Vec<PathBuf>> = Guarded::new(Vec::new());

pub(super) fn unusable(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Device, message)
}

pub(crate) fn add_library_path(folder: PathBuf) {
    FOLDERS.with(|folders| {
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    });
}

/// Opens a library for good, so that a later search by its bare name finds this copy.
pub(super) fn open(file: &str) -> Option<&'static Library> {
    let toolkits = std::env::var_os("CUDA_HOME").map(PathBuf::from).into_iter().chain(["/usr/local/cuda".into()]);
    let folders = FOLDERS.with(|folders| folders.clone()).into_iter().chain([PathBuf::new()]);
    folders.chain(toolkits.map(|toolkit| toolkit.join("lib64"))).find_map(|folder| {
        // SAFETY: NVIDIA's libraries have no initialisers with preconditions.
        unsafe { Library::new(folder.join(file)) }.ok().map(|library| &*Box::leak(Box::new(library)))
    })
}
