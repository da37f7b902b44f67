"""The errors at a peak: those of its curvature where the posterior bears them out, and otherwise a short sampling's."""

from __future__ import annotations

import copy
from typing import NamedTuple

import numpy as np

from .likelihood import Likelihood
from .parameters import Floats, Mask
from .sampling import Peak, draw
from .search import Search

# Each parameter is moved by so many σ, or as far as the bounds allow if that is at least the second.
_CHECKED, _LEAST_CHECKED = 2.0, 0.7
# Errors within this factor of each other are the same error.
_AGREEMENT = 1.25
# A side with no bound is sampled to so many errors, or so many reaches if that is farther.
_BOX_ERRORS, _BOX_REACHES = 6, 3
_EFFECTIVE, _LEAST_EFFECTIVE, _MOST_CALLS = 100, 15, 12_000
# A parameter is not limited if this share of its samples lies in the outer half of a side with no bound.
_UNLIMITED = 0.1
# In log posterior.
_FAINTEST_EFFECT, _HIGHER = 1e-3, 0.5


class Errors(NamedTuple):
    covariance: Floats
    degenerate: Mask
    sampled: Mask
    """Those whose error is the root mean square distance of samples from the peak."""
    rough: Mask
    """Those whose error is known to be off, and could not be sampled."""
    higher: Floats | None = None
    """A sample that lies above the peak, which is then a saddle or a lesser one."""

    @classmethod
    def of_curvature(cls, search: Search) -> Errors:
        none = np.zeros(len(search.point), bool)
        return cls(search.quadratic.covariance(search.degenerate), search.degenerate, none, none)


def checked_errors(search: Search) -> Errors:
    errors, likelihood = Errors.of_curvature(search), search.likelihood.aside()
    # No walker can follow it.
    if search.is_on_ridge:
        return errors
    is_off = _is_not_gaussian(search, likelihood, errors) | _acts(search, likelihood, search.point)
    return _sampled(search, errors, is_off) if is_off.any() else errors


def _is_not_gaussian(search: Search, likelihood: Likelihood, errors: Errors) -> Mask:
    """Moves each parameter both ways, with the others following as the covariance says, and compares the fall."""
    point, space, quadratic = search.point, search.space, search.quadratic
    known = np.flatnonzero(~errors.degenerate)
    covariance = np.nan_to_num(errors.covariance, posinf=0.0)
    axes = covariance[known] / np.sqrt(covariance.diagonal()[known, None])
    axes, owners = np.vstack([axes, -axes]), np.tile(known, 2)
    room = np.where(axes > 0, space.high - point, space.low - point) / axes
    lengths = np.min(room, axis=1, where=axes != 0, initial=_CHECKED)
    is_open = lengths >= _LEAST_CHECKED
    moves, owners = (lengths[:, None] * axes)[is_open], owners[is_open]

    moved = np.clip(point + moves, space.low, space.high)
    values = likelihood.log_posteriors(np.vstack([point, moved]))
    falls, expected = 2 * (values[0] - values[1:] + moves @ quadratic.vector), lengths[is_open] ** 2
    # A straight line leaves a curved valley whose errors are right. One Gauss–Newton step of the others returns to it.
    if (steep := np.flatnonzero((falls > _AGREEMENT**2 * expected) & (falls < np.inf))).size:
        pulls = search.differences.overlaps(point, moved[steep]) + quadratic.prior_curvature * moves[steep]
        steps, own = pulls @ covariance, owners[steep]
        held = steps[np.arange(len(steep)), own] ** 2 / covariance[own, own]
        falls[steep] -= np.sum(steps * pulls, axis=1) - held
    is_off = np.zeros(len(point), bool)
    is_off[np.setdiff1d(known, owners)] = True
    is_off[owners[~(abs(np.log(falls / expected)) < 2 * np.log(_AGREEMENT))]] = True
    return is_off


def _acts(search: Search, likelihood: Likelihood, point: Floats) -> Mask:
    """Which of the parameters with no slope at the peak have an effect when they move far from this point."""
    acts = search.lost.copy()
    if acts.any():
        moves = np.multiply.outer([-_BOX_REACHES, -1, 1, _BOX_REACHES], np.diag(search.reach)[acts])
        points = np.clip(point + moves, search.space.low, search.space.high).reshape(-1, len(acts))
        values = likelihood.log_posteriors(np.vstack([point, points]))
        changes = np.nan_to_num(abs(values[1:] - values[0]), posinf=0.0)
        acts[acts] = (changes > _FAINTEST_EFFECT).reshape(4, -1).any(axis=0)
    return acts


def _sampled(search: Search, errors: Errors, is_off: Mask) -> Errors:
    point, curved = search.point, np.sqrt(errors.covariance.diagonal())
    half = np.maximum(np.where(errors.degenerate, 0, _BOX_ERRORS * curved), _BOX_REACHES * search.reach)
    box = copy.copy(search.space)
    is_open = np.isinf([box.low, box.high]) & ~box.has_prior
    box.low, box.high = np.where(is_open, [point - half, point + half], [box.low, box.high])
    peak = Peak(search.likelihood.aside(space=box), point, search.quadratic.matrix, search.reach)
    try:
        posterior = draw((peak,), _EFFECTIVE, _MOST_CALLS, np.random.default_rng(0), False)
    except ValueError:
        return errors._replace(rough=is_off & ~errors.degenerate)
    samples, values = posterior.chain.reshape(-1, len(point)), posterior.log_probability.ravel()
    if values.max() > peak.likelihood.log_posteriors(point[None]).item() + _HIGHER:
        errors = errors._replace(higher=samples[values.argmax()])
    if min(posterior.effective.values()) < _LEAST_EFFECTIVE:
        return errors._replace(rough=is_off & ~errors.degenerate)

    offsets = samples - point
    moments = offsets.T @ offsets / len(offsets)
    is_far = (is_open[0] & (offsets < -half / 2)) | (is_open[1] & (offsets > half / 2))
    # One parameter may hide another at the peak alone, as inc = 0 hides pa.
    acts = np.any([_acts(search, peak.likelihood, sample) for sample in posterior.chain[-1, :8]], axis=0)
    degenerate = errors.degenerate & ((is_far.mean(axis=0) > _UNLIMITED) | ~acts)
    spread = np.sqrt(moments.diagonal())
    sampled = (abs(np.log(spread / curved)) > np.log(_AGREEMENT)) & ~degenerate
    if not sampled.any():
        return errors
    # The curvature has no noise, so its errors stand wherever the samples agree with them.
    factors = np.where(sampled | degenerate, 1.0, curved / spread)
    covariance = moments * np.outer(factors, factors)
    covariance[degenerate] = covariance[:, degenerate] = np.nan
    covariance[degenerate, degenerate] = np.inf
    return errors._replace(covariance=covariance, degenerate=degenerate, sampled=sampled)
