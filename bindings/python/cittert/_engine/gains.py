"""The priors on the antennas' gains, and what a plan keeps to tell whose gain is whose."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base import convert
from .._base.pickling import Record
from .._base.tables import listed
from .flat_rows import Rows

Widths = float | dict[int | str | None, float]
# A wider prior on a phase is all but uniform, so such a number is in degrees.
_WIDEST_PHASE = np.pi


@dataclass(frozen=True)
class Gains(Record):
    """An unknown gain for each antenna and interval of time, which a plan or a fit marginalises over.

    A row sees its first antenna's gain, times the conjugate of its second's, times the model. Each dataset has gains of
    its own, which all its fields and windows share.

    Attributes:
        phase: The σ of a normal prior about 0, in radians. 0 holds the phases, and inf leaves them free. A dictionary
            gives one by each antenna's name or number; the other antennas take that under the key None, or else 0.
        amplitude: The same for the logarithm of the amplitude, so 0.05 is about 5%.
        interval: How long a gain stays the same: "scan", or seconds, of which 0 is a single time and inf the whole
            dataset. Data with no times have one interval.
    """

    __module__ = "cittert"

    phase: Widths = 20 * _core.DEG
    amplitude: Widths = 0.0
    interval: float | Literal["scan"] = "scan"

    def __post_init__(self) -> None:
        vars(self).update(phase=_widths("phase", self.phase), amplitude=_widths("amplitude", self.amplitude))
        if self.interval != "scan":
            seconds = np.nan if isinstance(self.interval, str) else convert.number_in("s", "interval", self.interval)
            if not seconds >= 0:
                raise ValueError(f'interval is {self.interval!r}, but must be "scan" or a number of seconds from 0 up')
            vars(self)["interval"] = seconds


class Legend(TypedDict):
    """What the numbers mean that the core knows antennas and intervals by."""

    antenna: NDArray[np.int64]
    name: NDArray[np.str_]
    """Empty where it is not known."""
    start: NDArray[np.float64]
    end: NDArray[np.float64]


def _widths(name: str, given: Any) -> Widths:
    if not isinstance(given, Mapping):
        return _width(name, given)
    for key in given:
        if not isinstance(key, str | int | np.integer | None):
            raise TypeError(f"{name} has the key {key!r}, but an antenna is given by its name or its number")
    return {int(key) if isinstance(key, np.integer) else key: _width(name, value) for key, value in given.items()}


def _width(name: str, given: Any) -> float:
    if not (width := convert.number_in("rad" if name == "phase" else "", name, given)) >= 0:
        raise ValueError(f"{name} is {width:g}, but must be the σ of a prior, from 0 to inf")
    if _WIDEST_PHASE < width < np.inf:
        unit = "in degrees, multiply it by cittert.deg" if name == "phase" else "in percent, divide it by 100"
        raise ValueError(f"{name} is {width:g}; if that is {unit}, and for a free {name} give inf")
    return width


def widths_of(widths: Widths, numbers: NDArray[Any], names: NDArray[np.str_]) -> NDArray[np.float64]:
    """The σ of each of these antennas. A name overrules a number."""
    if not isinstance(widths, dict):
        return np.full(len(numbers), widths)
    each = np.full(len(numbers), widths.get(None, 0.0))
    for key in sorted(widths, key=lambda key: isinstance(key, str)):
        if key is not None:
            each[(names if isinstance(key, str) else numbers) == key] = widths[key]
    return each


def core_priors(gains: Gains, legend: Legend, only: str | None) -> tuple[Any, ...]:
    both, numbers, names = (gains.phase, gains.amplitude), legend["antenna"], legend["name"]
    if not any(isinstance(widths, dict) for widths in both):
        return both, [], only
    each = np.transpose([widths_of(widths, numbers, names) for widths in both])
    return (0.0, 0.0), list(enumerate(each.tolist())), only


def with_legend(rows: Rows, gains: Gains) -> tuple[Rows, Legend]:
    """For a caller's own flat columns, which state no times and no names."""
    if rows.antenna1 is None or rows.antenna2 is None:
        raise ValueError("gains need each row's antenna1 and antenna2")
    if gains.interval not in ("scan", np.inf):
        raise ValueError("a Plan has no times to cut into seconds; give each row's interval=, or use data.plan()")
    ends = np.array([rows.antenna1, rows.antenna2])
    numbers = np.unique(ends if rows.weights is None else ends[:, rows.weights != 0]).astype(np.int64)
    require_known_antennas(gains, np.unique(ends).tolist(), [])
    first, second = np.searchsorted(numbers, ends).astype(np.uint32)
    legend = Legend(antenna=numbers, name=np.full(len(numbers), ""), start=np.zeros(0), end=np.zeros(0))
    return rows._replace(antenna1=first, antenna2=second), legend


def require_known_antennas(gains: Gains, numbers: list[int], names: list[str]) -> None:
    for widths in gains.phase, gains.amplitude:
        for key in widths if isinstance(widths, dict) else ():
            if key is not None and key not in (names if isinstance(key, str) else numbers):
                known = sorted({*names} - {""}) if isinstance(key, str) else list(map(str, sorted({*numbers})))
                remedy = f"they have {listed(known)}" if known else "they have no names, so give its number"
                raise ValueError(f"the gains name antenna {key!r}, which the data lack; {remedy}")
