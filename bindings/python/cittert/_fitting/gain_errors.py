"""Whether a model's residuals hold the antennas' errors, how fast those change, and how large they are.

An antenna's error pulls all its baselines the same way. So the test adds up the products of every two cells that share
an antenna and an interval. Noise leaves that sum near 0, by as much as the residuals themselves say, whatever the
weights.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.columns import Columns
from .._data.gain_columns import ENDS
from .._data.intervals import EXECUTION, Indices, Length, Timeline
from .._data.labels import groups
from .._engine.contents import solved_under
from .._engine.gains import Gains
from .._engine.plan import Plan
from .function import Sky
from .parameters import Floats

# The chance that noise passes one of the tests, of which a fit makes about ten.
_CHANCE = 7e-4
# Shorter intervals are taken if they explain this share more.
_WORTH_SPLITTING = 0.01
# Each length of interval is this many times the next.
_RUNG = 4
# With more cells than this, shorter intervals are tried only while each length does better than the last.
_MANY_CELLS = 50_000
# A wrong sky looks partly like gains, but explains little more χ² that way than its highest spot does. Few gains may
# not either. Those must explain most of the residuals, and more than a spot or a smooth change of the sky does.
_OVER_SPOT, _MOST_OF_IT, _OVER_SKY = 8.0, 0.5, 1.5
# The narrowest and the widest prior, and the share to which a width is found.
_WIDTHS, _SETTLED = (1e-4, 2.0), 0.03


class _Cells(NamedTuple):
    """For each baseline in each interval."""

    run: Indices
    """The first that it holds."""
    ends: Indices
    """Of shape (2, cells): a number for each antenna in each interval."""
    residual: NDArray[np.complex128]
    """Σ w (V_obs − V) V*, whose real part pulls on the amplitudes and whose imaginary part on the phases."""
    power: Floats
    """Σ w |V|²."""


class _Excess(NamedTuple):
    """What one part of the gains explains, beyond what it would of noise."""

    chi2: float
    chance: float
    variance: float
    """That of a gain."""


def _excess(cells: _Cells, pulls: Floats, sign: int, inflation: float = 1.0) -> _Excess:
    """`inflation` is a factor on the variance that noise gives."""
    from scipy.special import chdtrc

    def summed(values: Floats, second: int = 1) -> Floats:
        return np.asarray(
            np.bincount(cells.ends[0], values, count) + second * np.bincount(cells.ends[1], values, count), float
        )

    count, scale = cells.ends.max() + 1, abs(pulls).max() or 1.0
    squares, power = (pulls / scale) ** 2, summed(cells.power)
    own = summed(squares)
    products, variances = summed(pulls / scale, sign) ** 2 - own, 2 * (own**2 - summed(squares**2))
    # Antennas that see little of the source count for less.
    weights = power.mean() / (power + power.mean())
    if not (spread := np.sqrt(inflation * weights**2 @ np.maximum(variances, 0))) > 1e-6 * (weights @ own):
        return _Excess(0.0, 1.0, 0.0)
    # The χ² distribution that is as skewed.
    freedom = 2 * (weights @ own / spread) ** 2
    chance = chdtrc(freedom, max(freedom + np.sqrt(2 * freedom) * (weights @ products) / spread, 0))
    chi2 = np.sum(products / power, where=power > 0)
    variance = weights @ products / (weights @ (power**2 - summed(cells.power**2)))
    return _Excess(float(scale**2 * chi2), float(chance), float(scale**2 * variance))


def _excesses(cells: _Cells, inflation: float = 1.0) -> list[_Excess]:
    """Of the phases and of the amplitudes."""
    return [_excess(cells, cells.residual.imag, -1, inflation), _excess(cells, cells.residual.real, 1, inflation)]


class _Residuals:
    """Those of live rows, added up over the channels of each baseline and time."""

    def __init__(self, data: Columns, predicted: NDArray[np.complex128]) -> None:
        starts, weighted = data.runs("dataset", "time", *ENDS), data.weights * predicted.conj()
        overlap, power = (np.add.reduceat(weighted * one, starts) for one in (data.vis, predicted))
        self._runs = runs = data if len(starts) == data.size else data.take(starts)
        numbers = np.union1d(*(runs.labels[name].values for name in ENDS))
        self._ends = np.array(
            [np.searchsorted(numbers, runs.labels[name].values)[runs.labels[name].codes] for name in ENDS]
        )
        is_cross = self._ends[0] != self._ends[1]
        overlap, self._power = overlap * is_cross, power.real * is_cross
        # Phase errors dim all the data, which is no sign of errors in amplitude.
        self._residual = overlap - self._power * (overlap.real.sum() / (self._power.sum() or 1.0))
        self._antennas = len(numbers)

    def ladder(self) -> Iterator[tuple[Length, Any]]:
        """Ever shorter lengths of interval, each with every run's interval."""
        runs = self._runs
        if "time" not in runs.labels:
            yield "scan", runs.groups("dataset")[1]
            return
        timeline, count = Timeline(runs, EXECUTION), 0
        scans = timeline.cut("scan")
        start, end = timeline.spans(scans)
        step = float(np.median(timeline.usual_steps()))
        rungs = int(np.log(max(np.max(end - start) / step, 1)) / np.log(_RUNG))
        seconds = [float(f"{step * _RUNG**rung:.4g}") for rung in range(rungs, 0, -1)]
        lengths: list[Length] = ["scan" if scans[-1] == timeline.cut(np.inf)[-1] else np.inf, "scan", *seconds, 0.0]
        for length in lengths:
            if (intervals := timeline.cut(length))[-1] >= count:
                count = intervals[-1] + 1
                yield length, timeline.of_rows(intervals).codes

    def smooth_chi2(self) -> float:
        """What a cubic in u and v would explain, as a factor on the model. A shift or a slight asymmetry is one."""
        runs, found = self._runs, 0.0
        u, v = np.array([runs.u, runs.v]) / (np.hypot(runs.u, runs.v).max() or 1.0)
        for degrees, pulls in ((1, 3), self._residual.imag), ((0, 2), self._residual.real):
            terms = np.array([u**k * v ** (degree - k) for degree in degrees for k in range(degree + 1)])
            found += (vector := terms @ pulls) @ np.linalg.pinv(terms * self._power @ terms.T, hermitian=True) @ vector
        return found

    def cells(self, intervals: Any) -> tuple[_Cells, Indices]:
        """With each run's cell."""
        first, cell = groups([intervals, *self._ends], len(intervals))
        ends = intervals[first].astype(np.intp) * self._antennas + self._ends[:, first]
        ends = groups([ends.ravel()], ends.size)[1].reshape(ends.shape)
        real, imaginary, power = (np.bincount(cell, x) for x in (self._residual.real, self._residual.imag, self._power))
        return _Cells(first, ends, real + 1j * imaginary, np.asarray(power, float)), cell


