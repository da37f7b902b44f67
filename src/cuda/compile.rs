//! Turns the CUDA sources into machine code with NVRTC, and keeps it on disk for the next process.

use std::ffi::{CStr, CString};
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use cudarc::nvrtc::{result, sys};

use super::arguments::{self, Array, ImageJob, Images, PassArguments, ProfileJob, Reduction};
use super::libraries::unusable;
use crate::error::Result;
use crate::numerics::{ChannelEntry, GAUSS, MOST_TERMS, NODES, SUMS, TERMS, Term, WIDEST};
use crate::runtime::simd::Real;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Hankel,
    Image,
    Reduce,
    Chi2,
    Sample,
    Backward,
}

/// One unit of compilation. A pass is compiled for the window widths that it meets, which keeps its registers few.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Program {
    pub source: Source,
    pub single: bool,
    /// One bit for each width.
    pub widths: u32,
    /// Whether a walker has so many terms that their sum needs compensating.
    pub compensated: bool,
}

impl Program {
    pub fn new<T: Real>(source: Source) -> Self {
        Self { source, single: T::IS_SINGLE, widths: 0, compensated: false }
    }

    /// Without grids a thread has registers for several rows, whose arithmetic then overlaps.
    pub fn rows_per_thread(self) -> usize {
        if self.widths == 0 && self.source != Source::Backward { 4 } else { 1 }
    }

    fn text(self) -> String {
        const TERMS_SOURCE: &str = include_str!("../../kernels/terms.cuh");
        let pass = ("Pass", size_of::<PassArguments>());
        let (sources, structs): (&[&str], &[(&str, usize)]) = match self.source {
            Source::Hankel => (&[include_str!("../../kernels/hankel.cu")], &[("Profile", size_of::<ProfileJob>())]),
            Source::Image => (
                &[include_str!("../../kernels/image.cu")],
                &[("Image", size_of::<ImageJob>()), ("Images", size_of::<Images>())],
            ),
            Source::Reduce => (&[include_str!("../../kernels/reduce.cu")], &[("Reduction", size_of::<Reduction>())]),
            Source::Chi2 | Source::Sample => (&[TERMS_SOURCE, include_str!("../../kernels/pass.cu")], &[pass]),
            Source::Backward => (&[TERMS_SOURCE, include_str!("../../kernels/backward.cu")], &[pass]),
        };

        let mut text = format!("typedef {} real;\n", if self.single { "float" } else { "double" });
        let counts = [
            ("WIDTHS", self.widths as usize),
            ("ROWS_PER_THREAD", self.rows_per_thread()),
            ("SAMPLING", usize::from(self.source == Source::Sample)),
            ("COMPENSATED", usize::from(self.compensated)),
            ("NODES", NODES),
            ("TERMS", TERMS),
            ("SUMS", SUMS),
            ("WIDEST", WIDEST),
            ("MOST_TERMS", MOST_TERMS),
        ];
        let counts =
            counts.into_iter().chain(arguments::LAUNCH_CONSTANTS).map(|(name, count)| (name, format!("{count}u")));
        for (name, value) in counts.chain([("GAUSS", format!("{GAUSS:?}").replace('[', "{").replace(']', "}"))]) {
            writeln!(text, "#define {name} {value}").expect("a string grows");
        }
        text.extend([include_str!("../../kernels/common.cuh")].iter().chain(sources).copied());
        let common =
            [("Array", size_of::<Array>()), ("Term", size_of::<Term>()), ("ChannelEntry", size_of::<ChannelEntry>())];
        for (name, size) in common.iter().chain(structs) {
            writeln!(text, "static_assert(sizeof({name}) == {size}, \"the host's struct differs\");")
                .expect("a string grows");
        }
        text
    }
}

/// The compiler's option for a device, and whether it gives machine code. For a device newer than NVRTC it gives
/// PTX, which the driver finishes.
fn target(architecture: i32) -> Result<(String, bool)> {
    let mut count = 0;
    // SAFETY: NVRTC is loaded, and the list has the length that it asked for.
    let known = unsafe {
        sys::nvrtcGetNumSupportedArchs(&mut count);
        let mut known = vec![0; count as usize];
        sys::nvrtcGetSupportedArchs(known.as_mut_ptr());
        known
    };
    match known.into_iter().filter(|&known| known <= architecture).max() {
        Some(known) if known == architecture => Ok((format!("--gpu-architecture=sm_{known}"), true)),
        Some(older) => Ok((format!("--gpu-architecture=compute_{older}"), false)),
        None => Err(unusable(format!(
            "this NVRTC is too new for a GPU of architecture sm_{architecture}; use the one from CUDA 12"
        ))),
    }
}

