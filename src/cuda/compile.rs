//! Turns the CUDA sources into machine code with NVRTC, and keeps it on disk for the next process.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use super::arguments;
use super::libraries::toolkit;
use crate::error::Result;
use crate::numerics::{
    BESSEL_FAR, COEFFICIENTS, GAUSS, HAND_OVER, MOST_TAP_COEFFICIENTS, NARROWEST_IN_PIXEL, NODES, SUMS, WIDEST, Window,
    asymptotic_series, sum,
};
use crate::objective::Objective;
use crate::runtime::simd::Real;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kernels {
    Hankel,
    Cloud,
    Image,
    Reduce,
    Products,
    Cells,
    Whiten,
    Planes,
    Forward,
    Backward,
}

/// One unit of compilation. A pass is compiled for just what it meets, which keeps its registers few.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Program {
    pub kernels: Kernels,
    pub single: bool,
    /// See [`Objective::code`].
    pub objective: usize,
    /// One bit for each width of window.
    pub widths: u32,
    /// Whether a walker has so many terms that their sum needs compensating.
    pub compensated: bool,
    pub has_w: bool,
    pub calibrated: bool,
    pub shaped: bool,
    pub has_waves: bool,
    pub smeared: bool,
    /// Whether a comparison also writes the vectors of the normal equations.
    pub keeps_vectors: bool,
}

impl Program {
    pub fn new<T: Real>(kernels: Kernels) -> Self {
        Self {
            kernels,
            single: T::IS_SINGLE,
            objective: 0,
            widths: 0,
            compensated: false,
            has_w: false,
            calibrated: false,
            shaped: false,
            has_waves: false,
            smeared: false,
            keeps_vectors: false,
        }
    }

    /// Without grids, waves or smearing a thread has registers for several rows, whose arithmetic then overlaps.
    pub fn rows_per_thread(self) -> usize {
        if self.widths == 0 && !self.has_waves && !self.smeared && self.kernels != Kernels::Backward { 4 } else { 1 }
    }

    /// The derivatives that it gives for each term.
    pub fn sums(self) -> usize {
        if self.shaped { SUMS } else { sum::HEIGHT }
    }

    fn constants(self) -> impl Iterator<Item = (&'static str, String)> {
        let counts = [
            ("OBJECTIVE", self.objective),
            ("WIDTHS", self.widths as usize),
            ("ROWS_PER_THREAD", self.rows_per_thread()),
            ("COMPENSATED", usize::from(self.compensated)),
            ("HAS_W", usize::from(self.has_w)),
            ("CALIBRATED", usize::from(self.calibrated)),
            ("SHAPED", usize::from(self.shaped)),
            ("HAS_WAVES", usize::from(self.has_waves)),
            ("SMEARED", usize::from(self.smeared)),
            ("KEEPS_VECTORS", usize::from(self.keeps_vectors)),
            ("NODES", NODES),
            ("COEFFICIENTS", COEFFICIENTS),
            ("SUMS", self.sums()),
            ("WIDEST", WIDEST),
            ("WIDEST_INTERPOLATING", Window::WIDEST_INTERPOLATING),
            ("MOST_TAP_COEFFICIENTS", MOST_TAP_COEFFICIENTS),
        ];
        let counts = counts.into_iter().chain(arguments::LAUNCH_CONSTANTS).chain(Objective::NAMES.into_iter().zip(0..));
        let reals = [
            ("GAUSS", format!("{GAUSS:?}")),
            ("HAND_OVER", format!("{HAND_OVER:?}")),
            ("NARROWEST_IN_PIXEL", format!("{NARROWEST_IN_PIXEL:?}")),
            ("J0_SERIES", format!("{:?}", asymptotic_series(0))),
            ("BESSEL_FAR", format!("{BESSEL_FAR:?}")),
        ];
        let reals = reals.map(|(name, text)| (name, text.replace('[', "{").replace(']', "}")));
        counts.map(|(name, count)| (name, format!("{count}u"))).chain(reals)
    }