def suspected_gains(data: Columns, predicted: NDArray[np.complex128], spot_chi2: Callable[[], float]) -> Gains | None:
    """Rough priors for live rows, if their residuals call for any. `spot_chi2` is what their highest spot explains."""
    residuals = _Residuals(data, predicted)
    ladder = residuals.ladder()
    length, intervals = next(ladder)
    cells, of_runs = residuals.cells(intervals)
    if not cells.power.any():
        return None
    excesses = _excesses(cells)
    is_found = any(excess.chance < _CHANCE for excess in excesses)
    for shorter, intervals in ladder:
        parts, own = residuals.cells(intervals)
        if (split := len(parts.power) / len(cells.power)) < 1.2:
            continue
        # Each part less its share of the longer interval's residual.
        mean = np.divide(cells.residual, cells.power, where=cells.power > 0, out=np.zeros_like(cells.residual))
        changes = _excesses(
            parts._replace(residual=parts.residual - parts.power * mean[of_runs[parts.run]]), split / (split - 1)
        )
        least = _WORTH_SPLITTING * sum(excess.chi2 for excess in excesses)
        if any(change.chance < _CHANCE and change.chi2 > least for change in changes):
            length, cells, of_runs, excesses, is_found = shorter, parts, own, _excesses(parts), True
        elif len(parts.power) > _MANY_CELLS:
            break
    if not is_found:
        return None
    if (explained := sum(excess.chi2 for excess in excesses)) < _OVER_SPOT * (spot := spot_chi2()):
        total = np.sum(abs(cells.residual[cells.power > 0]) ** 2 / cells.power[cells.power > 0])
        if explained < max(_MOST_OF_IT * total, _OVER_SKY * spot) or explained < _OVER_SKY * residuals.smooth_chi2():
            return None
    phase, amplitude = (min(float(np.sqrt(one.variance)), 1.0) if one.chance < 0.1 else 0.0 for one in excesses)
    return Gains(phase, amplitude, length) if phase or amplitude else None


def likeliest_gains(plan: Plan, sky: Sky, gains: Gains) -> Gains:
    """With the widths under which this model is most likely. One that is not 1 σ from 0 is 0."""
    from scipy.optimize import minimize_scalar

    for part in "phase", "amplitude":

        def chi2(log_width: float, others: Gains = gains, part: str = part) -> float:
            width: dict[str, Any] = {part: np.exp(log_width)}
            return float(solved_under(plan, *sky, replace(others, **width))["marginal_chi2"])

        best = minimize_scalar(chi2, bounds=np.log(_WIDTHS), method="bounded", options={"xatol": _SETTLED})
        found: dict[str, Any] = {part: float(np.exp(best.x)) if best.fun < chi2(-np.inf) - 1 else 0.0}
        gains = replace(gains, **found)
    return gains
