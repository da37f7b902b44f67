"""Rows for either device, most of which compare cittert with itself."""

import importlib
from dataclasses import replace
from functools import partial

import cases
import cpu_peers
import numpy as np
from results import Figure, Result
from timing import race


def cost(settings, contender, base, **targets):
    """How many times longer `contender` takes than `base`."""
    timings = race(settings, [contender, base])
    return Result(timings, [Figure(f"time over that of {base.name}", timings[0].ms / timings[1].ms, "×", **targets)])


def gain(settings, contender, rivals, floors=(), **targets):
    """How many times faster `contender` is than the fastest of `rivals`."""
    timings = race(settings, [contender, *rivals, *floors])
    if not rivals:
        return Result(timings, skipped="the comparison, since its library is not installed")
    best = min(timings[1 : 1 + len(rivals)], key=lambda timing: timing.ms)
    return Result(timings, [Figure(f"speed over {best.name}", best.ms / timings[0].ms, "×", True, **targets)])


def profile_or_image(settings, side, points=1_000_000):
    return cases.image(settings, side, points) if side else cases.profile(settings, points)


def drop_in(settings, side):
    """The case, and `cittert.galario` working on it as galario would at 4096²."""
    name = "cittert.galario.double" + ("" if settings.device == "cpu" else "_cuda")
    module, case = importlib.import_module(name), profile_or_image(settings, side)
    module.threads(settings.threads)
    return case, cpu_peers.galario_style(module, "cittert.galario", "ours", case, settings.side(4096), exact=False)


def single(settings, side, goal):
    case = profile_or_image(settings, side)
    narrow = case.converted(lambda values: values.astype(np.float32))
    return gain(
        settings, narrow.ours(settings, "single", precision="single"), [case.ours(settings, "double")], goal=goal
    )


def variation(settings, kind, name, points):
    """A profile with more to it, which may take twice the time of the plain one."""
    plain = cases.profile(settings, points).ours(settings, "the plain profile")
    return cost(settings, kind(settings, points).ours(settings, name), plain, first=2)


def mosaic(settings):
    one_field = cases.image(settings, 512).ours(settings, "one field with no beam")
    return cost(settings, cases.Mosaic(settings).ours(settings, "seven pointings"), one_field)


def channels(settings):
    one = cases.Channels(settings, 1).ours(settings, "one channel")
    return cost(settings, cases.Channels(settings, 400).ours(settings, "400 channels"), one, first=6)


def smoothed(settings, **sizes):
    case = cases.SmoothedCube(settings, **sizes)
    return cost(settings, case.smoothed(settings), case.ours(settings, "independent channels"), first=2)


def gradient(settings, side, place=lambda case: case):
    case = place(profile_or_image(settings, side))
    alone = case.ours(settings, "χ² alone")
    both = replace(alone, name="χ² and gradient", call=lambda step: alone.plan.gradient(case.model(step)), error=None)
    return cost(settings, both, alone, first=4 if side else 3)


def tenfold(settings, side):
    many, few = profile_or_image(settings, side, 10_000_000), profile_or_image(settings, side)
    return cost(settings, many.ours(settings, "1e7 points"), few.ours(settings, "1e6 points"), goal=12)


_changing_grid = partial(variation, kind=cases.ChangingGrid, name="changing radii")

ROWS = {
    "beam-channels": ("Image 1024² under a beam, 400 channels", channels),
    "hanning": ("Cube 64 × 256², Hanning-smoothed", smoothed),
    "hanning-long": (
        "Cube 2,000 × 64², Hanning-smoothed, 500 points each",
        partial(smoothed, points=500, side=64, channels=2000),
    ),
    "mosaic": ("Mosaic of seven pointings, image 512²", mosaic),
    "single-profile": ("Single precision: profile", partial(single, side=None, goal=1.5)),
    "single-image-1024": ("Single precision: image 1024²", partial(single, side=1024, goal=1.5)),
    "single-image-4096": ("Single precision: image 4096²", partial(single, side=4096, goal=None)),
    "changing-grid": ("Radii that change on every call", partial(_changing_grid, points=1_000_000)),
    "changing-grid-small": ("Radii that change, 14,000 points", partial(_changing_grid, points=14_000)),
    "profile-and-point": (
        "Profile plus a point source",
        partial(variation, kind=cases.ProfileAndPoint, name="profile and point", points=1_000_000),
    ),
    "gradient-profile": ("Gradient of a profile", partial(gradient, side=None)),
    "gradient-image-1024": ("Gradient of an image 1024²", partial(gradient, side=1024)),
    "gradient-image-4096": ("Gradient of an image 4096²", partial(gradient, side=4096)),
    "tenfold-profile": ("Ten times the points: profile", partial(tenfold, side=None)),
    "tenfold-image": ("Ten times the points: image 1024²", partial(tenfold, side=1024)),
}
