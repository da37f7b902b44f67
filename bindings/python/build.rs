//! Lets the library find, at run time, the libomp that the core's build chose on macOS.

fn main() {
    println!("cargo::rerun-if-env-changed=DEP_CITTERT_TEAM_RPATH");
    if let Ok(folder) = std::env::var("DEP_CITTERT_TEAM_RPATH") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
    }
}
