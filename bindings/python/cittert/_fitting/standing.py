"""What `compare` needs to know of a fit, in a form that files and pickles keep."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._engine.models import Point
from .archive import plain
from .function import Sky
from .joint import Joint
from .weights import Weights

Standing = dict[str, Any]
"""Plain data. At the best fit: `log_likelihood`, `chi2` on the given weights, and the number of `parameters`. For
each of the data's `parts`, by key: a `signature` of its values, whether the function `scales_itself`, and the
`counts`, `chi2` and `scales` of its datasets. A posterior adds the `mean_log_likelihood` of its samples."""


def standing_of(data: Joint, weights: Weights, parameters: int, chi2: float, log_likelihood: float) -> Standing:
    parts = {}
    for key, part in data.parts.items():
        # An empty sky's likelihood depends on the data and their noise, and on no beam and no gains.
        blank = Point(0.0).shift(*part.plan.field_centre)
        parts[str(key)] = {
            "signature": np.asarray(part.log_likelihoods(Sky(blank, None))).item(),
            "scales_itself": key in weights.scaled_by_function,
            "counts": weights.scatters[key].counts,
            "chi2": weights.scatters[key].chi2,
            "scales": data.scales[key],
        }
    return dict(plain({"parts": parts, "parameters": parameters, "chi2": chi2, "log_likelihood": log_likelihood}))
