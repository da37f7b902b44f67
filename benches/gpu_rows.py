"""The rows of the GPU benchmark. Targets are milliseconds on an H200, and 1.3 times those on an H100."""

import importlib
import os
from functools import partial

import cases
import cliff_rows
import common_rows
import compression_rows
import cpu_peers
import fit_rows
import gpu_peers as peers
import instrument_rows
import line_rows
import memory
import numpy as np
import observation_rows
import sampler
import shape_rows
from results import Figure, Result
from timing import Contender, race

import cittert as ct


def timed(settings, contenders, **targets):
    allowance = 1.3 if "H100" in peers.card() else 1
    timings = race(settings, contenders)
    targets = {name: allowance * ms for name, ms in targets.items()}
    return Result(timings, [Figure("time", timings[0].ms, " ms", **targets)])


def profile(settings, make_case, **targets):
    case = make_case(settings)
    baseline = peers.baseline(case, settings.side(4096))
    return timed(settings, [case.ours(settings), baseline, peers.reading_floor(case)], **targets)


def image(settings, side, resident, **targets):
    case = cases.image(settings, side)
    floors = [peers.fft_floor(settings.side({1024: 2048, 4096: 5120}[side]))]
    if resident:
        case = peers.on_gpu(case)
    else:
        floors += peers.copy_floors(case)
    return timed(settings, [case.ours(settings), peers.baseline(case, case.side), *floors], **targets)


def drop_in(settings, side):
    return timed(settings, [common_rows.drop_in(settings, side)[1]])


def cube(settings):
    case = cases.Cube(settings)
    resident = peers.on_gpu(case).ours(settings, "cittert, pixels on the GPU")
    return timed(settings, [case.ours(settings), resident, *peers.copy_floors(case)])


def scattered(settings):
    return timed(settings, [cases.Scattered(settings).ours(settings)], first=1)


def wide_profile(settings):
    return timed(settings, [cases.WideProfile(settings).ours(settings)], first=1)


def compressed(settings, make_case, **targets):
    case = make_case(settings)
    on_rows = case.ours(settings, "cittert on the rows")
    return timed(settings, [compression_rows.compressed(settings, case), on_rows], **targets)


def under_jit(settings):
    # Left to itself, JAX takes most of the GPU's memory.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if (jax := cpu_peers.installed("jax")) is None:
        return Result(skipped="JAX is not installed")
    jax.config.update("jax_enable_x64", True)
    chi2, case = importlib.import_module("cittert.jax").chi2, cases.image(settings, 1024).converted(jax.numpy.asarray)
    plan, places = case.plan(settings), [jax.numpy.asarray(cases.geometry(step)[1:]) for step in range(7)]

    @jax.jit
    @jax.value_and_grad
    def misfit(pixels, place):
        return chi2(plan, ct.Image(pixels, case.pixel_size, pa=place[0], dra=place[1], ddec=place[2]))

    expected = plan.gradient(case.model(0))[1].pixels
    np.testing.assert_allclose(misfit(case.values(0), places[0])[1], expected, atol=1e-9 * np.abs(expected).max())
    calls = {
        "value_and_grad under jit": lambda step: jax.block_until_ready(misfit(case.values(step), places[step % 7])),
        "plan.gradient": lambda step: plan.gradient(case.model(step)),
    }
    return timed(settings, [Contender(name, "ours", call, plan=plan) for name, call in calls.items()], first=1)


def prepare(settings):
    case = cases.profile(settings)
    return timed(settings, [Contender("making a plan", "ours", lambda step: case.plan(settings))])


_from_numpy, _resident = partial(image, resident=False), partial(image, resident=True)
_gradient = partial(common_rows.gradient, place=peers.on_gpu)

ROWS = {
    # First, while no pool has freed memory in which a leak could hide.
    "memory-flat": ("Memory over many calls and plans", partial(memory.flat, gauges={"GPU memory": peers.used_memory})),
    **observation_rows.ON_GPU,
    "profile": ("Profile", partial(profile, make_case=cases.profile, first=0.3, goal=0.08)),
    "profile-batch": ("128 profiles in one call", partial(profile, make_case=cases.batch, first=2, goal=1)),
    "image-1024": ("Image 1024², from NumPy", partial(_from_numpy, side=1024, first=1.4, goal=0.6)),
    "image-4096": ("Image 4096², from NumPy", partial(_from_numpy, side=4096, first=12, goal=7)),
    "image-1024-resident": ("Image 1024², on the GPU", partial(_resident, side=1024, goal=0.25)),
    "image-4096-resident": ("Image 4096², on the GPU", partial(_resident, side=4096, goal=0.9)),
    "galario-image": ("cittert.galario chi2Image, exact=False, 4096²", partial(drop_in, side=4096)),
    "galario-profile": ("cittert.galario chi2Profile, exact=False, 4096²", partial(drop_in, side=None)),
    "cube": ("Cube 64 × 256², 20,000 points each", cube),
    "scattered": ("1e5 scattered sources", scattered),
    "field-profile": ("Profile, compressed", partial(compressed, make_case=cases.profile)),
    "field-batch": (
        "128 profiles, 1e7 points, compressed",
        partial(compressed, make_case=partial(cases.batch, points=10_000_000), first=0.8, goal=0.3),
    ),
    **shape_rows.ROWS,
    **instrument_rows.ROWS,
    **line_rows.rows(is_gpu=True),
    **common_rows.ROWS,
    **cliff_rows.ROWS,
    "wide-profile": ("Profile out to 30″", wide_profile),
    "gradient-profile-resident": ("Gradient of a profile on the GPU", partial(_gradient, side=None)),
    "gradient-image-1024-resident": ("Gradient of an image 1024² on the GPU", partial(_gradient, side=1024)),
    "gradient-image-4096-resident": ("Gradient of an image 4096² on the GPU", partial(_gradient, side=4096)),
    "jax-jit": ("Gradient of an image 1024², in JAX under jit", under_jit),
    "prepare": ("Preparing the data", prepare),
    "memory-held": ("Memory held for an image 4096²", memory.held),
    "emcee": sampler.ROW,
    **fit_rows.ROWS,
}
