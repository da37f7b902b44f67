"""Each reason to doubt a fit, in a sentence that names the remedy."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.tables import listed
from .._engine.gain_solutions import GainSolutions
from .errors import Errors
from .joint import about
from .measurements import Spots
from .parameters import Floats, Mask, Space
from .search import Search

# In σ: how far past a bound the data must pull for it to matter, and how far off another peak must lie.
_BINDING, _ELSEWHERE = 3.0, 4.0
# The share of the posterior that peaks elsewhere may have.
_MOST_ELSEWHERE = 0.03


def names_of(space: Space, chosen: Mask) -> tuple[str, ...]:
    return tuple(space.free[index] for index in np.flatnonzero(chosen))


def about_search(search: Search) -> list[str]:
    if not search.converged and search.iterations >= search.most_iterations:
        remedy = "start again from these values or from better guesses, or raise max_iterations"
        return [f"the fit has not converged in {search.most_iterations} iterations; {remedy}"]
    if search.on_wall.sum() > 1:
        return [
            "the fit has not converged: it cannot move along an edge of the valid models that several parameters "
            "share. Give bounds, or choose parameters that each have an edge of their own"
        ]
    if not search.converged:
        return [
            "the fit has not converged: the derivatives promise a lower χ², but no step finds it. The model may not "
            "be smooth in its parameters, or the plan's tolerance or precision may be too coarse"
        ]
    return []


def about_errors(search: Search, errors: Errors) -> list[str]:
    likelihood, space, quadratic, notes = search.likelihood, search.space, search.quadratic, []
    pull = abs(quadratic.vector) * np.sqrt(quadratic.covariance(search.degenerate).diagonal())
    binds = search.on_bound & ~search.degenerate & (pull > _BINDING)
    if names := names_of(space, binds & ~search.on_wall):
        notes.append(f"{listed(names)} ended on a bound, and the data would go well past it; check the bound")
    if names := names_of(space, search.on_wall & (binds | ~errors.sampled)):
        uphill = np.sign(quadratic.vector) * search.reach / 1e4
        likelihood.log_posteriors((search.point + search.on_wall * uphill)[None])
        if "only a guess" in likelihood.refusal:
            # That edge is the beam's and not the sky's, so the values on it mean nothing.
            raise ValueError(likelihood.refusal)
        remedy = "an error there is no interval, so use sample() for a limit"
        notes.append(f"{listed(names)} ended where the model turns invalid ({likelihood.refusal}); {remedy}")
    if names := names_of(space, errors.degenerate):
        notes.append(
            f"the fit is degenerate in {listed(names)}: a small change has next to no effect on the model, or one that "
            f"others can undo, so the error is infinite. {likelihood.measurements.about_degeneracy()}"
        )
    if names := names_of(space, errors.rough):
        notes.append(
            f"the posterior of {listed(names)} is far from Gaussian, and a short sampling could not measure it, so "
            "the errors are rough; use sample()"
        )
    return notes


def about_sampling(space: Space, errors: Errors) -> list[str]:
    names = names_of(space, errors.sampled)
    return [f"the posterior is far from Gaussian, so a sampling gave the errors of {listed(names)}"] if names else []


def about_gains(solutions: GainSolutions) -> str:
    """A remark, and no doubt."""
    return f"gains are marginalised for {solutions._in_words()}"


def about_residuals(key: Any, spots: Spots | None) -> list[str]:
    if not (spots and spots.has_structure):
        return []
    remedy = "The model lacks something or is on a wrong peak; look at data.image(model)"
    return [about(key, f"the residuals hold structure, of {spots.found[0]}. {remedy}")]


def about_rivals(searches: list[Search], shares: Floats, errors: Errors) -> list[str]:
    """The best is first."""
    space, points = searches[0].space, np.array([search.point for search in searches])
    distances = abs(points - points[0]) / np.sqrt(errors.covariance.diagonal())
    # One on a bound is the flank of a peak beyond it, such as the best's own twin half a turn away.
    is_flank = np.array([search.on_bound for search in searches])
    is_elsewhere = (distances > _ELSEWHERE).any(axis=1) & ~(is_flank & (distances > _ELSEWHERE)).any(axis=1)
    if (share := shares[is_elsewhere].sum()) <= _MOST_ELSEWHERE:
        return []
    rival = np.argmax(shares * is_elsewhere)
    index = distances[rival].argmax()
    return [
        f"other peaks hold about {share:.0%} of the posterior, such as one with {space.free[index]} = "
        f"{points[rival, index]:.4g}. The errors are those of the best alone; see peaks, or use sample()"
    ]
