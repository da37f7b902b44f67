"""What a fit may vary: starts, bounds and priors."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.pickling import Record

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

# The step of a prior's differences, as a share of the posterior's width.
_PRIOR_STEP = 0.01


@dataclass(frozen=True)
class Parameter(Record):
    """A parameter's start, and what is known of it, all in the unit in which the function takes it.

    Attributes:
        start: A rough guess.
        low, high: Bounds, which the value may touch. None is no bound.
        prior: A frozen SciPy distribution, such as ``scipy.stats.norm(1, 0.1)``. Its support bounds the value too.
            Without one, the prior is flat.
        fixed: Holds it at `start`.
    """

    __module__ = "cittert"

    start: float
    _: KW_ONLY
    low: float | None = None
    high: float | None = None
    prior: Any = None
    fixed: bool = False


class Space:
    """The parameters of one fit. A *point* is an array with an element for each free one."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
            raise TypeError("parameters must be a dictionary from each name to a start or a Parameter")
        self.parameters = {name: one if isinstance(one, Parameter) else Parameter(one) for name, one in given.items()}
        limits = {name: _start_and_bounds(name, parameter) for name, parameter in self.parameters.items()}
        self.free = tuple(name for name, parameter in self.parameters.items() if not parameter.fixed)
        if not self.free:
            raise ValueError("there is nothing to fit: no parameter is free")
        self.fixed = {name: limits[name][0] for name in limits if name not in self.free}
        self.start, self.low, self.high = np.array([limits[name] for name in self.free]).T
        priors = (self.parameters[name].prior for name in self.free)
        self._priors = {index: prior for index, prior in enumerate(priors) if prior is not None}
        self.has_prior = np.isin(range(len(self.free)), list(self._priors))
        self.widths = self.high - self.low
        """How far bounds and priors let each parameter range."""
        for index, prior in self._priors.items():
            self.widths[index] = min(self.widths[index], prior.ppf(0.75) - prior.ppf(0.25))

    def named(self, point: Floats) -> dict[str, float]:
        """Every parameter's value, in the order given."""
        values = self.fixed | dict(zip(self.free, point.tolist(), strict=True))
        return {name: values[name] for name in self.parameters}

    def holds(self, points: Floats) -> Mask:
        return np.asarray(((self.low <= points) & (points <= self.high)).all(axis=-1))

    def log_prior(self, points: Floats) -> Floats:
        """For each row of `points`: -inf outside the bounds, and at a pole of a prior's density."""
        total = np.zeros(len(points))
        for index, prior in self._priors.items():
            total += prior.logpdf(points[:, index])
        return np.where(self.holds(points) & np.isfinite(total), total, -np.inf)

    def prior_derivatives(self, point: Floats, widths: Floats) -> tuple[Floats, Floats]:
        """The slope of the log prior, and its downward curvature, over a small part of the likelihood's `widths`."""
        slope, curvature = np.zeros((2, len(point)))
        for index, prior in self._priors.items():
            step = _PRIOR_STEP * min(widths[index], self.widths[index])
            centre = np.clip(point[index], self.low[index] + 1.01 * step, self.high[index] - 1.01 * step)
            below, middle, above = prior.logpdf(centre + step * np.array([-1, 0, 1]))
            bend = 2 * middle - below - above
            if np.isfinite(bend):
                is_rounding = bend < 1e-12 * max(abs(middle), 1)
                curvature[index] = 0.0 if is_rounding else bend / step**2
                slope[index] = (above - below) / (2 * step) - curvature[index] * (point[index] - centre)
        return slope, curvature


def _start_and_bounds(name: str, parameter: Parameter) -> tuple[float, float, float]:
    start = _number(f"the start of {name}", parameter.start)
    low = -np.inf if parameter.low is None else _number(f"low of {name}", parameter.low)
    high = np.inf if parameter.high is None else _number(f"high of {name}", parameter.high)
    if not np.isfinite(start):
        raise ValueError(f"the start of {name} is {start}")
    if (prior := parameter.prior) is not None:
        if not all(hasattr(prior, method) for method in ("logpdf", "ppf", "support")):
            raise TypeError(f"the prior of {name} must be a frozen SciPy distribution, such as scipy.stats.norm(0, 1)")
        support = np.array(prior.support(), float)
        if support.shape != (2,) or np.isnan(support).any():
            raise ValueError(f"the prior of {name} has invalid arguments, or is not of one number")
        low, high = max(low, support[0]), min(high, support[1])
    if not (low < high or (low == high and parameter.fixed)):
        raise ValueError(f"the bounds of {name}, {low:g} and {high:g}, leave no room; to hold it, use fixed=True")
    if not low <= start <= high:
        raise ValueError(f"the start of {name}, {start:g}, is outside its bounds or prior: {low:g} to {high:g}")
    if prior is not None and not parameter.fixed and not np.isfinite(prior.logpdf(start)):
        raise ValueError(f"the prior of {name} has a density of {np.exp(prior.logpdf(start))} at its start, {start:g}")
    return start, low, high


def _number(description: str, value: Any) -> float:
    if hasattr(value, "unit") or np.ndim(value) != 0 or np.asarray(value).dtype.kind not in "iuf":
        raise TypeError(f"{description} must be one real number with no unit, not {value!r}; see cittert.Parameter")
    return float(value)