    fn text(self) -> String {
        const OF_PASSES: &str = concat!(
            include_str!("../../kernels/shaping.cuh"),
            include_str!("../../kernels/terms.cuh"),
            include_str!("../../kernels/smearing.cuh"),
            include_str!("../../kernels/waves.cuh"),
            include_str!("../../kernels/calibration.cuh"),
            include_str!("../../kernels/objective.cuh")
        );
        let own: &[&str] = match self.kernels {
            Kernels::Hankel => &[include_str!("../../kernels/hankel.cu")],
            Kernels::Cloud => &[include_str!("../../kernels/cloud.cu")],
            Kernels::Image => &[include_str!("../../kernels/image.cu")],
            Kernels::Reduce => &[include_str!("../../kernels/reduce.cu")],
            Kernels::Products => &[include_str!("../../kernels/products.cu")],
            Kernels::Cells => &[include_str!("../../kernels/cells.cu")],
            Kernels::Whiten => &[include_str!("../../kernels/whiten.cu")],
            Kernels::Planes => &[include_str!("../../kernels/planes.cu")],
            Kernels::Forward => &[OF_PASSES, include_str!("../../kernels/pass.cu")],
            Kernels::Backward => &[OF_PASSES, include_str!("../../kernels/backward.cu")],
        };
        let mut text = format!("typedef {} real;\n", if self.single { "float" } else { "double" });
        text.extend(self.constants().map(|(name, value)| format!("#define {name} {value}\n")));
        text += include_str!("../../kernels/types.cuh");
        text += &arguments::definitions();
        text += include_str!("../../kernels/common.cuh");
        text + &own.concat()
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
    use super::super::loader::add_library_path;
    use super::super::nvrtc::Nvrtc;
    use super::*;

    #[test]
    #[ignore = "needs NVRTC, on the library path or in CITTERT_NVRTC_DIR"]
    fn nvrtc_compiles_every_kernel() {
        std::env::var_os("CITTERT_NVRTC_DIR").inspect(|folder| add_library_path(folder.into()));
        let nvrtc = Nvrtc::load(13).or_else(|| Nvrtc::load(12)).expect("NVRTC is installed");
        let target = nvrtc.target(90).unwrap();
        let every_width = (2..=WIDEST).step_by(2).map(|width| 1 << width).sum();
        let tables = [
            Kernels::Hankel,
            Kernels::Cloud,
            Kernels::Image,
            Kernels::Reduce,
            Kernels::Products,
            Kernels::Cells,
            Kernels::Planes,
        ]
        .map(|kernels| (kernels, 0, 0));
        let passes = [Kernels::Forward, Kernels::Backward].into_iter().flat_map(|kernels| {
            (0..Objective::NAMES.len()).map(move |objective| (kernels, objective, 0)).chain([(kernels, 0, every_width)])
        });
        for (kernels, objective, widths) in tables.into_iter().chain(passes) {
            for single in [false, true] {
                // Every option is on in one precision, and off in the other.
                let program = Program {
                    kernels,
                    single,
                    objective,
                    widths,
                    compensated: single,
                    has_w: single,
                    calibrated: single,
                    shaped: single != (objective == 4),
                    has_waves: single != (objective == 4),
                    smeared: single != (objective == 1),
                    keeps_vectors: single,
                };
                let image = nvrtc.compile(&program.text(), &target);
                assert!(image.unwrap_or_else(|error| panic!("{program:?}: {error}")).starts_with(b"\x7fELF"));
            }
        }
        assert!(nvrtc.compile(&Program::new::<f64>(Kernels::Whiten).text(), &target).unwrap().starts_with(b"\x7fELF"));
        let for_a_future_gpu =
            nvrtc.compile(&Program::new::<f64>(Kernels::Reduce).text(), &nvrtc.target(999).unwrap()).unwrap();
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
