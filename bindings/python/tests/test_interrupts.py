"""Ctrl-C during one heavy model or a long batch."""

import os
import signal
import threading

import numpy as np
import pytest
import workloads
from isolation import run_alone

import cittert as ct
from cittert import arcsec


def assert_stopped(call):
    """`call` would take minutes. The alarm ends the process if Ctrl-C has to wait for that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.alarm(10)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        call()
    signal.alarm(0)


def stop_heavy_models(device):
    data = workloads.data(1_000_000)
    plan = ct.Plan(data.u, data.v, data.re + 1j * data.im, data.w, device=device)
    light = ct.Disk(1.0, arcsec)
    before = plan.gradient(light)[0]
    east, north = np.random.default_rng(0).uniform(-0.01, 0.01, (2, 100_000))
    wide = ct.Profile([0, 300 * arcsec], np.linspace([1e6, 0], [2e6, 0], 1000))
    for heavy in ct.Points(east, north, east), wide:
        assert_stopped(lambda: plan.gradient(heavy))  # noqa: B023
        assert plan.gradient(light)[0] == before
    # The thread that ends a call runs only because the GIL is released.
    assert_stopped(lambda: plan.chi2(ct.Sum([ct.Disk(1.0, np.linspace(0, arcsec, 200_000))] * 8)))
    assert plan.gradient(light)[0] == before


def test_ctrl_c_stops_one_heavy_model_or_a_long_batch(device):
    run_alone(stop_heavy_models, device)


def stop_calls_that_need_no_plan():
    assert_stopped(lambda: ct.Disk(1.0, np.linspace(4000, 4001, 10) * 1e-9).to_image(8000, 1e-9))
    assert ct.Disk(1.0, 5e-9).to_image(100, 1e-9).pixels.sum() == pytest.approx(1)


def test_ctrl_c_stops_a_first_call_that_needs_no_plan():
    run_alone(stop_calls_that_need_no_plan)
