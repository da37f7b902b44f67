"""What the layers above may know of a plan, beyond its public members."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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


def nodes_of(plan: Plan) -> Nodes | None:
    """None for a plan that keeps its rows."""
    stored = plan._core.compressed()
    return Nodes(Rows((), **stored["nodes"]), float(stored["limits"][0])) if stored else None


def live_rows(plan: Plan) -> NDArray[np.int64]:
    """How many each dataset has."""
    return np.array([rows for rows, _ in plan._core.log_weights()], np.int64)
