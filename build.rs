//! Compiles the thread shim, with OpenMP where the C compiler has it.

use std::env;

const SHIM: &str = "kernels/team.c";

fn main() {
    println!("cargo::rerun-if-changed={SHIM}");
    println!("cargo::rustc-check-cfg=cfg(openmp)");
    let mut threaded = cc::Build::new();
    for flag in env::var("DEP_OPENMP_FLAG").unwrap_or_default().split_whitespace() {
        threaded.flag(flag);
    }
    threaded.includes(
        env::split_paths(&env::var_os("DEP_OPENMP_INCLUDE").unwrap_or_default()).filter(|path| path.is_dir()),
    );
    let runtime = env::var_os("DEP_OPENMP_CARGO_LINK_INSTRUCTIONS").unwrap_or_default();
    if !runtime.is_empty() && threaded.file(SHIM).try_compile("cittert_team").is_ok() {
        println!("cargo::rustc-cfg=openmp");
        // The runtime must follow the shim on the linker's command line.
        env::split_paths(&runtime).for_each(|instruction| println!("cargo:{}", instruction.display()));
    } else {
        println!("cargo::warning=the C compiler has no OpenMP, so cittert will run on one thread");
        cc::Build::new().file(SHIM).compile("cittert_team");
    }
}
