"""What free gains hide from a fit: with free phases the position, and with free amplitudes the flux."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._engine.contents import options_of
from .._engine.gains import widths_of
from .._engine.plan import Plan
from .dataset_gains import direct_equations
from .function import Sky, stacked_skies
from .measurements import Equations

# By precision: the phase of a small shift on the longest baseline, in radians.
_SMALL_PHASE = {"double": 1e-6, "single": 1e-3}


class Freedom(NamedTuple):
    """Whether every antenna's is free."""

    phase: bool
    amplitude: bool

    @classmethod
    def of(cls, plan: Plan) -> Freedom:
        options = options_of(plan)
        if options.gains is None or options.legend is None:
            return cls(False, False)
        antennas = options.legend["antenna"], options.legend["name"]
        both = options.gains.phase, options.gains.amplitude
        return cls(*(options.only is not None or bool(np.isinf(widths_of(one, *antennas)).all()) for one in both))

    def remedy(self) -> str:
        unseen = " nor ".join(["the total flux"] * self.amplitude + ["the position"] * self.phase)
        held = " and ".join(["flux"] * self.amplitude + ["position"] * self.phase)
        verb = "see neither" if all(self) else "do not see"
        return f"{verb} {unseen} of the whole model, so hold one component's {held} fixed"


def without_shifts(plan: Plan, longest: float, batch: Sky, walkers: int, centre: Sky) -> Equations:
    """The equations with whatever part of a change is a shift taken out.

    Baselines that turn within an interval, or do not quite close, leave a trace of the position under free phases. A
    fit would chase noise with that.
    """
    step = _SMALL_PHASE[plan.precision] / (2 * np.pi * (longest or 1.0))
    each = [batch.of_walkers(walker) for walker in range(walkers)]
    shifted = [centre._replace(model=centre.model.shift(*offset)) for offset in ((step, 0.0), (0.0, step))]
    matrix, vector = direct_equations(plan, stacked_skies([*each, *shifted]), centre)
    shifts = matrix[walkers:, walkers:]
    # Where the gains take up a shift whole, only its square and rounding are left.
    noise = _SMALL_PHASE[plan.precision] ** 4 * plan.chi2(0.0 * centre.model, centre.calibration)
    taken = matrix[:walkers, walkers:] @ np.linalg.inv(shifts + (noise or 1.0) * np.eye(2))
    return Equations(
        matrix[:walkers, :walkers] - taken @ matrix[walkers:, :walkers], vector[:walkers] - taken @ vector[walkers:]
    )
