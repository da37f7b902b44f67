"""The evidence, from the ratios of posterior to proposal that a sampling computes anyway."""

from __future__ import annotations

import numpy as np

from ..parameters import Floats, Space
from .proposals import INSIDE_ERROR


def log_prior_mass(space: Space) -> float | None:
    """The log of the integral of `space.log_prior`'s density, or None if it has no finite one."""
    total = 0.0
    for name, low, high in zip(space.free, space.low, space.high, strict=True):
        prior = space.parameters[name].prior
        if prior is None:
            total += np.log(high - low)
        elif (low, high) != tuple(prior.support()):
            total += np.log(max(prior.cdf(high) - prior.cdf(low), prior.sf(low) - prior.sf(high)))
    return float(total) if np.isfinite(total) else None


def mean_weight(offered: Floats) -> tuple[float, float]:
    """The log of a density's integral, and its error, from the log of density over proposal at independent draws."""
    weights = np.exp(offered - offered.max())
    error = weights.std() / weights.mean() / np.sqrt(weights.size)
    return float(offered.max() + np.log(weights.mean())), float(np.hypot(error, INSIDE_ERROR))


def bridge(held: Floats, offered: Floats) -> tuple[float, float] | None:
    """The log of a density's integral, and its error, by Bennett's acceptance ratio (bridge sampling).

    Unlike the mean of importance weights, it has a finite variance however poor the proposal's tails are.

    Args:
        held, offered: The log of density over proposal, as (jumps, walkers): where each walker stood, and at the
            draw that it was offered.
    """
    from scipy.optimize import brentq
    from scipy.special import expit

    if not np.isfinite(offered).any():
        return None
    middle = float(np.median(held))
    held, offered = held - middle, offered - middle

    def excess(log_integral: float) -> Floats:
        return np.asarray(np.sum(expit(offered - log_integral) - expit(log_integral - held), axis=0))

    low, high = min(held.min(), offered.max()) - 50, max(held.max(), offered.max()) + 50
    root = brentq(lambda guess: excess(guess).sum(), low, high, xtol=1e-6)
    slope = sum(np.sum(expit(ratios - root) * expit(root - ratios)) for ratios in (held, offered))
    # The walkers are nearly independent of each other, whatever the memory of each.
    scatter = np.linalg.norm(excess(root)) / max(slope, 1e-300)
    # With hardly any overlap, the few terms that count say nothing of their own scatter.
    error = scatter if slope > 3 else max(scatter, 1 / np.sqrt(max(slope, 1e-300)))
    return middle + root, float(np.hypot(error, INSIDE_ERROR))
