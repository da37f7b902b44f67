"""The result for one file, as a table, as JSON and as a row of a survey."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.tables import rounded, table
from .._core import ARCSEC
from .._engine.gain_solutions import GainSolutions
from .._engine.models import Model
from .._fitting.archive import plain
from .._fitting.comparison import Comparison
from .._fitting.posterior import Posterior
from .._free_profile import ProfileFit
from .recipe import Values

# Of fit.json. Keys may be added within a format; any other change makes a new one.
FORMAT = 1
FIGURES = ("rows", "chi2", "reduced_chi2", "weight_scale", "significance", "detected", "converged", "residual_peak")
# For each unit of a table: its size in arcsec, and the least angle that it is used for.
_ANGLE_UNITS = {"arcsec": (1.0, 0.02), "mas": (1e-3, 2e-4), "uas": (1e-6, 0.0)}


class Measurement(NamedTuple):
    value: float
    error: float
    """1 σ: 0 if the value was held, and inf if the data do not determine it."""
    unit: str


class Extent(NamedTuple):
    """A circle on the sky that a picture must hold, in radians."""

    centre: complex
    radius: float


@dataclass(kw_only=True)
class Outcome:
    """
    Attributes:
        name: The model's, as `--model` takes it.
        model: With the component to deproject by first.
        chi2: On the file's weights.
        weight_scales: The factor on each dataset's weights, for which the errors hold.
        upper_limits: For the flux of each component that is not detected, by its name among the `parameters`.
        neighbours: The Gaussians that were taken out of the data.
        significance: The root of the fall in χ² from an empty sky, on the scale of the residuals' scatter.
        scatter_scale: The factor on the file's weights that matches that scatter.
    """

    name: str
    model: Model
    parameters: dict[str, Measurement]
    chi2: float
    reduced_chi2: float
    converged: bool
    weight_scales: list[float]
    rows: int
    significance: float
    scatter_scale: float
    detected: bool
    residual_peak: float | None
    reference_frequency: float | None
    extents: list[Extent] = field(default_factory=list)
    upper_limits: dict[str, float] = field(default_factory=dict)
    neighbours: list[Values] = field(default_factory=list)
    covariance: dict[str, Any] | None = None
    gains: GainSolutions | None = None
    comparison: Comparison | None = None
    profile: ProfileFit | None = None
    posterior: Posterior | None = None
    remarks: list[str] = field(default_factory=list)
    """What was chosen for the user."""
    notes: list[str] = field(default_factory=list)
    """Reasons for doubt."""

    @property
    def weight_scale(self) -> float:
        """The datasets' own, or one for all the rows if they differ."""
        return self.weight_scales[0] if len(set(self.weight_scales)) == 1 else self.scatter_scale

    def text(self) -> str:
        heading = f"{self.name} on {self.rows:,} rows: chi2 {self.chi2:.1f}, reduced {self.reduced_chi2:.3f}"
        intervals = self._intervals()
        rows = [["", "best", "error", "", *(["median", "68% interval"] if intervals else [])]]
        for name, (value, error, unit) in self.parameters.items():
            unit, size = self._angle_unit(name) if unit == "arcsec" else (unit, 1.0)
            best, spread = rounded(value / size, error / size)
            rows.append([name, best, f"+- {spread}" if error else "fixed", unit])
            if name in intervals:
                low, median, high = np.divide(intervals[name], size)
                middle, below, above = rounded(median, median - low, high - median)
                rows[-1] += [middle, f"-{below} +{above}"]
            rows[-1] += [""] * (len(rows[0]) - len(rows[-1]))
        own = table("\n".join([heading, *(textwrap.fill(remark, 100) for remark in self.remarks)]), rows, self.notes)
        return own if self.comparison is None else f"{self.comparison}\n\n{own}"

    def facts(self) -> dict[str, Any]:
        """For JSON, in which null stands for inf and NaN."""
        facts: dict[str, Any] = {"model": self.name} | {name: getattr(self, name) for name in FIGURES}
        facts["parameters"] = {name: one._asdict() for name, one in self.parameters.items()}
        facts |= {
            name: getattr(self, name) for name in ("reference_frequency", "weight_scales", "upper_limits", "neighbours")
        }
        if self.covariance is not None:
            facts["covariance"] = self.covariance
        if self.gains:
            facts["gains"] = self.gains.to_dict()
        if self.comparison:
            facts["comparison"] = self.comparison.to_dict()
        if self.profile:
            facts["profile"] = self.profile_columns()
        if self.posterior:
            ends = {name: dict(zip(("low", "median", "high"), x, strict=True)) for name, x in self._intervals().items()}
            sampling = {"converged": self.posterior.converged, "effective": self.posterior.effective}
            facts["posterior"] = sampling | {"parameters": ends}
        return dict(plain(facts | {"remarks": self.remarks, "notes": self.notes}))

    def profile_columns(self) -> dict[str, NDArray[np.float64]]:
        assert self.profile
        return {
            "radius_arcsec": self.profile.radius / ARCSEC,
            "intensity_jy_per_sr": self.profile.intensity,
            "error_jy_per_sr": self.profile.error,
        }

    def _angle_unit(self, name: str) -> tuple[str, float]:
        """One for all the sizes, and one for the offsets, which is no smaller."""
        is_offset = name.endswith(("dra", "ddec"))
        angles = [
            max(abs(one.value), one.error if one.error < np.inf else 0)
            for other, one in self.parameters.items()
            if one.unit == "arcsec" and (is_offset or not other.endswith(("dra", "ddec")))
        ]
        return next((unit, size) for unit, (size, least) in _ANGLE_UNITS.items() if (max(angles) or 1.0) >= least)

    def _intervals(self) -> dict[str, tuple[float, float, float]]:
        if self.posterior is None:
            return {}
        medians = self.posterior.values
        return {name: (low, medians[name], high) for name, (low, high) in self.posterior.intervals().items()}
