"""What the layers above may know of a plan, beyond its public members."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .calibration import Calibration, calibrated
from .channels import lines_in
from .epochs import Epochs
from .flat_rows import Rows
from .gain_solutions import GainSolutions
from .gains import Gains
from .models import Model
from .options import Options
from .plan import Plan


class Nodes(NamedTuple):
    """All that a plan from pieces holds."""

    rows: Rows
    longest_baseline: float
    """Among the rows that the nodes stand for."""


def options_of(plan: Plan) -> Options:
    return plan._options


def rows_of(plan: Plan) -> Rows:
    """A copy, for a plan that keeps them."""
    return Rows(plan.shape, **plan._core.data())


def epochs_of(plan: Plan) -> Epochs | None:
    """None for a plan whose frequencies cannot be shifted."""
    return plan._epochs


def nodes_of(plan: Plan) -> Nodes | None:
    """None for a plan that keeps its rows."""
    stored = plan._core.compressed()
    return Nodes(Rows((), **stored["nodes"]), float(stored["limits"][0])) if stored else None


def solved_under(
    plan: Plan, model: Model, calibration: Calibration | None, priors: Gains | None = None
) -> dict[str, Any]:
    """The columns of the best gains, under the plan's priors or these; each dataset's `chi2`; and `marginal_chi2`."""
    others = replace(plan._options, gains=priors).for_core()["priors"]
    return plan._core_for(model).solve_gains(calibrated(model, calibration), others)


def factors_in(plan: Plan, solutions: GainSolutions) -> NDArray[np.complex128]:
    """What a plan's own solutions multiply each of its live rows by."""
    rows, solved = rows_of(plan), plan._options.legend
    assert solved is not None and rows.interval is not None
    dataset = np.zeros(len(rows.u), np.int64) if rows.dataset is None else rows.dataset
    shape = plan.datasets, int(rows.interval.max()) + 1, int(solved["antenna"].max()) + 1
    keys = np.ravel_multi_index((solutions.dataset, solutions.interval, solutions.antenna), shape)
    ends = (
        np.ravel_multi_index((dataset, rows.interval, solved["antenna"][end]), shape, "clip")
        for end in (rows.antenna1, rows.antenna2)
    )
    first, second = (solutions.gain[np.searchsorted(keys[:-1], end)] for end in ends)
    return np.asarray(first * second.conj())


def free_gains(plan: Plan) -> NDArray[np.float64]:
    """How many of each dataset's numbers the free gains use up."""
    return np.array(plan._core.free_gains()) if plan.gains else np.zeros(plan.datasets)


def live_rows(plan: Plan, model: object = None) -> NDArray[np.float64]:
    """How many independent rows each dataset has in the χ² of a model. A smoothed channel is less than one."""
    return np.array([rows for rows, _ in plan._core.log_weights(bool(lines_in(model)))])
