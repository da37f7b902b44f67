//! Turns the CUDA sources into machine code with NVRTC, and keeps it on disk for the next process.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use super::arguments::{self, Array, ImageJob, Images, PassArguments, ProfileJob, Reduction};
use super::libraries::toolkit;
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
    let nvrtc = toolkit()?.nvrtc;
    let (text, target) = (program.text(), nvrtc.target(architecture)?);
    let name = format!("{:016x}.kernel", digest((&text, &target, nvrtc.version()?)));
    let compile = || nvrtc.compile(&text, &target);
    cache_folder().map_or_else(compile, |folder| read_or_store(&folder.join(name), compile))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::super::loader::add_library_path;
    use super::super::nvrtc::Nvrtc;
    use super::*;

    #[test]
    fn nvrtc_compiles_every_kernel() {
        let folder = std::env::var_os("CITTERT_NVRTC_DIR").inspect(|folder| add_library_path(folder.into()));
        let Some(nvrtc) = Nvrtc::load(13).or_else(|| Nvrtc::load(12)) else {
            assert!(folder.is_none(), "CITTERT_NVRTC_DIR holds no NVRTC");
            return std::io::stderr()
                .write_all(b"SKIPPED nvrtc_compiles_every_kernel: no NVRTC; set CITTERT_NVRTC_DIR\n")
                .unwrap();
        };
        let target = nvrtc.target(90).unwrap();
        let every_width = (2..=WIDEST).step_by(2).map(|width| 1 << width).sum();
        let tables = [Source::Hankel, Source::Image, Source::Reduce].map(|source| (source, 0));
        let passes =
            [Source::Chi2, Source::Sample, Source::Backward].map(|source| [(source, 0), (source, every_width)]);
        for &(source, widths) in tables.iter().chain(passes.as_flattened()) {
            for single in [false, true] {
                let image = nvrtc.compile(&Program { source, single, widths, compensated: single }.text(), &target);
                assert!(image.unwrap_or_else(|error| panic!("{source:?}: {error}")).starts_with(b"\x7fELF"));
            }
        }
        let for_a_future_gpu =
            nvrtc.compile(&Program::new::<f64>(Source::Reduce).text(), &nvrtc.target(999).unwrap()).unwrap();
        assert!(String::from_utf8(for_a_future_gpu).unwrap().contains(".entry reduce"));
        assert!(nvrtc.compile("no_such_type x;", &target).unwrap_err().to_string().contains("no_such_type"));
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
