"""`Spectrum` and `FilterResponse`: what was measured at each velocity."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base import pickling
from .._base.in_words import FLUXES, in_words
from .._base.plot_style import _DATA, _FLUX_UNITS, _GUIDE, _MODEL, _TWO_COLUMNS, Axes, _axes, _finish, _unit
from .._base.storage import staged
from .bins import Floats

# A curve is broken where a step is this many times both of its neighbours.
_GAP = 2.5


@dataclass(frozen=True, eq=False, repr=False)
class Spectrum(pickling.Record):
    """A source's flux in each channel, as `Visibilities.spectrum` measures it.

    Attributes:
        frequency: The weighted mean of each channel's rows, in Hz and in `frame`. It falls from one to the next.
        velocity: The same in m/s, in the radio convention; or None, with no rest frequency.
        flux, error: In Jy. The error is the σ that the weights and any smoothing imply. Neighbours share the noise
            that the correlator's channels did, so for the error of a sum ask for a larger `width`.
        frame: None if the data state none.
    """

    __module__ = "cittert"

    frequency: Floats
    velocity: Floats | None
    flux: Floats
    error: Floats
    frame: str | None

    def plot(self, model: Spectrum | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw the flux as steps, over a band of ±1σ about zero.

        Args:
            model: A second spectrum to draw as a curve, such as that of a fit's visibilities.
        """
        unit, scale = _unit(_FLUX_UNITS, np.abs(self.flux).max())
        x, flux, error = _broken(self._abscissa, self.flux / scale, self.error / scale)
        ax = _labelled_axes(ax, self.velocity is not None, self.frame, f"Flux density ({unit})")
        ax.fill_between(x, -error, error, step="mid", color="0.88", linewidth=0, zorder=0)
        ax.plot(x, flux, drawstyle="steps-mid", color=_DATA, linewidth=0.9, label="Data")
        if model is not None:
            ax.plot(*_broken(model._abscissa, model.flux / scale), color=_MODEL, linewidth=1.3, label="Model")
            ax.legend(frameon=False, fontsize="small")
        return ax

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save as CSV, with each column's unit in its name. A file that exists is replaced."""
        columns = {_named("frequency", self.frame, "hz"): self.frequency}
        if self.velocity is not None:
            columns[_named("velocity", self.frame, "m_per_s")] = self.velocity
        _write(path, columns | {"flux_jy": self.flux, "error_jy": self.error})

    @property
    def _abscissa(self) -> Floats:
        return self.frequency / 1e9 if self.velocity is None else self.velocity / 1e3

    def __repr__(self) -> str:
        peak, noise = in_words(FLUXES, self.flux.max()), in_words(FLUXES, float(np.median(self.error)))
        return f"<Spectrum: {len(self.flux)} channels, peak {peak}, noise {noise}>"


@dataclass(frozen=True, eq=False, repr=False)
class FilterResponse(pickling.Record):
    """How much of a line's model the data hold at each velocity, as `Visibilities.matched_filter` finds it.

    Attributes:
        velocity: Where the line's centre was put, in m/s, in the radio convention and in `frame`. It rises.
        flux, error: Of the whole line, in Jy m/s, when the model is scaled to fit best there.
        frame: The model's, or else the data's.
    """

    __module__ = "cittert"

    velocity: Floats
    flux: Floats
    error: Floats
    frame: str | None

    @property
    def significance(self) -> Floats:
        """`flux` over `error`. In noise it has a σ of 1, and neighbours are alike across the line's width."""
        return np.asarray(self.flux / self.error)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw the significance against the velocity."""
        ax = _labelled_axes(ax, True, self.frame, r"Filter response ($\sigma$)")
        ax.axhspan(-1, 1, color="0.88", linewidth=0, zorder=0)
        ax.plot(*_broken(self.velocity / 1e3, self.significance), color=_DATA, linewidth=0.9)
        return ax

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save as CSV, with each column's unit in its name. A file that exists is replaced."""
        columns = {_named("velocity", self.frame, "m_per_s"): self.velocity, "significance": self.significance}
        _write(path, columns | {"flux_jy_m_per_s": self.flux, "error_jy_m_per_s": self.error})

    def __repr__(self) -> str:
        best = self.significance.argmax()
        peak = f"peak {self.significance[best]:.1f} sigma at {self.velocity[best] / 1e3:.5g} km/s"
        return f"<FilterResponse: {len(self.flux)} velocities, {peak}>"


def _labelled_axes(ax: Axes | None, is_velocity: bool, frame: str | None, label: str) -> Axes:
    ax = _axes(ax, (0.75 * _TWO_COLUMNS, 2.8))
    name = "velocity (km s$^{-1}$)" if is_velocity else "frequency (GHz)"
    ax.set(xlabel=f"{frame} {name}" if frame else name[0].upper() + name[1:], ylabel=label, xmargin=0)
    ax.ticklabel_format(axis="x", useOffset=False)
    ax.axhline(0, color=_GUIDE, linewidth=0.6, zorder=1)
    _finish(ax)
    return ax


def gaps_in(x: Floats) -> NDArray[np.intp]:
    """The first place after each gap between windows."""
    steps = np.pad(np.abs(np.diff(x)), 1)
    return np.flatnonzero((len(x) > 2) & (steps[1:-1] > _GAP * np.maximum(steps[:-2], steps[2:]))) + 1


def _broken(x: Floats, *ys: Floats) -> list[Any]:
    """With NaN at both ends of each gap."""
    gaps = np.repeat(gaps_in(x), 2)
    ends = x[gaps - np.resize([1, 0], len(gaps))]
    return [np.insert(x, gaps, ends), *(np.insert(y, gaps, np.nan) for y in ys)]


def _named(name: str, frame: str | None, unit: str) -> str:
    return "_".join(filter(None, [name, frame and frame.lower(), unit]))


def _write(path: str | os.PathLike[str], columns: dict[str, Floats]) -> None:
    with staged(Path(path).expanduser()) as draft:
        np.savetxt(draft, np.column_stack([*columns.values()]), "%.12g", ",", header=",".join(columns), comments="")
