"""Rows on the memory that a plan holds, and on whether it grows."""

import mmap
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cases
from results import Figure, Result

# Allocators take memory from the system in steps of up to 2 MiB.
FLAT_MEGABYTES = 2.2


def resident_memory():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def _with_peak(work):
    result = work()
    return result, 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def in_a_new_process(work):
    """What `work` returns, and the most bytes that the process held."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_with_peak, work).result()


def held(settings):
    case = cases.image(settings, 4096)
    plan = case.plan(settings)

    def total():
        stats = plan.stats()
        return stats.host_memory + stats.device_memory

    data = total()
    for step in range(3):
        plan.chi2(case.model(step))
    scratch = (total() - data) / case.values(0).nbytes
    return Result(
        figures=[
            Figure("held for each point", data / case.data.u.size, " bytes", goal=64),
            Figure("grids and scratch, over the image", scratch, "×", goal=2 if settings.device == "cpu" else None),
        ]
    )


def flat(settings, gauges=None):
    # The host's gauge comes last, since the first reading of another may load a library.
    gauges = (gauges or {}) | {"resident memory": resident_memory}
    profile, image = cases.ChangingGrid(settings, 2000), cases.Image(settings, 2000, 64)
    plan = profile.plan(settings)

    def call(step):
        plan.chi2((profile if step % 10 else image).model(step))

    def make_and_drop(step):
        profile.plan(settings).chi2((profile if step % 2 else image).model(step))

    figures = []
    for what, work, count in ("calls", call, settings.points(100_000)), ("plans", make_and_drop, settings.points(1000)):
        # Bounded caches may fill first.
        for step in range(count // 20):
            work(step)
        before = {name: gauge() for name, gauge in gauges.items()}
        for step in range(count):
            work(step)
        for name, gauge in gauges.items():
            growth = (gauge() - before[name]) / 1e6
            figures.append(Figure(f"growth of {name} over {count:,} {what}", growth, " MB", goal=FLAT_MEGABYTES))
    return Result(figures=figures)
