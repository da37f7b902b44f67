"""Memory stays flat, and running out of it is an exception."""

import resource
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from isolation import run_alone, run_forked
from skies import IMAGE, PIXEL, PROFILE, make_plan

import cittert as ct
from cittert import arcsec

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

BLOB = ct.Gaussian(1.0, 0.3 * arcsec)


def process_bytes():
    """The address space, and the resident memory."""
    return [int(pages) * resource.getpagesize() for pages in Path("/proc/self/statm").read_text().split()[:2]]


def stays_flat(device):
    plan = make_plan(device=device, threads=1)

    def used_on_gpu():
        if device == "cpu":
            return 0
        import cupy

        free, total = cupy.cuda.runtime.memGetInfo()
        return total - free

    def work(calls, plans):
        for call in range(calls):
            plan.chi2(ct.Profile(PROFILE.radius * (1 + call % 100 / 200), PROFILE.intensity, inc=[call / calls]))
        for _ in range(plans):
            fresh = make_plan(device=device, threads=1)
            fresh.gradient(IMAGE)
            fresh.sample(PROFILE)
            with pytest.raises(ValueError, match="pa is NaN"):
                fresh.chi2(replace(IMAGE, pa=np.nan))
        return used_on_gpu(), process_bytes()[1]

    on_gpu, host = work(2_000, 50)
    later_on_gpu, later_host = work(100_000, 1_000)
    assert later_host - host < 3e6
    assert later_on_gpu - on_gpu < 3e6


def test_memory_is_flat_over_many_calls_and_plans(device):
    if device != "cpu":
        pytest.importorskip("cupy")
    run_alone(stays_flat, device)


def oversized_requests():
    plan = make_plan(threads=1)
    before = plan.chi2(IMAGE)
    # Untouched zeros take address space but no memory.
    image, walkers = ct.Image(np.zeros((16384, 16384), np.float32), PIXEL), ct.Point(np.zeros(30_000_000))
    baselines = np.zeros(100_000_000)
    resource.setrlimit(resource.RLIMIT_AS, (process_bytes()[0] + 200_000_000,) * 2)
    for request in (
        lambda: plan.chi2(image),
        lambda: plan.gradient(image),
        lambda: plan.sample(walkers),
        lambda: plan.chi2(walkers),
        lambda: plan.dirty_image(30_000, PIXEL),
        lambda: PROFILE.to_image(30_000, PIXEL),
        lambda: ct.pixel_coordinates(30_000, PIXEL),
        lambda: ct.Plan(baselines, baselines),
    ):
        with pytest.raises(MemoryError):
            request()
        assert plan.chi2(IMAGE) == before


def test_oversized_requests_are_refused_under_a_cap():
    run_alone(oversized_requests)


def observation(times):
    first, second = np.triu_indices(10, 1)
    time, frequency = 10.0 * np.arange(times)[:, None, None], 230e9 + 1e6 * np.arange(8)
    places = np.random.default_rng(0).normal(0, 4e4, 20).view(complex)
    uv = (places[first] - places[second])[:, None] * np.exp(2j * np.pi * time / 86400) * frequency / 230e9
    labels = {"time": time, "antenna1": first[:, None], "antenna2": second[:, None], "channel": np.arange(8)}
    return ct.Visibilities(uv.real, uv.imag, 0 * uv, 1e4, frequency, w=uv.real, **labels).simulate(BLOB, seed=1)


def assert_refused(requests, spare, small_request):
    """With only `spare` bytes more, each raises MemoryError, and what is small gives what it gave before."""
    before, (_, most) = small_request(), resource.getrlimit(resource.RLIMIT_AS)
    for name, request in requests.items():
        resource.setrlimit(resource.RLIMIT_AS, (process_bytes()[0] + spare, most))
        print(name, file=sys.stderr)
        with pytest.raises(MemoryError):
            request()
        resource.setrlimit(resource.RLIMIT_AS, (most, most))
        assert small_request() == before


def oversized_models():
    data = observation(5)
    beams = {"beam": [ct.AiryBeam(12.0), ct.AiryBeam(12.0, arcsec)], "pointing": data.antenna1 % 2}
    plain, smoothed = data.plan(), data.plan(spectral_response=ct.Hanning())
    mosaic = data.plan(**beams, exact_beam=True, w=True)
    calibrated = data.plan(dataset=np.where(data.antenna1, 65_535, 0))
    image = ct.Image(np.zeros((8192, 8192), np.float32), 1e-8)
    cube = ct.Cube(np.zeros((8, 4096, 4096), np.float32), 1e-8, np.unique(data.frequency))
    walkers, cotangent = np.zeros(3_000_000), np.ones(len(data), complex)
    requests = {
        "exact beam": lambda: mosaic.gradient(ct.Disk(1.0, 300 * arcsec)),
        "mosaic": lambda: mosaic.dirty_image(8192, 1e-8),
        "smoothed cube": lambda: smoothed.gradient(cube),
        "smoothed basis": lambda: smoothed.normal_equations(ct.Point(walkers[:10_000])),
        "basis": lambda: plain.normal_equations(ct.Point(walkers[:10_000])),
        "pull_back": lambda: plain.pull_back(image, cotangent),
        "calibrations": lambda: calibrated.gradient(ct.Point(walkers[:500]), ct.Calibration(gain=1.1)),
        "galaxies": lambda: plain.gradient(ct.Sersic(walkers, arcsec, 2.0)),
        "thick profile": lambda: plain.chi2(ct.Profile([0, 3000 * arcsec], [1, 0], inc=1, mode=2, aspect=0.5)),
        "blurred": lambda: plain.gradient(image.blur(arcsec)),
        "scaled": lambda: 2 * image,
        "stacked": lambda: ct.stack([image, replace(image, pixels=image.pixels[::-1])]),
        "drawn": lambda: (BLOB + BLOB).to_image(8192, 1e-8, dra=arcsec),
    }
    assert_refused(requests, 20_000_000, lambda: [plan.chi2(BLOB) for plan in (plain, smoothed, mosaic, calibrated)])


