"""What the layers above may know of a plan, beyond its public members."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .channels import lines_in
from .epochs import Epochs
from .flat_rows import Rows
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


def live_rows(plan: Plan, model: object = None) -> NDArray[np.float64]:
    """How many independent rows each dataset has in the χ² of a model. A smoothed channel is less than one."""
    return np.array([rows for rows, _ in plan._core.log_weights(bool(lines_in(model)))])
