"""Places from which a climb may reach another peak.

A parameter is *loose* if the prediction stops following it before it has changed by much more than the residuals
hold, as with the position or the radius of a faint or misplaced component. Only such a one can have a rival. They are
scanned one at a time, drawn together at random, and used to move components onto the peaks of an image.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from .._base import convert
from .._engine.models import Sum
from .function import Sky
from .likelihood import Likelihood
from .parameters import Floats, Indices
from .search import Search

# The steps of a scan to each side where there is no bound, and the most in all.
_OPEN_STEPS, _MOST_STEPS = 30, 240
_DRAWS_FOR_EACH, _MOST_DRAWS, _KEPT_DRAWS = 40, 320, 4
_SPOTS_OF_EACH_SIZE, _MOST_SPOTS, _NEWTON_STEPS = 3, 8, 4


class Start(NamedTuple):
    value: float
    """The log posterior there."""
    point: Floats


def loose_steps(search: Search, likelihood: Likelihood, response: float) -> Floats:
    """A step that resolves the peaks along each loose parameter, and inf for the others.

    Args:
        response: The change in the prediction, in units of the noise, that a parameter must follow linearly.
    """
    point, space, slopes = search.point, search.space, search.quadratic.slopes

    def saturates(indices: Indices, responses: Floats) -> Floats:
        """The distance that should give each response, for each parameter; inf where the likelihood does fall so."""
        wanted = np.multiply.outer(np.outer([-1, 1], responses), 1 / slopes[indices])
        moves = np.clip(point[indices] + wanted, space.low[indices], space.high[indices]) - point[indices]
        points = (point + moves[..., None] * np.eye(len(point))[indices]).reshape(-1, len(point))
        values = likelihood.log_posteriors(np.vstack([point, np.clip(points, space.low, space.high)]))
        falls = 2 * (values[0] - values[1:]).reshape(moves.shape)
        is_short = (falls < (slopes[indices] * moves) ** 2 / 2 - 1).any(axis=0) | np.isinf(falls).all(axis=0)
        return np.where(is_short, abs(wanted[0]), np.inf)

    lengths = np.where(search.lost | search.on_bound, 2 * search.reach, np.inf)
    sloped = np.flatnonzero(~search.lost & (slopes > 0))
    if (loose := sloped[saturates(sloped, np.array([response]))[0] < np.inf]).size:
        ladder = response / 2.0 ** np.arange(max(np.log2(response), 1))
        lengths[loose] = np.minimum(saturates(loose, ladder).min(axis=0), 2 * search.reach[loose])
    return np.asarray(lengths / 4)


def scanned(likelihood: Likelihood, origin: Floats, steps: Floats, is_peak: bool) -> Iterator[Start]:
    """The maxima along each loose parameter, but for the origin if that is a peak."""
    space = likelihood.space
    for index in np.flatnonzero(steps < np.inf):
        here, step = origin[index], steps[index]
        ends = np.array([space.low[index], space.high[index]])
        is_open = np.isinf(ends)
        far = max(_OPEN_STEPS * step, 1.5 * abs(space.start[index] - here))
        ends[is_open] = (here + np.array([-1, 1]) * min(far, _MOST_STEPS / 2 * step))[is_open]
        below, above = (_spaced(distance, step) for distance in abs(ends - here))
        line = np.clip(here + np.concatenate([-below[::-1], [0], above]), space.low[index], space.high[index])
        points = np.repeat(origin[None], len(line), axis=0)
        points[:, index] = line
        values = likelihood.log_posteriors(points)
        # A scan that ends with no bound has not found a maximum there.
        edges = np.where(is_open, np.inf, -np.inf)
        padded = np.concatenate([edges[:1], values, edges[1:]])
        for top in np.flatnonzero((values > padded[:-2] + 1e-3) & (values >= padded[2:])):
            if not (is_peak and abs(top - len(below)) <= 1):
                yield Start(_summit(*padded[top : top + 3]), points[top])


def drawn(likelihood: Likelihood, origin: Floats, steps: Floats, random: np.random.Generator) -> list[Start]:
    """The best of many changes to several loose parameters at once."""
    space, loose = likelihood.space, steps < np.inf
    if loose.sum() < 2:
        return []
    shape = min(_DRAWS_FOR_EACH * loose.sum(), _MOST_DRAWS), len(origin)
    widths = np.where(loose, steps, 0) * np.exp(random.uniform(np.log(2), np.log(_OPEN_STEPS / 2), (shape[0], 1)))
    points = origin + widths * random.standard_normal(shape)
    points = np.where(points < space.low, 2 * space.low - points, points)
    points = np.where(points > space.high, 2 * space.high - points, points)
    points = np.where((space.low <= points) & (points <= space.high), points, origin)
    values = likelihood.log_posteriors(points)
    return [Start(values[k], points[k]) for k in np.argsort(-values)[:_KEPT_DRAWS]]


def placed(likelihood: Likelihood, origins: list[Floats], steps: Floats) -> list[Start]:
    """Each of the origins, with components that loose parameters move put on the peaks of an image that holds them."""
    points, units = [], np.where(steps < np.inf, steps, 0.0)
    best, first = (likelihood.function.one(origin) for origin in (origins[0], origins[-1]))
    for key, sky in best.items():
        slopes = _centre_slopes(likelihood, key, origins[0], units)
        movers = [tuple(np.flatnonzero(column)) for column in slopes.T]
        for group in dict.fromkeys(filter(None, movers)):
            others = [part for part, own in zip(sky.model.components, movers, strict=True) if own != group]
            rest = Sky(Sum(others or [0.0 * sky.model]), sky.calibration)
            spots = likelihood.measurements.spots(key, rest, first[key], _SPOTS_OF_EACH_SIZE)
            own_units = np.where(np.isin(range(len(units)), group), units, 0.0)
            for spot in spots.found[:_MOST_SPOTS] if spots else ():
                for origin in origins:
                    with suppress(ValueError):
                        points.append(_moved(likelihood, key, movers.index(group), origin, own_units, spot.place))
    return list(map(Start, likelihood.log_posteriors(np.array(points)), points)) if points else []


def _spaced(distance: float, step: float) -> Floats:
    """Offsets up to the distance, whose steps grow if it is too far for even ones."""
    if distance <= _MOST_STEPS / 2 * step:
        return np.linspace(0, distance, int(np.ceil(distance / step)) + 1)[1:]
    even = step * np.arange(1, _MOST_STEPS // 2 - _OPEN_STEPS)
    return np.concatenate([even[:-1], np.geomspace(even[-1], distance, _OPEN_STEPS)])


def _summit(before: float, top: float, after: float) -> float:
    """Of the parabola through three values."""
    bend = 2 * top - before - after
    return top + (after - before) ** 2 / (8 * bend) if 0 < bend < np.inf else top


def _centres(likelihood: Likelihood, key: Any, point: Floats) -> Any:
    parts = likelihood.function.one(point)[key].model.components
    return np.array([complex(convert.number("dra", part.dra), convert.number("ddec", part.ddec)) for part in parts])


def _centre_slopes(likelihood: Likelihood, key: Any, point: Floats, units: Floats) -> Any:
    """How far each component moves, east + i north, for one of each parameter's `units`, in that parameter's row."""
    centres = _centres(likelihood, key, point)
    slopes = np.zeros((len(point), len(centres)), complex)
    for index in np.flatnonzero(units):
        share = 0.01 if point[index] + 0.01 * units[index] <= likelihood.space.high[index] else -0.01
        with suppress(ValueError):
            moved = point + share * units * (np.arange(len(point)) == index)
            slopes[index] = (_centres(likelihood, key, moved) - centres) / share
    return slopes


def _moved(likelihood: Likelihood, key: Any, part: int, point: Floats, units: Floats, place: complex) -> Floats:
    """By Newton's method, since a place may be given as a distance and an angle."""
    for _ in range(_NEWTON_STEPS):
        miss, slopes = place - _centres(likelihood, key, point)[part], _centre_slopes(likelihood, key, point, units)
        step = np.linalg.lstsq([slopes[:, part].real, slopes[:, part].imag], [miss.real, miss.imag], rcond=1e-6)[0]
        before, point = point, np.clip(point + step * units, likelihood.space.low, likelihood.space.high)
        if (abs(point - before) <= 0.1 * units).all():
            break
    return point
