"""The baselines and frequencies of a fit's data, in a few numbers."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from .._data.instrument import ObservationOptions, column_of
from .._engine.contents import nodes_of, rows_of
from .._engine.plan import Plan
from .measurements import Band
from .planner import Planner


class Coverage:
    """For data with a live row."""

    def __init__(self, planner: Planner) -> None:
        self._data, self._options = planner.data, planner.options

    @property
    def typical_baseline(self) -> float:
        """The weighted root mean square."""
        return self._figures[0]

    @property
    def band(self) -> Band | None:
        return self._figures[1]

    @cached_property
    def _figures(self) -> tuple[float, Band | None]:
        rows: Any = self._data
        if isinstance(rows, Plan):
            rows = nodes.rows if (nodes := nodes_of(rows)) else rows_of(rows)
            frequency = rows.frequency
        else:
            assert isinstance(self._options, ObservationOptions)
            frequency = column_of(rows._data, self._options, "frequency")
        weights = rows.weights
        is_live, total = weights > 0, weights.sum()
        typical = float(np.sqrt(np.sum(weights * (rows.u**2 + rows.v**2), where=is_live) / total))
        if frequency is None:
            return typical, None
        frequency = np.broadcast_to(frequency, weights.shape)
        lowest, highest = frequency.min(where=is_live, initial=np.inf), frequency.max(where=is_live, initial=0.0)
        return typical, Band(float(lowest), float(np.sum(weights * frequency, where=is_live) / total), float(highest))
