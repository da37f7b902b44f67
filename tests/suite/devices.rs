//! Runs a check once on each device, and says so when there is no GPU to run it on.

use std::io::Write;

use cittert::Device;

/// The first GPU. With none, the caller's test is reported as skipped, or fails under `CITTERT_REQUIRE_GPU=1`.
pub fn gpu() -> Option<Device> {
    let found = cittert::devices().get(1).copied();
    if found.is_none() {
        let required = std::env::var("CITTERT_REQUIRE_GPU").is_ok_and(|value| value == "1");
        assert!(!required, "CITTERT_REQUIRE_GPU is set, but:\n{}", cittert::describe());
        // The test harness hides what `eprintln!` prints.
        let line = format!("SKIPPED {}: no usable GPU\n", std::thread::current().name().unwrap_or("a test"));
        std::io::stderr().write_all(line.as_bytes()).unwrap();
    }
    found
}

/// Turns `fn name(device: Device)` into the tests `name::cpu` and `name::gpu`.
macro_rules! on_each_device {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn cpu() {
                super::$name(cittert::Device::Cpu);
            }

            #[test]
            fn gpu() {
                if let Some(gpu) = crate::devices::gpu() {
                    super::$name(gpu);
                }
            }
        }
    )+};
}
