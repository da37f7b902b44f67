//! A GPU's memory running out. This fills the card, so it has a process to itself.

use cittert::{ARCSEC, Complex64, Component, Data, Device, DeviceBuffer, Error, ErrorKind, Options, Plan, Precision};

#[track_caller]
fn assert_from_the_driver(error: Error) {
    assert!(
        error.kind() == ErrorKind::OutOfMemory && error.to_string().contains("the GPU is out of memory"),
        "{error}"
    );
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_memory_running_out_is_an_error() {
    let data = Data::new(&[1e6], &[2e6]).vis(&[Complex64::ONE]).weights(&[1.0]);
    let plan = Plan::new(data, &Options::new().device(Device::Cuda(0))).unwrap();
    let disk = Component::disk(1.0, ARCSEC).into();
    let before = plan.chi2(&disk).unwrap();
    assert_from_the_driver(DeviceBuffer::new(0, 1 << 42, Precision::Double).unwrap_err());

    let mut hoard = Vec::new();
    for len in [1 << 30, 1 << 27, 1 << 24, 1 << 21] {
        hoard.extend(std::iter::from_fn(|| DeviceBuffer::new(0, len, Precision::Double).ok()));
    }
    let mut pixels = vec![0.0; 2048 * 2048];
    pixels[1024 * 2048 + 1024] = 3.0;
    let image = Component::image(&pixels, [2048, 2048], 1e-7).into();
    assert_from_the_driver(plan.chi2(&image).unwrap_err());

    drop(hoard);
    assert_eq!(plan.chi2(&disk).unwrap(), before);
    assert!((plan.chi2(&image).unwrap() - 4.0).abs() < 1e-4);
}