fn compile(text: &str, (target, is_machine_code): &(String, bool)) -> Result<Vec<u8>> {
    let failed = |error: result::NvrtcError| unusable(format!("NVRTC failed: {error:?}"));
    let text = CString::new(text).expect("the sources hold no null");
    let program = result::create_program(&text, Some(c"cittert.cu")).map_err(failed)?;
    // SAFETY: `program` is live until it is destroyed at the end, and the image has the size that NVRTC asked for.
    unsafe {
        let image =
            match result::compile_program(program, &[target, "--std=c++17", "--device-as-default-execution-space"]) {
                Err(error) => result::get_program_log(program).map_err(failed).and_then(|log| {
                    Err(unusable(format!(
                        "NVRTC failed with {error:?}: {}",
                        CStr::from_ptr(log.as_ptr()).to_string_lossy()
                    )))
                }),
                Ok(()) if *is_machine_code => {
                    let mut size = 0;
                    sys::nvrtcGetCUBINSize(program, &mut size);
                    let mut image = vec![0u8; size];
                    sys::nvrtcGetCUBIN(program, image.as_mut_ptr().cast()).result().map(|()| image).map_err(failed)
                }
                Ok(()) => result::get_ptx(program).map(|ptx| bytemuck::cast_slice(&ptx).to_vec()).map_err(failed),
            };
        result::destroy_program(program).map_err(failed)?;
        image
    }
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn cache_folder() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let caches = || variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    variable("CITTERT_CACHE_DIR").or_else(|| Some(caches()?.join("cittert")))
}

/// The image in `file`, or else the one that `make` gives, which is then stored. A cache that is damaged or
/// cannot be written only costs time.
fn read_or_store(file: &Path, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let stored = std::fs::read(file).unwrap_or_default();
    if let Some((checksum, image)) = stored.split_first_chunk()
        && u64::from_le_bytes(*checksum) == digest(image)
    {
        return Ok(image.to_vec());
    }
    let image = make()?;
    // Two processes may write at once, and a reader may catch them at it; the checksum covers that too.
    let _ = file.parent().map(std::fs::create_dir_all);
    let _ = std::fs::write(file, [&digest(image.as_slice()).to_le_bytes(), image.as_slice()].concat());
    Ok(image)
}

pub(super) fn cached(program: Program, architecture: i32) -> Result<Vec<u8>> {
    let (text, target, [mut major, mut minor]) = (program.text(), target(architecture)?, [0; 2]);
    // SAFETY: NVRTC is loaded, and the pointers are to live integers.
    unsafe { sys::nvrtcVersion(&mut major, &mut minor) };
    match cache_folder() {
        Some(folder) => {
            read_or_store(&folder.join(format!("{:016x}.kernel", digest((&text, &target, major, minor)))), || {
                compile(&text, &target)
            })
        }
        None => compile(&text, &target),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::super::libraries::{add_library_path, load_nvrtc};
    use super::*;

    #[test]
    fn nvrtc_compiles_every_kernel() {
        let folder = std::env::var_os("CITTERT_NVRTC_DIR").inspect(|folder| add_library_path(folder.into()));
        if let Err(error) = load_nvrtc(13) {
            assert!(folder.is_none(), "{error}");
            return std::io::stderr()
                .write_all(b"SKIPPED nvrtc_compiles_every_kernel: no NVRTC; set CITTERT_NVRTC_DIR\n")
                .unwrap();
        }
        let every_width = (2..=WIDEST).step_by(2).map(|width| 1 << width).sum();
        let tables = [Source::Hankel, Source::Image, Source::Reduce].map(|source| (source, 0));
        let passes =
            [Source::Chi2, Source::Sample, Source::Backward].map(|source| [(source, 0), (source, every_width)]);
        for &(source, widths) in tables.iter().chain(passes.as_flattened()) {
            for single in [false, true] {
                let image =
                    compile(&Program { source, single, widths, compensated: single }.text(), &target(90).unwrap());
                assert!(image.unwrap_or_else(|error| panic!("{source:?}: {error}")).starts_with(b"\x7fELF"));
            }
        }
    }

    #[test]
    fn the_cache_serves_an_image_and_replaces_a_damaged_one() {
        let folder = std::env::temp_dir().join(format!("cittert-cache-{}", std::process::id()));
        let file = folder.join("one.kernel");
        let get = |fresh: &[u8]| read_or_store(&file, || Ok(fresh.to_vec())).unwrap();
        assert_eq!([get(b"first"), get(b"second")], [b"first"; 2]);
        std::fs::write(&file, &std::fs::read(&file).unwrap()[..11]).unwrap();
        assert_eq!([get(b"third"), get(b"fourth")], [b"third"; 2]);
        std::fs::remove_dir_all(folder).unwrap();
    }
}
