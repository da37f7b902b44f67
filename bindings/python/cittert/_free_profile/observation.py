"""The data of a fit: their rows, and a plan that is compressed about the disc wherever that is."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.plan_options import plan_options
from .._engine.choices import listed
from .._engine.models import Point
from .._engine.plan import Plan
from .._observation.visibilities import Visibilities
from .basis import Floats

_FEWEST_ROWS_TO_COMPRESS = 20_000
# Compression adds up to 1e-4 × tolerance × Σ w (|V_obs|² + flux²) to χ². For a resolved disc the sum is some tens of
# times Σ w |V_obs|², so this times 1 / Σ w |V_obs|² is the tolerance that keeps it near 0.1.
_TOLERANCE_FOR_UNIT_POWER = 30.0
_DEFAULT_TOLERANCE, _LEAST_TOLERANCE = 1e-6, 1e-9
_ROOM_TO_MOVE = 1.1


class Rows(NamedTuple):
    u: Floats
    v: Floats
    vis: NDArray[np.complex128]
    weights: Floats

    @property
    def baseline(self) -> Floats:
        return np.asarray(np.sqrt(self.u**2 + self.v**2))

    def take(self, index: Any) -> Rows:
        return Rows(self.u[index], self.v[index], self.vis[index], self.weights[index])


class Observation:
    """`Visibilities` and a plan's options, or a `Plan`. A field that the caller chose is kept.

    Attributes:
        rows: The live ones, or None for a plan that keeps no rows.
        count: How many are live.
        longest: The longest of their baselines.
        power: Σ w |V_obs|².
        frequency: The lowest, the weighted mean and the highest, if known.
    """

    def __init__(self, data: Visibilities | Plan, options: dict[str, Any]) -> None:
        self._plan: Plan | None = None
        self._is_given = False
        self.rows: Rows | None = None
        self.power: float
        if isinstance(data, Visibilities):
            columns = {"u": data.u, "v": data.v, "vis": data.vis, "weights": data.weights}
            self._read_rows(columns, plan_options(data._data, options))
        elif not isinstance(data, Plan):
            raise TypeError(f"data must be Visibilities or a Plan, not {type(data).__name__}")
        elif options:
            raise TypeError(f"{', '.join(options)} cannot be given with a Plan, which has its options already")
        elif stored := data._core.compressed():
            self._plan, self._is_given = data, True
            self.count, _, self.power = map(sum, zip(*stored["datasets"], strict=True))
            self.longest = float(stored["limits"][0])
            self.frequency = _span(stored["nodes"]["frequency"], stored["nodes"]["weights"])
        else:
            self._read_plan(data)
        if not (self.count and self.longest):
            raise ValueError("there is nothing to fit: no baseline has a positive weight")

    def _read_plan(self, plan: Plan) -> None:
        columns = plan._core.data()
        if columns["vis"] is None:
            raise ValueError("the plan has no vis and weights to fit")
        basic = {name: columns.pop(name) for name in Rows._fields}
        self._read_rows(basic, columns | {name: x for name, x in plan._options.items() if name != "keep_channels"})
        if plan.field_radius is not None:
            self._plan, self._is_given = plan, True

    def _read_rows(self, columns: dict[str, Any], keywords: dict[str, Any]) -> None:
        self._columns, self._keywords = columns, keywords
        is_live = columns["weights"] > 0
        self._live = slice(None) if is_live.all() else is_live
        self.rows = rows = Rows(**columns).take(self._live)
        self.count, self.longest = len(rows.u), float(rows.baseline.max(initial=0))
        self.power = float(rows.weights @ (rows.vis.real**2 + rows.vis.imag**2))
        self.frequency = _span(self._column("frequency"), rows.weights)

    def _column(self, name: str) -> Any:
        column = self._keywords.get(name)
        return None if column is None else np.broadcast_to(column, self._columns["u"].shape)[self._live]

    @property
    def farthest_pointing(self) -> float:
        return max((float(np.hypot(beam.dra, beam.ddec)) for beam in listed(self._keywords.get("beam"))), default=0.0)

    def centred_on(self, dra: float, ddec: float) -> Rows:
        """The rows with their phases turned to this place."""
        assert self.rows
        curvature = {"w": self._column("w"), "w_centre": self._keywords.get("w_centre", (0.0, 0.0))}
        fringe = Plan(self.rows.u, self.rows.v, **curvature).sample(Point(1.0, dra=dra, ddec=ddec))
        return self.rows._replace(vis=self.rows.vis * fringe.conj())

    def residuals(self, plan: Plan, model: Any) -> Rows:
        assert self.rows
        return self.rows._replace(vis=self.rows.vis - plan.sample(model).ravel()[self._live])

    def plan_for(self, centre: tuple[float, float], radius: float) -> Plan:
        """A plan for a disc there. It is the last one, unless the disc has left its field."""
        plan = self._plan
        if plan is None or not (self._is_given or _holds(plan, centre, radius)):
            field = self._field(centre, radius)
            plan = self._plan = Plan(**self._columns, **self._keywords | field)
        return plan

    def _field(self, centre: tuple[float, float], radius: float) -> dict[str, Any]:
        self._is_given = self._keywords.get("field_radius") is not None
        has_response = self._keywords.get("spectral_response") is not None
        if self._is_given or has_response or self.count < _FEWEST_ROWS_TO_COMPRESS:
            return {}
        field = {"field_radius": _ROOM_TO_MOVE * radius, "field_centre": centre}
        needed = _TOLERANCE_FOR_UNIT_POWER / (1 + self.power)
        if self._keywords.get("precision") == "single":
            return field if needed >= (self._keywords.get("tolerance") or 1e-4) else {}
        tolerance = min(needed, self._keywords.get("tolerance") or _DEFAULT_TOLERANCE)
        return field | {"tolerance": tolerance} if tolerance >= _LEAST_TOLERANCE else {}


def _holds(plan: Plan, centre: tuple[float, float], radius: float) -> bool:
    if plan.field_radius is None:
        return True
    # A little is left for the steps that give derivatives.
    return bool(np.hypot(*np.subtract(centre, plan.field_centre)) + 1.01 * radius < plan.field_radius)


def _span(frequency: Floats | None, weights: Floats) -> tuple[float, float, float] | None:
    if frequency is None or not len(frequency):
        return None
    return float(frequency.min()), float(np.average(frequency, weights=weights)), float(frequency.max())
