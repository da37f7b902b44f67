"""Times warm calls, with the contenders taking turns so that a change in the machine's speed reaches them all."""

import itertools
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from results import Timing

import cittert as ct

STAGES = ("prepare", "upload", "transform", "pass", "download")


@dataclass(frozen=True)
class Settings:
    device: str
    threads: int
    rounds: int
    quick: bool
    stages: bool

    def points(self, count):
        return count // 100 if self.quick else count

    def side(self, pixels):
        return pixels // 8 if self.quick else pixels


@dataclass
class Contender:
    """One way to do a row's job. `call` takes the number of a step, which selects the model's values."""

    name: str
    role: str
    call: Callable[[int], object]
    error: Callable[[], float] | None = None
    plan: ct.Plan | None = None
    library_seconds: list[float] | None = None
    steps: itertools.count = field(default_factory=itertools.count)

    def seconds(self):
        step = next(self.steps)
        start = time.perf_counter()
        self.call(step)
        return time.perf_counter() - start

    def turn(self, duration):
        """The times of one call or more, after one that wakes the threads and warms the caches."""
        self.seconds()
        end = time.perf_counter() + duration
        times = [self.seconds()]
        while time.perf_counter() < end:
            times.append(self.seconds())
        return times


def wait_for_idle_threads():
    """OpenMP and BLAS threads spin after their work is done, which would slow the next library down."""
    for _ in range(15):
        before = time.process_time()
        time.sleep(0.02)
        if time.process_time() - before < 0.004:
            return


def fastest(variants):
    """The quickest way to use a peer."""
    return min(variants, key=lambda variant: min(variant.turn(0) + [variant.seconds()]))


def stage_times(contender, calls=10):
    plan = contender.plan
    plan.profiling = True
    contender.seconds()
    before = plan.stats()
    total = sum(contender.seconds() for _ in range(calls))
    after = plan.stats()
    plan.profiling = False
    spent = {stage: getattr(after, f"{stage}_seconds") - getattr(before, f"{stage}_seconds") for stage in STAGES}
    return {stage: 1e3 * seconds / calls for stage, seconds in (spent | {"other": total - sum(spent.values())}).items()}


def race(settings, contenders):
    """The median time of each contender, with its error."""
    times = [[] for _ in contenders]
    for _ in range(settings.rounds):
        for contender, own in zip(contenders, times, strict=True):
            if not settings.quick:
                wait_for_idle_threads()
            own += contender.turn(0 if settings.quick else 0.03)
    return [
        Timing(
            contender.name,
            contender.role,
            1e3 * statistics.median(own),
            contender.error() if contender.error else None,
            stage_times(contender) if settings.stages and contender.plan else None,
            1e3 * statistics.median(contender.library_seconds) if contender.library_seconds else None,
        )
        for contender, own in zip(contenders, times, strict=True)
    ]
