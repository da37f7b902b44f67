"""The plain record behind `Visibilities`, which readers return and writers take."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _shifts
from ._geometry import Geometry
from ._labels import Labels
from ._origin import Origin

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
    labels: Mapping[str, Labels] = MappingProxyType({})  # those of _labels.NAMES that are known, and "pointing"
    geometry: Geometry = Geometry()
    origin: Origin | None = None

    def basic(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in BASIC}

    def take(self, index: NDArray[Any]) -> Columns:
        arrays = {name: column[index] for name in (*BASIC, "w") if (column := getattr(self, name)) is not None}
        return self._replace(
            **arrays,
            labels={name: labels.take(index) for name, labels in self.labels.items()},
            geometry=self.geometry._replace(shift=_shifts.of_rows(self.geometry.shift, index)),
            origin=self.origin and self.origin.take(index),
        )

    def live(self) -> Columns:
        return self if self.weights.all() else self.take(np.flatnonzero(self.weights))

    def needed(self, name: str, purpose: str) -> Labels:
        if name not in self.labels:
            raise ValueError(f"these visibilities have no {name} column to {purpose}; replace({name}=...) gives one")
        return self.labels[name]

    def shortest_wavelength(self) -> float:
        """In metres, and 0 if it is not known."""
        highest = 0.0 if self.frequency is None else np.max(self.frequency, where=self.weights > 0, initial=0.0)
        return SPEED_OF_LIGHT / float(highest) if highest else 0.0
