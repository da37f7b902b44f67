"""Reading and averaging the standard observation."""

import tempfile
import tracemalloc
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import standard_observation
from fit_rows import timed
from results import Figure, Result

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


ROWS = {"read": ("Reading a Measurement Set of 1e7 samples", read)}
