"""Rows on the places where a small change in a model or the data could make a call far slower."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import cases
import memory
import numpy as np
from common_rows import cost
from results import Figure, Result
from timing import Contender
from workloads import ARCSEC

import cittert as ct


def widening(settings):
    """On few points, where the transform is most of a call."""
    case, figures = cases.profile(settings, 14_000), []
    plan, longest = case.plan(settings), np.hypot(case.data.u, case.data.v).max()
    fringes = np.geomspace(30, 300, 4) if settings.quick else np.geomspace(30, 3000, 49)
    for walkers in 1, 32:
        intensity = case.values(0) * np.linspace(1, 2, walkers)[:, None]

        def seconds(fringes, intensity=intensity):
            model = ct.Profile(case.radius / case.radius[-1] * fringes / longest, intensity)
            return min(Contender("", "ours", lambda step: plan.chi2(model)).turn(0 if settings.quick else 0.02))

        times = np.min([list(map(seconds, fringes)) for _ in range(min(settings.rounds, 2))], axis=0)
        figures.append(Figure(f"largest step, {walkers} at once", max(times[1:] / times[:-1]), "×", first=2))
        figures.append(Figure(f"at {fringes[-1]:.0f} fringes, {walkers} at once", 1e3 * times[-1], " ms"))
    return Result(figures=figures)


def outliers(settings, arcsec):
    near = cases.Scattered(settings, 20_000)
    return cost(
        settings, cases.Outliers(settings, arcsec).ours(settings, "two outliers"), near.ours(settings, "none"), first=3
    )


def far_flagged_row(settings, points, **targets):
    case = cases.profile(settings, points)
    data, far = case.data, 9 * np.hypot(case.data.u, case.data.v).max()
    columns = zip((data.u, data.v, case.vis, data.w), (far, 0, 0, 0), strict=True)
    flagged = ct.Plan(*(np.append(*column) for column in columns), device=settings.device, threads=settings.threads)

    def sampling(name, plan):
        return Contender(name, "ours", lambda step: plan.sample(case.model(step)))

    return cost(settings, sampling("with the row", flagged), sampling("without it", case.plan(settings)), **targets)


def _mean_milliseconds(settings, barrier):
    case = cases.profile(settings, 14_000)
    plan = case.plan(settings)
    barrier.wait()
    start, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < (0.05 if settings.quick else 3):
        plan.chi2(case.model(calls))
        calls += 1
    return 1e3 * elapsed / calls


def two_processes(settings):
    """Each takes all the threads, as two programs that know nothing of each other do."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(2, context) as pool:
        barriers = [manager.Barrier(2)] * 2
        crowded, alone = (
            np.mean(list(pool.map(_mean_milliseconds, [own] * 2, barriers)))
            for own in (settings, replace(settings, threads=1))
        )
    return Result(figures=[Figure("mean time over that with one thread each", crowded / alone, "×", first=2)])


def _draw(settings, pixel_size):
    profile = cases.profile(settings, 14_000).model(0)
    profile.to_image(16, 0.5 * ARCSEC)
    before = memory.resident_memory()
    return before, profile.to_image(settings.side(4096), pixel_size * 4096 / settings.side(4096)).pixels.nbytes


def drawing(settings):
    figures = []
    for where, half_width in ("to the image's edge", 1.5), ("to its corners", 1.06), ("well beyond", 0.75):
        (before, image), peak = memory.in_a_new_process(partial(_draw, settings, half_width * ARCSEC / 2048))
        figures.append(Figure(f"peak over the result, for a profile {where}", (peak - before) / image, "×", first=3))
    return Result(figures=figures)


ROWS = {
    "widening": ("A profile that widens in steps of a tenth", widening),
    **{
        f"outliers-{arcsec}": (f"20,000 scattered sources, two at {arcsec}″", partial(outliers, arcsec=arcsec))
        for arcsec in (30, 60, 150)
    },
    "flagged-row": (
        "Samples, with a flagged row at nine times the longest",
        partial(far_flagged_row, points=1_000_000, first=2),
    ),
    "flagged-row-small": ("The same on 14,000 points", partial(far_flagged_row, points=14_000)),
}
ON_THE_HOST = {
    "two-processes": ("Two processes on the same cores, 14,000 points", two_processes),
    "drawing": ("Memory of to_image at 4096²", drawing),
}
