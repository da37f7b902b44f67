"""Rows on plans with a field, each beside the same call on a plan without one."""

import time
from functools import partial

import cases
import memory
import numpy as np
import workloads
from results import Figure, Result
from timing import Contender, race
from workloads import ARCSEC

import cittert as ct

PROFILE_RADIUS = 1.55 * ARCSEC


def compressed(settings, case):
    radius = PROFILE_RADIUS
    if isinstance(case, cases.Image):
        radius = case.side / np.sqrt(2) * case.pixel_size + cases.LONGEST_OFFSET
    return case.ours(settings, field_radius=radius)


def over_rows(settings, make_case, peers=lambda settings, case: [], over_peer=None, **targets):
    case = make_case(settings)
    ours = compressed(settings, case)
    timings = race(settings, [ours, case.ours(settings, "cittert on the rows"), *peers(settings, case)])
    # A quick run has too few rows to compress.
    assert settings.quick or ours.plan.stats().uncompressed_models == 0
    figures = [Figure("speed over the rows", timings[1].ms / timings[0].ms, "×", True, **targets)]
    figures += [
        Figure(f"speed over {one.name}", one.ms / timings[0].ms, "×", True, goal=over_peer) for one in timings[2:]
    ]
    return Result(timings, [*figures, Figure("nodes", ours.plan.nodes, "")])


def making(settings):
    case = cases.profile(settings)
    plain = Contender("a plain plan", "ours", lambda step: case.plan(settings))
    with_field = Contender("a plan with a field", "ours", lambda step: case.plan(settings, field_radius=PROFILE_RADIUS))
    timings = race(settings, [with_field, plain])
    return Result(
        timings, [Figure("time over that of a plain plan", timings[0].ms / timings[1].ms, "×", first=5, goal=3)]
    )


def _plan_of_pieces(settings):
    """Its seconds. Each piece is the standard data, a little turned."""
    data, making_pieces = workloads.data(settings.points(1_000_000)), []

    def pieces():
        for turn in np.linspace(0, 0.01, 100):
            start = time.perf_counter()
            piece = ct.Visibilities(*workloads.rotate(data.u, data.v, turn), data.re + 1j * data.im, data.w)
            making_pieces.append(time.perf_counter() - start)
            yield piece

    start = time.perf_counter()
    ct.Plan.from_pieces(pieces(), field_radius=PROFILE_RADIUS, threads=settings.threads)
    return time.perf_counter() - start - sum(making_pieces)


def from_pieces(settings):
    seconds, peak = memory.in_a_new_process(partial(_plan_of_pieces, settings))
    return Result(
        figures=[Figure("peak memory", peak / 1e6, " MB", first=1000), Figure("time", seconds, " s", goal=60)]
    )


def rows(profile_peers, image_peers):
    def profile(make_case, **targets):
        return partial(over_rows, make_case=make_case, peers=profile_peers, **targets)

    def image(side, points, **targets):
        return partial(
            over_rows, make_case=partial(cases.image, side=side, points=points), peers=image_peers, **targets
        )

    ten_million = partial(cases.profile, points=10_000_000)
    return {
        "field-profile": ("Profile, compressed", profile(cases.profile, first=8, goal=15, over_peer=2000)),
        "field-profile-1e7": ("Profile, 1e7 points, compressed", profile(ten_million, first=45, goal=100)),
        "field-profile-compact": (
            "Profile, baselines a quarter as long, compressed",
            profile(cases.CompactProfile, first=20, goal=40),
        ),
        "field-image-256": ("Image 256², compressed", image(256, 1_000_000, first=5, goal=10)),
        "field-image-512": ("Image 512², compressed", image(512, 1_000_000, first=2, goal=4)),
        "field-image-1024": ("Image 1024², 1e7 points, compressed", image(1024, 10_000_000, first=3, goal=6)),
        "field-spectrum": (
            "Profile with a spectral index, 1e7 points in 128 channels, compressed",
            partial(over_rows, make_case=cases.SpectralProfile, first=10, goal=30),
        ),
        "field-making": ("Compressing the data", making),
        "field-pieces": ("A plan from 1e8 points in pieces", from_pieces),
    }
