"""The standard observation: reading it, averaging it, and the whole job from its file to a posterior."""

import subprocess
import sys
import tempfile
import tracemalloc
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import cases
import cpu_peers
import standard_observation
from fit_rows import GUESS, disc, plan_options, timed
from references import TRUTH
from results import Figure, Result
from timing import race

import cittert as ct


@cache
def _written(times):
    folder = tempfile.TemporaryDirectory()
    return folder, standard_observation.write(Path(folder.name, "disc.ms"), times)


def standard_set(settings):
    """Its path, which lasts as long as the process."""
    return _written(2 if settings.quick else 87)[1]


def casacore_read(path):
    from casacore import tables

    with tables.table(str(path), ack=False) as table:
        return [table.getcol(name) for name in standard_observation.COLUMNS]


def read(settings):
    if not find_spec("casacore"):
        return Result(skipped="python-casacore is not installed")
    path = standard_set(settings)
    ours = timed("cittert", "ours", lambda: ct.read(path, progress=False), settings.rounds)[0]
    floor = timed("casacore's read of the columns", "floor", lambda: casacore_read(path), settings.rounds)[0]
    tracemalloc.start()
    data = ct.read(path, progress=False)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    average = timed("average(channels=16)", "ours", lambda: data.average(channels=16), settings.rounds)[0]
    figures = [
        Figure("reading, over casacore", ours.ms / floor.ms, "×", first=8, goal=3),
        Figure("held for each sample", held / len(data), " bytes", first=20, goal=14),
        Figure("averaging, over reading", average.ms / ours.ms, "×", first=1, goal=0.5),
    ]
    return Result([ours, floor, average], figures)


def posterior_of(data, settings):
    fit = ct.fit(disc, data, GUESS, **plan_options(settings))
    return fit.sample(100 if settings.quick else 1000, seed=0, progress=False)


def furthest(posterior):
    assert posterior.converged, posterior
    worst = max(abs(posterior.values[name] - value) / posterior.errors[name] for name, value in TRUTH.items())
    return Figure("the furthest that a value is from the truth", worst, " σ")


def whole_job(settings):
    if not find_spec("casacore"):
        return Result(skipped="python-casacore is not installed")
    path = standard_set(settings)
    ours, posterior = timed(
        "cittert", "ours", lambda: posterior_of(ct.read(path, progress=False), settings), settings.rounds
    )
    figures = [furthest(posterior)]
    for call in race(settings, cpu_peers.galario(settings, cases.profile(settings), settings.side(4096))):
        figures.append(Figure("time in calls of galario on 1e6 rows", ours.ms / call.ms, "", first=50, goal=15))
    return Result([ours], figures)


def over_two_cores(settings):
    """The GPU's host has two threads too."""
    if not find_spec("casacore"):
        return Result(skipped="python-casacore is not installed")
    data = ct.read(standard_set(settings), progress=False)
    (ours, posterior), (cores, _) = (
        timed(name, "ours", partial(posterior_of, data, replace(settings, device=device, threads=2)), settings.rounds)
        for name, device in [("cittert", settings.device), ("on two cores", "cpu")]
    )
    speed = Figure("speed over two cores", cores.ms / ours.ms, "×", True, first=2, goal=5)
    return Result([ours, cores], [speed, furthest(posterior)])


# A child's peak memory starts at that of its parent, so a small process stands between.
MEASURED = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def command(settings):
    if not (find_spec("casacore") and find_spec("matplotlib")):
        return Result(skipped="python-casacore or Matplotlib is not installed")
    with tempfile.TemporaryDirectory() as folder:
        words = ["-m", "cittert", "fit", standard_set(settings), "--model", "ring", "--device", settings.device]
        run = partial(subprocess.check_output, [sys.executable, "-c", MEASURED, sys.executable, *words, "-o", folder])
        ours, kilobytes = timed("cittert", "ours", run, min(settings.rounds, 3))
    return Result([ours], [Figure("peak memory", int(kilobytes) / 1e6, " GB", first=1)])


JOBS = {
    "whole-job": ("From a Measurement Set of 1e7 samples to 1,000 effective samples", whole_job),
    "command": ("`cittert fit --model ring` on that set, with figures", command),
}
ROWS = {"read": ("Reading a Measurement Set of 1e7 samples", read), **JOBS}
ON_GPU = {"gpu-job": ("From `Visibilities` of 1e7 samples to 1,000 effective samples", over_two_cores)}
