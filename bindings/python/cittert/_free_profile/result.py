"""What `fit_profile` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._base.pickling import Record
from .._base.plot_style import _ANGLE_UNITS, _FLUX_UNITS, _GUIDE, _MODEL, _ONE_COLUMN, Axes, _axes, _finish, _unit
from .._base.tables import rounded, table
from .._engine.gain_solutions import GainSolutions
from .._engine.models import Profile
from .._fitting.archive import plain
from .basis import Floats


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ProfileFit(Record):
    """A radial profile, its geometry and their errors. It prints as a table.

    Attributes:
        radius: In radians, in the disc's plane, evenly spaced from 0 to the outer radius.
        intensity: At each radius, in Jy/sr, as seen on the sky.
        covariance: Of `intensity`, with the uncertainty of the geometry and of the smoothness in it.
        geometry: `inc`, `pa`, `dra` and `ddec`, in radians.
        geometry_errors: Their standard deviations: 0 for one that was held, and inf if nothing is detected.
        flux, flux_error: The total, in Jy.
        chi2: The χ² of `model`, on the weights as they were given.
        rows: How many independent rows have a positive weight. A smoothed channel is less than one.
        positive: Whether the intensity was kept from being negative.
        spectral_index, reference_frequency: As in `model`; the intensity is that at this frequency, in Hz.
        spectral_index_error: 0 if it was held.
        weight_scale, residual_peak, gains, remarks: As for a `Fit`.
        detected: Whether the data show a source.
        converged: Whether the geometry has settled.
        notes: Each reason for doubt, which was also a `FitWarning`.
    """

    __module__ = "cittert"

    radius: Floats
    intensity: Floats
    covariance: Floats
    geometry: dict[str, float]
    geometry_errors: dict[str, float]
    flux: float
    flux_error: float
    chi2: float
    rows: int
    positive: bool
    spectral_index: float | None = None
    reference_frequency: float | None = None
    detected: bool
    converged: bool
    notes: tuple[str, ...] = ()
    spectral_index_error: float | None = None
    weight_scale: Any = 1.0
    residual_peak: float | None = None
    remarks: tuple[str, ...] = ()
    gains: GainSolutions | None = None

    @property
    def doubtful(self) -> bool:
        """Whether there is any reason not to take the fit at face value. `notes` say why."""
        return bool(self.notes)

    @property
    def error(self) -> Floats:
        """The standard deviation of `intensity` at each radius, in Jy/sr. Neighbours are strongly correlated."""
        return np.asarray(np.sqrt(np.diag(self.covariance)))

    @property
    def model(self) -> Profile:
        """The profile with its geometry, for residuals and images."""
        spectrum = {"spectral_index": self.spectral_index, "reference_frequency": self.reference_frequency}
        return Profile(self.radius, self.intensity, **self.geometry, **spectrum)

    @property
    def reduced_chi2(self) -> float:
        """χ² for each real number in the data, of which a row has two."""
        return self.chi2 / (2 * self.rows)

    def to_dict(self) -> dict[str, Any]:
        """All but the covariance, as plain numbers and lists for `json.dump`. An infinite error becomes None."""
        summary = {name: value for name, value in vars(self).items() if name != "covariance"}
        summary |= {"error": self.error, "reduced_chi2": self.reduced_chi2}
        return dict(plain(summary)) | {"gains": self.gains and self.gains.to_dict()}

    def plot(self, *, ax: Axes | None = None, **style: Any) -> Axes:
        """Plot the intensity against radius, in its band of ±1σ, on `ax` or on a new figure.

        Args:
            style: properties of the line, as in `color="red"` or `label="Band 6"`. The band takes its colour.
        """
        ax = _axes(ax, (_ONE_COLUMN, 2.6))
        angle_unit, angle_scale = _unit(_ANGLE_UNITS, 10 * self.radius[-1])
        radius, per_area = self.radius / angle_scale, angle_scale**2
        flux_unit, flux_scale = _unit(_FLUX_UNITS, 10 * per_area * (self.intensity + self.error).max())
        intensity, error = self.intensity * per_area / flux_scale, self.error * per_area / flux_scale
        (line,) = ax.plot(radius, intensity, color=_MODEL, linewidth=1.3)
        line.set(**style)
        low = np.maximum(intensity - error, 0 if self.positive else -np.inf)
        ax.fill_between(radius, low, intensity + error, color=line.get_color(), alpha=0.3, linewidth=0)
        ax.axhline(0, color=_GUIDE, linewidth=0.6, zorder=0)
        ax.set(xlim=(0, radius[-1]), xlabel=f"Radius ({angle_unit})")
        ax.set_ylabel(f"Intensity ({flux_unit} {angle_unit}$^{{-2}}$)")
        _finish(ax)
        return ax

    def __repr__(self) -> str:
        is_small = self.radius[-1] < 0.1 * _core.ARCSEC
        angle = ("mas", 1e-3 * _core.ARCSEC) if is_small else ("arcsec", _core.ARCSEC)
        rows = []
        for name, value in self.geometry.items():
            unit, scale = ("deg", _core.DEG) if name in ("inc", "pa") else angle
            rows.append(_row(name, value / scale, self.geometry_errors[name] / scale, unit))
        rows.append(_row("flux", self.flux, self.flux_error, "Jy"))
        extent = f"{len(self.radius)} radii out to {self.radius[-1] / angle[1]:.4g} {angle[0]}"
        chi2 = f"χ² = {self.chi2:.1f} on {self.rows} rows (reduced {self.reduced_chi2:.3f})"
        return table(f"A profile at {extent}: {chi2}", rows, self.notes, remarks=self.remarks)


def _row(name: str, value: float, error: float, unit: str) -> list[str]:
    best, spread = rounded(value, error)
    return [name, best, "held" if not error else f"± {spread}" if error < np.inf else "not found", unit]
