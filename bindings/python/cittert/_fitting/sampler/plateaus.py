"""Where a faint component vanishes, its position and shape are free to fill their priors.

Such a *plateau* is far lower than the peak and is no peak itself, but it may be wide enough to hold most of the
posterior. Walkers would seldom find it.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..parameters import Floats, Space
from .proposals import Hill, LogDensity

# In a parameter's own σ: the farthest that it is taken to vanish, and the farthest that the others follow it.
_FARTHEST, _FOLLOWED = 40, 7
# A parameter is free if a move of so many σ changes the log posterior by less than this.
_PROBE, _NO_CHANGE = 4, 0.3
# The share of the peak's mass that is set aside for its rivals.
_RIVALS_SHARE = 0.05


def plateaus(log_density: LogDensity, space: Space, peak: Hill, lowest: float) -> Iterator[Hill]:
    """Those above `lowest` that lie where one parameter is nearest to 0, or at its lower bound; and their rivals."""
    errors = np.linalg.norm(peak.shape, axis=1)
    correlation = (peak.shape / errors[:, None]) @ (peak.shape / errors[:, None]).T
    precision = np.linalg.inv(correlation + 1e-12 * np.eye(len(errors)))
    alone = errors / np.sqrt(precision.diagonal())
    middles, widths = _priors(space)
    narrow = np.flatnonzero(np.isfinite(widths) & (_PROBE * alone < widths))
    for index in range(len(errors)) if narrow.size else ():
        for target in sorted({np.clip(0, space.low[index], space.high[index]), space.low[index]}):
            distance = (target - peak.centre[index]) / errors[index]
            others = narrow[narrow != index]
            if abs(distance) > _FARTHEST or not others.size:
                continue
            point = peak.centre + np.clip(distance, -_FOLLOWED, _FOLLOWED) * correlation[index] * errors
            point = np.clip(point, space.low, space.high)
            point[index] = target
            if (top := log_density(point[None]).item()) < lowest:
                continue
            probes = point + np.diag(_PROBE * alone * np.where(point < middles, 1, -1))[others]
            changes = log_density(probes) - top - (space.log_prior(probes) - space.log_prior(point[None]))
            freed = others[abs(changes) < _NO_CHANGE]
            if not freed.size:
                continue
            held = np.setdiff1d(range(len(errors)), freed)
            shape = np.diag(np.where(np.isfinite(widths), widths, 0.0))
            root = np.linalg.inv(np.linalg.cholesky(precision[np.ix_(held, held)])).T
            shape[np.ix_(held, held)] = errors[held, None] * root
            point[freed] = middles[freed]
            yield Hill(point, top, shape)
            # Noise makes rivals of so faint a component, too many for a fit to have found them all.
            rivals = np.where(np.isin(range(len(point)), freed), middles, peak.centre)
            narrowing = np.linalg.slogdet(peak.shape)[1] - np.linalg.slogdet(shape)[1]
            yield Hill(rivals, peak.top + narrowing + np.log(_RIVALS_SHARE), shape)


def _priors(space: Space) -> tuple[Floats, Floats]:
    """The centre and the σ of a Gaussian that covers each prior. An unlimited one has an infinite σ."""
    middles, widths = space.start.copy(), np.full(len(space.free), np.inf)
    for index, (name, low, high) in enumerate(zip(space.free, space.low, space.high, strict=True)):
        if np.isfinite(high - low):
            middles[index], widths[index] = (low + high) / 2, 0.4 * (high - low)
        if (prior := space.parameters[name].prior) is not None and 0.8 * space.widths[index] < widths[index]:
            middles[index], widths[index] = np.clip(prior.ppf(0.5), low, high), 0.8 * space.widths[index]
    return middles, widths
