//! Compiles the thread shim, with OpenMP where the C compiler has it.

use std::env;

const SHIM: &str = "kernels/team.c";
const PROBE: &str = "kernels/openmp_probe.c";

fn main() {
    println!("cargo::rerun-if-changed={SHIM}");
    println!("cargo::rerun-if-changed={PROBE}");
    println!("cargo::rustc-check-cfg=cfg(openmp)");
    let mut threaded = cc::Build::new();
    for flag in env::var("DEP_OPENMP_FLAG").unwrap_or_default().split_whitespace() {
        threaded.flag(flag);
    }
    threaded.includes(
        env::split_paths(&env::var_os("DEP_OPENMP_INCLUDE").unwrap_or_default()).filter(|path| path.is_dir()),
    );
    let runtime = env::var_os("DEP_OPENMP_CARGO_LINK_INSTRUCTIONS").unwrap_or_default();
    // Only the probe may fail quietly: an error in the shim stops the build with the compiler's own words.
    if !runtime.is_empty() && threaded.clone().file(PROBE).try_expand().is_ok() {
        threaded.file(SHIM).compile("cittert_team");
        println!("cargo::rustc-cfg=openmp");
        // The runtime must follow the shim on the linker's command line.
        env::split_paths(&runtime).for_each(|instruction| println!("cargo:{}", instruction.display()));
    } else {
        cc::Build::new().file(SHIM).compile("cittert_team");
        println!("cargo::warning=the C compiler has no OpenMP, so cittert will run on one thread");
    }
}
