//! Runs a check once on each device. The tests that need a GPU are ignored, unless run with `--include-ignored`.

use cittert::Device;

/// The first GPU.
pub fn gpu() -> Device {
    cittert::devices().get(1).copied().unwrap_or_else(|| panic!("this test needs a GPU:\n{}", cittert::describe()))
}

#[test]
fn a_run_that_requires_a_gpu_does_not_ignore_its_tests() {
    let is_required = std::env::var("CITTERT_REQUIRE_GPU").is_ok_and(|value| value == "1");
    let is_included = std::env::args().any(|argument| argument.ends_with("ignored"));
    assert!(is_included || !is_required, "CITTERT_REQUIRE_GPU is set, so pass --include-ignored");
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
            #[ignore = "needs a GPU"]
            fn gpu() {
                super::$name(crate::devices::gpu());
            }
        }
    )+};
}
