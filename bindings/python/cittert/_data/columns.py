"""The plain record behind `Visibilities`, which readers return and writers take."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import phase_shifts
from .geometry import Geometry
from .labels import Labels, groups
from .origin import Origin
from .windows import Window, correlations_in

SPEED_OF_LIGHT = 299_792_458.0
# Those that the first release had, and that every file holds.
BASIC = ("u", "v", "vis", "weights", "frequency")


class Columns(NamedTuple):
    """In wavelengths, Jy, Jy⁻² and Hz. They are flat, except that a table's are checked and flattened after reading."""

    u: NDArray[Any]
    v: NDArray[Any]
    vis: NDArray[Any]
    weights: NDArray[Any]
    frequency: Any  # an array or None; from a table, also one number for all rows
    w: NDArray[Any] | None = None
    # Those of labels.NAMES that are known, "pointing" and "window".
    labels: Mapping[str, Labels] = MappingProxyType({})
    geometry: Geometry = Geometry()
    origin: Origin | None = None
    windows: tuple[Window, ...] = ()  # the rows' label "window" indexes them
    stokes: str | None = None  # or a correlation, such as "XX"

    def basic(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in BASIC}

    def take(self, index: NDArray[Any]) -> Columns:
        arrays = {name: column[index] for name in (*BASIC, "w") if (column := getattr(self, name)) is not None}
        return self._replace(
            **arrays,
            labels={name: labels.take(index) for name, labels in self.labels.items()},
            geometry=self.geometry._replace(shift=phase_shifts.of_rows(self.geometry.shift, index)),
            origin=self.origin and self.origin.take(index),
        )

    def live(self) -> Columns:
        return self if self.weights.all() else self.take(np.flatnonzero(self.weights))

    def needed(self, name: str, purpose: str) -> Labels:
        if name not in self.labels:
            raise ValueError(f"these visibilities have no {name} column to {purpose}; replace({name}=...) gives one")
        return self.labels[name]

    def series(self) -> NDArray[np.intp]:
        """Numbers each row's dataset, field and window, each of which may have times and frequencies of its own."""
        keys = [self.labels[name].codes for name in ("dataset", "field", "spw") if name in self.labels]
        return groups(keys, len(self.u))[1]

    def window_labels(self) -> tuple[tuple[Window, ...], Labels]:
        """`windows` and their label. Data that have none have one, of which nothing is known."""
        return (self.windows, self.labels["window"]) if self.windows else ((Window(),), Labels.constant(0, len(self.u)))

    def live_windows(self) -> list[Window]:
        """Those that have a live row."""
        windows, labels = self.window_labels()
        if len(labels.values) == 1:
            return [windows[labels.values[0]]] if self.weights.any() else []
        return [windows[place] for place in labels._replace(codes=labels.codes[self.weights > 0]).present()]

    def windows_by_number(self) -> dict[tuple[int, int], Window]:
        """Those of each dataset and spw that has rows. A missing column counts as 0."""
        if not self.windows:
            return {}
        rows = len(self.u)
        columns = [self.labels.get(name, Labels.constant(0, rows)) for name in ("dataset", "spw", "window")]
        first = groups([column.codes for column in columns], rows)[0]
        found = sorted(zip(*(column.take(first).column().tolist() for column in columns), strict=True))
        return {(dataset, spw): self.windows[place] for dataset, spw, place in found}

    def shares_noise(self) -> bool:
        """Whether any live channels do so with their neighbours, by a known response or not."""
        return bool(self.windows) and any(correlations_in(window)[0] for window in self.live_windows())

    def with_windows(self, **facts: Any) -> Columns:
        """With these fields of every window replaced."""
        windows, labels = self.window_labels()
        changed = tuple(window._replace(**facts) for window in windows)
        return self._replace(windows=changed, labels={**self.labels, "window": labels})

    def shortest_wavelength(self) -> float:
        """In metres, and 0 if it is not known."""
        highest = 0.0 if self.frequency is None else np.max(self.frequency, where=self.weights > 0, initial=0.0)
        return SPEED_OF_LIGHT / float(highest) if highest else 0.0
