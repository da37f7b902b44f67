"""`Visibilities`: an observation as flat columns, and what is done to one before and after a fit."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _convert, _core, _pickling, _shifts
from ._files.columns import Columns
from ._files.dispatch import write
from ._files.ms_write import write_ms
from ._models import Model
from ._origin import Origin, common_origin
from ._plan import Plan
from ._statistics import Binned, bin_by_length, scale_from_neighbours, scale_from_residuals

_COLUMNS = ("u", "v", "vis", "weights", "frequency")
# Angles above these were not given in radians. An offset may be any fraction of a degree, or more on short baselines.
_PLAUSIBLE_OFFSET, _PLAUSIBLE_FRINGES = 0.01, 1000
_LARGEST_INCLINATION = np.pi


class Visibilities:
    """An observation, one row for each baseline, time and channel.

    The columns are flat and read-only, and every method returns something new. A row with weight 0, or one that is
    masked, is kept but takes no part in any sum.

    Args:
        u, v: in wavelengths, of any one shape.
        vis: complex, in Jy, of that shape.
        weights: 1 / σ² of the real part, and equally of the imaginary part, in Jy⁻²; broadcast against `u`.
        frequency: in Hz, broadcast against `u`; None if it is not known.
    """

    __module__ = "cittert"

    u: NDArray[np.float64]
    v: NDArray[np.float64]
    vis: NDArray[np.complex128]
    weights: NDArray[np.float64]
    frequency: NDArray[np.float64] | None
    _origin: Origin | None
    _shift: _shifts.Shift

    def __init__(
        self, u: ArrayLike, v: ArrayLike, vis: ArrayLike, weights: ArrayLike, frequency: ArrayLike | None = None
    ) -> None:
        self.__dict__.update(_checked_columns(u, v, vis, weights, frequency), _origin=None, _shift=0j)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"Visibilities cannot be changed; use replace({name}=...) to make new ones")

    def __len__(self) -> int:
        return len(self.u)

    def __repr__(self) -> str:
        live = self.baseline[self.weights > 0] / 1e3
        parts = [f"{len(self)} rows"]
        if live.size:
            parts.append(f"baselines {live.min():.4g} to {live.max():.4g} klambda")
        if self.frequency is not None and len(self):
            ends = np.unique([self.frequency.min(), self.frequency.max()]) / 1e9
            parts.append(" to ".join(f"{end:.7g}" for end in ends) + " GHz")
        return f"<Visibilities: {', '.join(parts)}>"

    def __getstate__(self) -> dict[str, Any]:
        origin = self._origin and {**self._origin._asdict(), "path": str(self._origin.path)}
        if origin:
            # The first release knows of a shift only from here.
            origin |= {"dra": self._shift.real, "ddec": self._shift.imag}
        return _pickling.versioned({"columns": self._columns(), "origin": origin, "shift": self._shift})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = _pickling.unversioned(state)
        origin, shift = None, state.get("shift", 0j)
        if stored := state["origin"]:
            origin = Origin(Path(stored["path"]), stored["column"], stored["polarisation"], stored["cells"])
            shift = complex(stored["dra"], stored["ddec"])
        self.__dict__.update(_checked_columns(**state["columns"]), _origin=origin, _shift=shift)

    @property
    def baseline(self) -> NDArray[np.float64]:
        """Each row's distance from the origin of the uv plane, in wavelengths."""
        return np.asarray(np.hypot(self.u, self.v))

    def plan(self, **options: Any) -> Plan:
        """A `Plan` for these data, with any of its options. A beam left at the centre of shifted data warns."""
        plan = Plan(self.u, self.v, self.vis, self.weights, **{"frequency": self.frequency, **options})
        _shifts.warn_of_centred_beam(self._shift, plan.beam)
        return plan

    def replace(self, **columns: ArrayLike | None) -> Visibilities:
        """The same rows with some columns replaced, as in `data.replace(weights=0.8 * data.weights)`."""
        moved = not {"u", "v"}.isdisjoint(columns)
        data = Visibilities(**{**self._columns(), **columns})
        # Shifts that differ from row to row say nothing of other rows.
        shift = self._shift if np.shape(self._shift) in ((), data.u.shape) else 0j
        return data._from(None if moved else self._origin, shift)

    def select(
        self,
        rows: Any = None,
        *,
        baseline: tuple[float | None, float | None] | None = None,
        frequency: tuple[float | None, float | None] | None = None,
    ) -> Visibilities:
        """Some of the rows.

        Args:
            rows: a boolean mask, indices or a slice.
            baseline: the shortest and the longest to keep, in wavelengths; None for no limit.
            frequency: the lowest and the highest to keep, in Hz.
        """
        index = np.arange(len(self))[slice(None) if rows is None else rows].reshape(-1)
        if baseline is not None:
            index = index[_within(self.baseline[index], baseline, "baseline")]
        if frequency is not None:
            if self.frequency is None:
                raise ValueError("these visibilities have no frequencies to select by")
            index = index[_within(self.frequency[index], frequency, "frequency")]
        columns = {name: column[index] for name, column in self._columns().items() if column is not None}
        origin = self._origin and self._origin._replace(cells=self._origin.cells[index])
        return Visibilities(**columns)._from(origin, _shifts.of_rows(self._shift, index))

    def join(self, *others: Visibilities) -> Visibilities:
        """These rows followed by those of `others`, which should have the same phase centre."""
        parts = [self, *others]
        if not all(isinstance(part, Visibilities) for part in parts):
            raise TypeError("join takes Visibilities one by one; for a list, call Visibilities.join(*parts)")
        if len({part.frequency is None for part in parts}) > 1:
            raise ValueError("only some parts have frequencies; give the others theirs with replace(frequency=...)")
        names = _COLUMNS[:-1] if self.frequency is None else _COLUMNS
        columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        shift = _shifts.joined([part._shift for part in parts], [len(part) for part in parts])
        origin = None if np.ndim(shift) else common_origin([part._origin for part in parts])
        return Visibilities(**columns)._from(origin, shift)

    def shift(self, *, dra: float = 0.0, ddec: float = 0.0) -> Visibilities:
        """Move the phase centre `dra` east and `ddec` north, in radians: a source at that offset ends up centred.

        The dishes still point at the old centre, so a primary beam then belongs at (-dra, -ddec).
        """
        longest = np.max(self.baseline, where=self.weights > 0, initial=1.0)
        largest = max(_PLAUSIBLE_OFFSET, _PLAUSIBLE_FRINGES / longest)
        dra, ddec = _angle("dra", dra, largest, "arcsec"), _angle("ddec", ddec, largest, "arcsec")
        step = complex(dra, ddec)
        return self.replace(vis=self._times_fringe(self.vis, -step))._from(self._origin, self._shift + step)

    def deproject(self, *, inc: float, pa: float, dra: float = 0.0, ddec: float = 0.0) -> Visibilities:
        """The data as if a thin disc with this geometry were centred and face-on, with its major axis along v.

        The amplitudes are not changed, so the total flux stays the observed one.
        """
        inc, pa = _angle("inc", inc, _LARGEST_INCLINATION, "deg"), _angle("pa", pa, np.inf, "deg")
        u = (self.u * np.cos(pa) - self.v * np.sin(pa)) * abs(np.cos(inc))
        v = self.u * np.sin(pa) + self.v * np.cos(pa)
        return self.shift(dra=dra, ddec=ddec).replace(u=u, v=v)

    def bin(self, bins: int | ArrayLike = 50) -> Binned:
        """Weighted means in rings of baseline length, with their errors.

        Args:
            bins: the number of equal rings from the shortest baseline to the longest, or their edges in wavelengths.
        """
        live = self._live()
        edges = bins if np.ndim(bins) == 0 else _convert.real("bins", bins)
        return bin_by_length(live.baseline, live.vis, live.weights, edges)

    def residuals(self, model: Model | ArrayLike, **options: Any) -> Visibilities:
        """The data less a model, or less an array of one visibility a row. `options` are those of `Plan`."""
        return self.replace(vis=self.vis - self._sample(model, options))

    def weight_scale(self, model: Model | ArrayLike | None = None, **options: Any) -> float:
        """The factor to multiply the weights by, so that they match the data's scatter.

        The scatter is taken about `model`, which must fit well; with none, between near neighbours in the uv plane.
        Sky that is left in it counts as noise, and lowers the estimate. Noise that neighbours share raises it.
        Observations whose weights are off by different factors are best scaled one by one, before they are joined.
        """
        if model is None:
            live = self._live()
            return scale_from_neighbours(live.u, live.v, live.vis, live.weights, live.frequency)
        live = self.residuals(model, **options)._live()
        return scale_from_residuals(live.vis, live.weights)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save in frank's layout: as NumPy arrays if `path` ends in .npz, or else as text (.gz, .bz2 and .xz too)."""
        write(path, Columns(**self._columns()))

    def write_ms(
        self,
        path: str | os.PathLike[str],
        model: Model | ArrayLike,
        *,
        residual: bool = False,
        progress: bool = True,
        **options: Any,
    ) -> None:
        """Copy the Measurement Set that these data were read from, with a model's visibilities in their place.

        Whatever is not among these rows is flagged in the copy. The original is only read.

        Args:
            path: of the copy, which must not exist.
            model: a model, or an array of one visibility a row.
            residual: write the original's data less the model, instead of the model.
            progress: whether a slow write shows a progress bar.
            options: those of `Plan`.
        """
        if self._origin is None:
            raise ValueError(
                "write_ms needs visibilities that were read from one Measurement Set, with u and v as they were; "
                "they may have been selected, shifted or reweighted, but not deprojected or joined to other data"
            )
        unshifted = self._times_fringe(self._sample(model, options), self._shift)
        write_ms(Path(path).expanduser(), Columns(**self._columns()), self._origin, unshifted, residual, progress)

    def _columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _COLUMNS}

    def _from(self, origin: Origin | None, shift: _shifts.Shift = 0j) -> Visibilities:
        self.__dict__.update(_origin=origin, _shift=shift)
        return self

    def _live(self) -> Visibilities:
        return self if self.weights.all() else self.select(self.weights > 0)

    def _times_fringe(self, vis: NDArray[np.complex128], offset: _shifts.Shift) -> NDArray[np.complex128]:
        with np.errstate(invalid="ignore"):  # rows of weight 0 may hold inf
            return np.asarray(vis * np.exp(2j * np.pi * (self.u * offset.real + self.v * offset.imag)))

    def _sample(self, model: Model | ArrayLike, options: dict[str, Any]) -> NDArray[np.complex128]:
        """One visibility for each row."""
        values = self.plan(**options).sample(model) if isinstance(model, Model) else model
        if np.shape(values) != self.u.shape:
            raise ValueError(
                f"expected one model, or one visibility for each of {len(self)} rows, not {np.shape(values)}"
            )
        return self.replace(vis=values).vis


