//! Compiles the thread shim, with OpenMP where the C compiler has it.

use std::env;
use std::path::{Path, PathBuf};

const SHIM: &str = "kernels/team.c";
const PROBE: &str = "kernels/openmp_probe.c";

/// An OpenMP runtime: where its header may be, and what to tell cargo so that it is linked.
struct Runtime {
    includes: Vec<PathBuf>,
    instructions: Vec<String>,
}

fn paths_in(variable: &str) -> Vec<PathBuf> {
    env::split_paths(&env::var_os(variable).unwrap_or_default()).filter(|path| !path.as_os_str().is_empty()).collect()
}

/// The compiler's own runtime, or for Apple's clang Homebrew's, as openmp-sys found it.
fn compilers_runtime() -> Option<Runtime> {
    let instructions: Vec<_> =
        paths_in("DEP_OPENMP_CARGO_LINK_INSTRUCTIONS").iter().map(|text| text.display().to_string()).collect();
    (!instructions.is_empty()).then(|| Runtime { includes: paths_in("DEP_OPENMP_INCLUDE"), instructions })
}

/// The libomp that clang would link. Debian keeps it out of the folders that openmp-sys searches, which then offers
/// GCC's runtime, where clang's code finds none of its functions.
fn clangs_runtime() -> Option<Runtime> {
    let compiler = cc::Build::new().try_get_compiler().ok().filter(cc::Tool::is_like_clang)?;
    let commands = compiler.to_command().args(["-fopenmp", "-###", PROBE]).output().ok()?.stderr;
    let commands = String::from_utf8_lossy(&commands);
    let mut folders = commands.split('"').filter_map(|argument| argument.strip_prefix("-L"));
    let folder = folders.find(|folder| Path::new(folder).join("libomp.so").exists())?;
    let instructions = vec![format!("rustc-link-search=native={folder}"), "rustc-link-lib=omp".into()];
    Some(Runtime { includes: Vec::new(), instructions })
}

/// The libomp of macOS under the prefix that `variable` names.
fn libomp_under(variable: &str) -> Option<Runtime> {
    if env::var("CARGO_CFG_TARGET_OS").ok()? != "macos" {
        return None;
    }
    println!("cargo::rerun-if-env-changed={variable}");
    let prefix = PathBuf::from(env::var_os(variable)?);
    let folder = prefix.join("lib").display().to_string();
    // conda's libomp is loaded through an rpath, which the bindings must add for themselves.
    let instructions = vec![
        format!("rustc-link-search=native={folder}"),
        "rustc-link-lib=omp".into(),
        format!("rustc-link-arg=-Wl,-rpath,{folder}"),
        format!("rpath={folder}"),
    ];
    prefix.join("lib/libomp.dylib").exists().then(|| Runtime { includes: vec![prefix.join("include")], instructions })
}

/// False if the compiler cannot use `runtime`.
fn compile_with(runtime: Runtime) -> bool {
    let mut threaded = cc::Build::new();
    threaded.flags(env::var("DEP_OPENMP_FLAG").unwrap_or_default().split_whitespace());
    threaded.includes(runtime.includes.iter().filter(|path| path.is_dir()));
    // Only the probe may fail quietly: an error in the shim stops the build with the compiler's own words.
    if threaded.clone().file(PROBE).try_expand().is_err() {
        return false;
    }
    threaded.file(SHIM).compile("cittert_team");
    println!("cargo::rustc-cfg=openmp");
    // The runtime must follow the shim on the linker's command line.
    runtime.instructions.iter().for_each(|instruction| println!("cargo:{instruction}"));
    true
}

fn main() {
    println!("cargo::rerun-if-changed={SHIM}");
    println!("cargo::rerun-if-changed={PROBE}");
    println!("cargo::rerun-if-env-changed=CITTERT_REQUIRE_OPENMP");
    println!("cargo::rustc-check-cfg=cfg(openmp)");
    let runtime = libomp_under("CITTERT_LIBOMP_PREFIX")
        .or_else(clangs_runtime)
        .or_else(compilers_runtime)
        .or_else(|| libomp_under("CONDA_PREFIX"));
    if !runtime.is_some_and(compile_with) {
        if env::var("CITTERT_REQUIRE_OPENMP").is_ok_and(|value| value == "1") {
            println!("cargo::error=CITTERT_REQUIRE_OPENMP is set, and the C compiler has no OpenMP");
            return;
        }
        cc::Build::new().file(SHIM).compile("cittert_team");
        println!("cargo::warning=the C compiler has no OpenMP, so cittert will run on one thread");
    }
}
