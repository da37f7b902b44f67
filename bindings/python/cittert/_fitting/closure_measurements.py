"""Closure quantities, as the measurements of a fit: visibilities with free gains for each time and channel."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._closures.closures import Closures
from .._engine.contents import factors_in, options_of, rows_of
from .function import Sky
from .planner import Planner, summed_flux
from .visibility_measurements import VisibilityMeasurements


class ClosureMeasurements(VisibilityMeasurements):
    @classmethod
    def of(cls, closures: Closures, options: dict[str, Any]) -> ClosureMeasurements:
        if options:
            raise TypeError(f"{', '.join(options)} cannot be given with Closures; give options to data.closures()")
        return cls(Planner(closures.plan, {}))

    @property
    def band(self) -> None:
        return None

    def spots(self, sky: Sky, around: Sky, each: int) -> None:
        return None

    def gains(self, sky: Sky) -> None:
        return None

    def notes(self, best: Sky) -> list[str]:
        plan = self.plan
        factors = abs(factors_in(plan, plan.solve_gains(*best)))
        deepest = np.max(factors * np.sqrt(np.asarray(rows_of(plan).weights)))
        if (in_sigmas := plan.tolerance * summed_flux(best) * deepest) < 1:
            return []
        return [
            f"the model is so faint on some baselines that its own error may reach {in_sigmas:.2g} σ there; "
            "give data.closures() a lower tolerance, or give the model some compact emission"
        ]

    def about_degeneracy(self) -> str:
        kinds = {"phases": "Closure phases", "amplitudes": "Closure amplitudes", None: "Closure quantities"}
        unseen = {"phases": ", nor any symmetric blur", "amplitudes": ", nor a turn by 180°", None: ""}
        only = options_of(self.plan).only
        return (
            f"{kinds[only]} see neither the total flux nor the position of the whole model{unseen[only]}, "
            "so hold one component's flux and position fixed"
        )