def _checked_columns(u: Any, v: Any, vis: Any, weights: Any, frequency: Any) -> dict[str, Any]:
    if vis is None or weights is None:
        raise TypeError("Visibilities need both vis and weights")
    rows = _convert.rows(u, v, vis, weights, frequency)
    columns = {name: getattr(rows, name) for name in _COLUMNS}
    with _convert.indices_in(rows.shape):
        _core.check_rows(rows)
    for column in columns.values():
        if column is not None:
            column.flags.writeable = False  # of a view, so the caller's array is not affected
    return columns


def _angle(name: str, value: Any, largest: float, likely_unit: str) -> float:
    angle = _convert.number(name, value)
    if not np.isfinite(angle):
        raise ValueError(f"{name} is NaN or inf")
    if abs(angle) > largest:
        raise ValueError(
            f"{name} is {angle:g} radians; if that is in {likely_unit}, multiply it by cittert.{likely_unit}"
        )
    return angle


def _within(values: NDArray[np.float64], limits: tuple[Any, Any], name: str) -> NDArray[np.bool_]:
    low, high = (
        default if limit is None else _convert.number(name, limit)
        for limit, default in zip(limits, (-np.inf, np.inf), strict=True)
    )
    if not low <= high:
        raise ValueError(f"{name} must be (lowest, highest), not {limits}")
    return np.asarray((low <= values) & (values <= high))
