"""What a row of the benchmark reports, and how that reads as text."""

from dataclasses import dataclass, field


@dataclass
class Timing:
    name: str
    role: str  # "ours", "peer" or "floor"
    ms: float
    error: float | None = None  # as a fraction of the summed absolute flux
    stages: dict[str, float] | None = None  # milliseconds a call
    library_ms: float | None = None  # of a peer that leaves the rest of a χ² to NumPy


@dataclass
class Figure:
    """A measured value, beside the first target for it and the goal of tuning."""

    label: str
    value: float
    unit: str
    at_least: bool = False
    first: float | None = None
    goal: float | None = None

    def verdict(self, target):
        if target is None:
            return ""
        met = self.value >= target if self.at_least else self.value <= target
        return f"{'≥' if self.at_least else '≤'} {number(target)}{self.unit}: {'met' if met else 'MISSED'}"


@dataclass
class Result:
    timings: list[Timing] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    skipped: str | None = None
    failure: str | None = None

    @classmethod
    def from_json(cls, row):
        timings, figures = [Timing(**one) for one in row["timings"]], [Figure(**one) for one in row["figures"]]
        return cls(timings, figures, row["skipped"], row["failure"])


def number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def lines(result):
    if result.skipped:
        yield f"SKIPPED: {result.skipped}"
    if result.failure:
        yield from f"FAILED: {result.failure}".splitlines()
    for timing in result.timings:
        name = f"floor: {timing.name}" if timing.role == "floor" else timing.name
        error = "" if timing.error is None else f"   error {timing.error:.1e}"
        yield f"{name:<44}{number(timing.ms):>8} ms {number(timing.ms / result.timings[0].ms):>8}×{error}"
        if timing.library_ms:
            yield f"    {number(timing.library_ms)} ms in the library, and the rest in NumPy"
        if timing.stages:
            yield "    ms by stage: " + ", ".join(f"{stage} {number(ms)}" for stage, ms in timing.stages.items())
    for figure in result.figures:
        targets = {"First": figure.first, "Goal": figure.goal}
        verdicts = "".join(f"   {name} {figure.verdict(value)}" for name, value in targets.items() if value is not None)
        yield f"→ {figure.label}: {number(figure.value)}{figure.unit}{verdicts}"
