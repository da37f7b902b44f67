"""Memory stays flat, and running out of it is an exception."""

import resource
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from isolation import run_alone
from skies import IMAGE, PIXEL, PROFILE, make_plan

import cittert as ct

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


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


def test_a_model_past_the_memory_limit_names_it(device):
    plan = make_plan(device=device, memory_limit=2e6)
    with pytest.raises(MemoryError, match="memory_limit"):
        plan.chi2(ct.Image(np.zeros((2048, 2048)), PIXEL))
    assert plan.chi2(IMAGE) == pytest.approx(make_plan().chi2(IMAGE), rel=1e-5)


def test_running_out_of_gpu_memory_leaves_the_plan_working(gpu):
    baselines = np.linspace(0, 1e5, 1_000_000)
    plan = ct.Plan(baselines, baselines, device=gpu)
    with pytest.raises(MemoryError):
        plan.sample(ct.Point(np.ones(100_000)), on_device=True)
    np.testing.assert_allclose(plan.sample(ct.Point(2.0)), 2, rtol=1e-6)


def fill_the_gpu(gpu):
    import cupy

    plan, image = make_plan(device=gpu), ct.Image(np.ones((8192, 8192)), PIXEL)
    before = plan.chi2(IMAGE)
    hog = cupy.cuda.runtime.malloc(cupy.cuda.runtime.memGetInfo()[0] - 200_000_000)
    with pytest.raises(MemoryError):
        plan.chi2(image)
    cupy.cuda.runtime.free(hog)
    assert plan.chi2(IMAGE) == before
    assert plan.chi2(image) > 0


def test_a_full_gpu_refuses_a_large_image_until_there_is_room(gpu):
    pytest.importorskip("cupy")
    run_alone(fill_the_gpu, gpu)
