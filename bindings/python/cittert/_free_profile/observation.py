"""The data of a profile's fit: their rows, and a plan that follows the disc."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._data.instrument import ObservationOptions, column_of
from .._engine.contents import nodes_of, rows_of
from .._engine.models import Disk, Point
from .._engine.plan import Plan
from .._fitting.function import Sky
from .._fitting.planner import Planner
from .._fitting.starts import Samples
from .._observation.visibilities import Visibilities

# For a resolved disc, Σ w flux² is about this many times Σ w |V_obs|².
_POWER_OF_FLUX = 30
# The steps that give derivatives take the disc a little beyond its radius.
_MARGIN = 1.01
# About how many times a fit takes the normal equations.
_USUAL_STEPS = 8


class Observation:
    """`Visibilities` and a plan's options, or a `Plan`. A field that the caller chose is kept.

    Attributes:
        rows: The live ones, or None for a plan that keeps no rows.
        count: How many are live.
        longest: The longest of their baselines.
        power: Σ w |V_obs|².
        frequency: The lowest, the weighted mean and the highest, if known.
    """

    def __init__(self, data: Visibilities | Plan, keywords: dict[str, Any]) -> None:
        self.planner = planner = Planner(data, keywords, may_replace=True)
        self._is_prepared = False
        columns: Any = data
        if isinstance(data, Plan):
            columns = nodes.rows if (nodes := nodes_of(data)) else rows_of(data)
            frequency, w = columns.frequency, columns.w
            if columns.vis is None:
                raise ValueError("the plan has no vis and weights to fit")
        else:
            assert isinstance(planner.options, ObservationOptions)
            frequency, w = (column_of(data._data, planner.options, name) for name in ("frequency", "w"))
        self.count, self.longest = planner.rows, planner.longest
        if not (self.count and self.longest):
            raise ValueError("there is nothing to fit: no baseline has a positive weight")
        self.power = planner.sums[1]

        is_live = columns.weights != 0
        self._live = slice(None) if is_live.all() else is_live
        rows = Samples(columns.u, columns.v, columns.vis, columns.weights).take(self._live)
        self.rows = rows if planner.keeps_rows else None
        frequency, self._w = (x if x is None else np.broadcast_to(x, is_live.shape)[self._live] for x in (frequency, w))
        self.frequency: tuple[float, float, float] | None = None
        if frequency is not None:
            mean = float(np.average(frequency, weights=rows.weights))
            self.frequency = float(frequency.min()), mean, float(frequency.max())

    @property
    def farthest_pointing(self) -> float:
        return max((float(np.hypot(beam.dra, beam.ddec)) for beam in self.planner.options.beams), default=0.0)

    def centred_on(self, dra: float, ddec: float) -> Samples:
        """The rows with their phase centre moved to this place."""
        assert self.rows
        plan = Plan(self.rows.u, self.rows.v, w=self._w, w_centre=self.planner.options.w_centre)
        return self.rows._replace(vis=self.rows.vis * plan.sample(Point(1.0, dra=dra, ddec=ddec)).conj())

    def residuals(self, plan: Plan, model: Any) -> Samples:
        assert self.rows
        return self.rows._replace(vis=self.rows.vis - plan.sample(model).ravel()[self._live])

    def plan_for(self, centre: tuple[float, float], radius: float, modes: int) -> Plan:
        """A plan for a disc there. A fixed flux stands for the profile's, so that the tolerance stays as it is."""
        flux = np.sqrt(_POWER_OF_FLUX * self.power / (self.planner.sums[0] or np.inf))
        disc = Disk(flux, _MARGIN * radius, dra=centre[0], ddec=centre[1])
        if not (self._is_prepared and self.planner.holds(Sky(disc, None))):
            self.planner.prepare(Sky(disc, None), ahead=_USUAL_STEPS * modes)
            self._is_prepared = True
        return self.planner.plan