def oversized_observations():
    def requests(data):
        def blob(flux):
            return ct.Gaussian(flux, BLOB.sigma)

        return {
            "smoothed": lambda: data.plan(spectral_response=ct.Hanning()).chi2(BLOB),
            "compressed": lambda: data.plan(field_radius=3 * arcsec, w=True).chi2(BLOB),
            "pieces": lambda: ct.Plan.from_pieces([data], field_radius=3 * arcsec).chi2(BLOB),
            "fit": lambda: ct.fit(blob, data, {"flux": 0.9}).chi2,
            "fit_profile": lambda: ct.fit_profile(data, 2 * arcsec, inc=0, pa=0, dra=0, ddec=0).chi2,
            "image": lambda: data.image().pixels.max(),
            "closures": lambda: data.closures().chi2(BLOB),
            "average": lambda: data.average(time=60, channels=2).vis.sum(),
        }

    small, large = requests(observation(3)), observation(3000)
    for name, request in requests(large).items():
        assert_refused({name: request}, 10_000_000, small[name])

    # The rows fit, but a group for each does not.
    frequency = 230e9 + np.arange(len(large))
    assert_refused({"groups": lambda: ct.Plan(large.u, large.v, frequency=frequency)}, 40_000_000, small["smoothed"])


@pytest.mark.parametrize("requests", [oversized_models, oversized_observations])
def test_every_feature_is_refused_under_a_cap(requests):
    # With a fixed threshold, what is freed goes back to the system, and so cannot serve a later request.
    run_alone(requests, OMP_NUM_THREADS="1", MALLOC_MMAP_THRESHOLD_="131072")


def caps_that_are_nearly_enough(threads):
    data, radius = observation(300), np.linspace(0, 1, 50) * arcsec
    disc = ct.RotatingDisk(radius, 1e10, 2000.0, 1500.0, rest_frequency=230.004e9, inc=0.5)
    beams = {"beam": [ct.AiryBeam(12.0), ct.AiryBeam(12.0, arcsec)], "pointing": data.antenna1 % 2}
    gains, smoothed = {"gains": ct.Gains(0.3, 0.1, interval=0)}, {"spectral_response": ct.Hanning()}
    wide = ct.Sersic(1.0, arcsec, 4.0) + ct.Image(np.ones((512, 512)), 1e-7)
    requests = {
        "gains": (gains, lambda plan: (plan.gradient(BLOB, marginal=True), plan.solve_gains(BLOB))),
        "gains' equations": (gains, lambda plan: plan.normal_equations(BLOB * np.arange(5.0), BLOB)),
        "disc": (smoothed, lambda plan: plan.chi2(disc)),
        "compressed disc": (smoothed | {"field_radius": 2 * arcsec}, lambda plan: plan.chi2(disc)),
        "telescope": (beams | {"smearing": ct.Smearing(1e8)}, lambda plan: plan.gradient(wide)),
        "compressed": ({"field_radius": 3 * arcsec}, lambda plan: plan.chi2(BLOB)),
    }

    def capped(spare, options, call):
        try:
            resource.setrlimit(resource.RLIMIT_AS, (process_bytes()[0] + spare,) * 2)
            call(data.plan(threads=threads, **options))
        except MemoryError:
            return 3

    for name, request in requests.items():
        spare, statuses = 200_000, []
        while statuses[-3:] != [0] * 3:
            spare += max(500_000, spare // 10)
            statuses.append(run_forked(partial(capped, spare, *request)))
            assert statuses[-1] in (0, 3) and spare < 2e9, (name, spare, statuses)
        assert 3 in statuses, name


@pytest.mark.parametrize("threads", [1, 2])
def test_no_cap_ends_the_process(threads):
    run_alone(caps_that_are_nearly_enough, threads, OPENBLAS_NUM_THREADS="1", MALLOC_MMAP_THRESHOLD_="131072")


def test_running_out_of_gpu_memory_leaves_the_plan_working(gpu):
    baselines = np.linspace(0, 1e5, 1_000_000)
    plan = ct.Plan(baselines, baselines, device=gpu)
    with pytest.raises(MemoryError):
        plan.sample(ct.Point(np.ones(100_000)), on_device=True)
    np.testing.assert_allclose(plan.sample(ct.Point(2.0)), 2, rtol=1e-6)
