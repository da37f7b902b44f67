//! What only a GPU can show: agreement with the CPU, and arrays that stay on the device.

use cittert::Field::*;
use cittert::{ARCSEC, Component, Derivative, Device, DeviceBuffer, ErrorKind, Options, Precision, Values};
use fastrand::Rng;

use crate::batches::assert_batch;
use crate::devices::gpu;
use crate::reference::Part;
use crate::samples::*;

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_agrees_with_the_cpu_to_rounding() {
    let gpu = gpu();
    let mut rng = Rng::with_seed(1);
    let large =
        Part::image(uniform(&mut rng, 700 * 1030, 0.0, 1e-5), [700, 1030], 0.2 / LONGEST).placed(1.0, ARCSEC, 0.0);
    let fine =
        Part::profile(spaced(3000, 0.0, 1.5 * ARCSEC), |r| 1e10 * (1.0 + (r / ARCSEC * 30.0).sin())).with(Inc, 0.6);
    let observation = Observation::new(300_000, 1).in_bands();
    for accuracy in KEY_ACCURACIES {
        let [on_gpu, on_cpu] = [gpu, Device::Cpu].map(|device| observation.plan(options(device, accuracy)));
        for parts in [vec![large.clone()], vec![fine.clone().placed(1.0, 0.1 * ARCSEC, 0.0)], one_of_each(&mut rng)] {
            assert_batch(&on_gpu, &on_cpu, &[parts]);
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn device_arrays_are_read_and_written_in_place() {
    let gpu = gpu();
    let observation = Observation::new(20_000, 2);
    // Eighths are exact in single precision too.
    let eighths = |len: usize| (0..len).map(|index| (index * 7 % 11) as f64 / 8.0).collect::<Vec<_>>();
    let (pixels, intensity, radius) = (eighths(2 * 100 * 90), eighths(2 * 5000), spaced(5000, 0.0, ARCSEC));
    for (devices, precision) in
        [(vec![gpu], Precision::Double), (vec![gpu; 2], Precision::Single), (vec![Device::Cpu], Precision::Double)]
    {
        let plan = observation.plan(Options::new().devices(devices.clone()));
        let [on_device, also_on_device] =
            [&pixels, &intensity].map(|values| DeviceBuffer::from_host(0, values, precision).unwrap());
        let sky = |pixels, intensity| {
            Component::image(Values::batched(pixels, 2), [100, 90], 0.2 / LONGEST)
                + Component::profile(&radius, Values::batched(intensity, 2))
        };
        let resident = sky(Values::from(on_device.array()), Values::from(also_on_device.array()));
        let host = sky((&pixels).into(), (&intensity).into());
        let [samples, by_pixels, by_intensity, by_pa] =
            [4 * 20_000, pixels.len(), intensity.len(), 2].map(|len| DeviceBuffer::new(0, len, precision).unwrap());

        let before = plan.stats();
        plan.sample_into(&resident, samples.array()).unwrap();
        let requests = [(0, Pixels, &by_pixels), (1, Intensity, &by_intensity), (0, Pa, &by_pa)];
        let mut derivatives = requests.map(|(component, field, out)| Derivative::new(component, field, out.array()));
        let chi2 = plan.gradient_into(&resident, &mut derivatives).unwrap();
        let after = plan.stats();
        assert!(after.bytes_from_device - before.bytes_from_device < 2000, "{after:?}");
        // The radii alone travel: once for each call and device.
        assert!(after.bytes_to_device - before.bytes_to_device < 2 * 60_000 * devices.len() as u64, "{after:?}");

        let expected = plan.gradient(&host).unwrap();
        assert_eq!(chi2, expected.chi2());
        assert_close(&samples.to_host().unwrap(), &plan.sample(&host).unwrap(), rounding(precision));
        for (component, field, out) in requests {
            assert_close(&out.to_host().unwrap(), expected.get(component, field).unwrap(), 100.0 * rounding(precision));
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_nan_on_the_device_is_named() {
    let gpu = gpu();
    let plan = Observation::new(10, 3).plan(Options::new().device(gpu));
    let pixels = DeviceBuffer::from_host(0, &[1.0, 1.0, f64::NAN, 1.0], Precision::Double).unwrap();
    let error = plan.chi2(&Component::image(pixels.array(), [2, 2], 1e-7).into()).unwrap_err();
    assert_eq!(error.to_string(), "pixels[1, 0] is NaN");
}

#[test]
#[ignore = "needs a GPU"]
fn a_buffer_cannot_be_both_the_model_and_a_result() {
    let plan = Observation::new(2, 4).plan(Options::new().device(gpu()));
    let values = [1.0, 2.0, 3.0, 4.0];
    let [pixels, other] = [(); 2].map(|()| DeviceBuffer::from_host(0, &values, Precision::Double).unwrap());
    let image = Component::image(pixels.array(), [2, 2], 1e-7);
    let twice = image.clone() + image.clone();
    let refusals = [
        plan.gradient_into(&twice, &mut [Derivative::new(0, Pixels, pixels.array())]).map(drop),
        plan.gradient_into(&twice, &mut [0, 1].map(|component| Derivative::new(component, Pixels, other.array())))
            .map(drop),
        plan.sample_into(&image.into(), pixels.array()),
    ];
    for error in refusals.map(Result::unwrap_err) {
        assert!(error.kind() == ErrorKind::InvalidInput && error.to_string().contains("overlap"), "{error}");
    }
    assert_eq!(pixels.to_host().unwrap(), values);
}
