"""The result for one file, as a table, as JSON and as a row of a survey."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.tables import rounded, table
from .._core import ARCSEC
from .._engine.models import Model
from .._fitting.archive import plain
from .._fitting.posterior import Posterior
from .._free_profile import ProfileFit

# Of fit.json. Keys may be added within a format; any other change makes a new one.
FORMAT = 1
FIGURES = ("rows", "chi2", "reduced_chi2", "weight_scale", "significance", "detected", "converged")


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
        weight_scale: The factor on the file's weights, for which `chi2` and the errors hold.
        significance: The root of the fall in χ² from an empty sky, on the scale of the residuals' scatter.
        scatter_scale: The factor on the file's weights that matches that scatter.
    """

    name: str
    model: Model
    parameters: dict[str, Measurement]
    chi2: float
    reduced_chi2: float
    converged: bool
    extents: list[Extent]
    weight_scale: float
    rows: int = 0
    significance: float = 0.0
    scatter_scale: float = 1.0
    detected: bool = True
    reference_frequency: float | None = None
    covariance: NDArray[np.float64] | None = None
    profile: ProfileFit | None = None
    posterior: Posterior | None = None
    remarks: list[str] = field(default_factory=list)
    """What was chosen for the user."""
    notes: list[str] = field(default_factory=list)
    """Reasons for doubt."""

    def text(self) -> str:
        heading = f"{self.name} on {self.rows:,} rows: chi2 {self.chi2:.1f}, reduced {self.reduced_chi2:.3f}"
        intervals = self._intervals()
        rows = [["", "best", "error", "", *(["median", "68% interval"] if intervals else [])]]
        for name, (value, error, unit) in self.parameters.items():
            best, spread = rounded(value, error)
            rows.append([name, best, f"+- {spread}" if error else "fixed", unit])
            if name in intervals:
                low, median, high = intervals[name]
                middle, below, above = rounded(median, median - low, high - median)
                rows[-1] += [middle, f"-{below} +{above}"]
            rows[-1] += [""] * (len(rows[0]) - len(rows[-1]))
        return table("\n".join([heading, *self.remarks]), rows, self.notes)

    def facts(self) -> dict[str, Any]:
        """For JSON, in which null stands for inf and NaN."""
        facts: dict[str, Any] = {"model": self.name} | {name: getattr(self, name) for name in FIGURES}
        facts["parameters"] = {name: one._asdict() for name, one in self.parameters.items()}
        facts["reference_frequency"] = self.reference_frequency
        if self.covariance is not None:
            free = [name for name, one in self.parameters.items() if one.error]
            facts["covariance"] = {"parameters": free, "matrix": self.covariance}
        if self.profile:
            facts["profile"] = self.profile_columns()
        if self.posterior:
            ends = {name: dict(zip(("low", "median", "high"), x, strict=True)) for name, x in self._intervals().items()}
            sampling = {"converged": self.posterior.converged, "effective": self.posterior.effective}
            facts["posterior"] = sampling | {"parameters": ends}
        return dict(plain(facts | {"remarks": self.remarks, "notes": self.notes}))

    def noting(self, note: str | None) -> Outcome:
        return replace(self, notes=[*self.notes, note]) if note else self

    def profile_columns(self) -> dict[str, NDArray[np.float64]]:
        assert self.profile
        return {
            "radius_arcsec": self.profile.radius / ARCSEC,
            "intensity_jy_per_sr": self.profile.intensity,
            "error_jy_per_sr": self.profile.error,
        }

    def _intervals(self) -> dict[str, tuple[float, float, float]]:
        if self.posterior is None:
            return {}
        medians = self.posterior.values
        return {name: (low, medians[name], high) for name, (low, high) in self.posterior.intervals().items()}
