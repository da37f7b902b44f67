"""Approximations of a posterior, from which walkers are started and new places are proposed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..parameters import Floats, Indices, Space

LogDensity = Callable[[Floats], Floats]

# A wide part with heavy tails keeps a walker from sticking in the posterior's own tails.
_WIDE_SHARE, _WIDE_SIZE, _WIDE_FREEDOM = 0.04, 1.4, 3.0
# The share of a mixture that lies within the bounds is measured to this relative error.
INSIDE_ERROR = 0.01
_DRAWS_AT_ONCE, _MOST_DRAWS = 2000, 400_000
# A hill with a smaller share of the posterior is left out.
_LEAST_MASS = 1e-6


class Hill(NamedTuple):
    """A Gaussian that stands for a part of a posterior, whose log is `top` there."""

    centre: Floats
    top: float
    shape: Floats


@dataclass(frozen=True, eq=False)
class Mixture:
    """Student's t distributions. Each *part* has a centre, a shape, degrees of freedom and a share."""

    centres: Floats
    shapes: Floats
    """For each part, a matrix that turns independent numbers into offsets."""
    freedoms: Floats
    shares: Floats

    @classmethod
    def of_gaussians(cls, centres: Floats, shapes: Floats, shares: Floats, freedom: float) -> Mixture:
        """Two parts for each Gaussian: one like it, and a wide one."""
        like = cls(centres, shapes, np.full(len(shares), freedom), shares / shares.sum())
        wide = cls(centres, _WIDE_SIZE * shapes, np.full(len(shares), _WIDE_FREEDOM), like.shares)
        return like.mixed_with(wide, _WIDE_SHARE)

    def mixed_with(self, other: Mixture, share: float) -> Mixture:
        return Mixture(
            np.concatenate([self.centres, other.centres]),
            np.concatenate([self.shapes, other.shapes]),
            np.concatenate([self.freedoms, other.freedoms]),
            np.concatenate([(1 - share) * self.shares, share * other.shares]),
        )

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        parts = random.choice(len(self.shares), count, p=self.shares)
        stretch = np.sqrt(self.freedoms[parts] / random.chisquare(self.freedoms[parts]))
        return np.asarray(self.centres[parts] + stretch[:, None] * self._offsets(parts, random))

    def crank_nicolson(self, points: Floats, sizes: Floats, random: np.random.Generator) -> tuple[Floats, Floats]:
        """Steps that keep to this mixture, and the log odds of the way back. A size of 1 crosses a part."""
        each, squares = self._log_parts(points)
        parts = np.argmax(each + random.gumbel(size=each.shape), axis=0)
        freedoms, centres = self.freedoms[parts], self.centres[parts]
        squares = squares[parts, np.arange(len(points))]
        stretch = np.sqrt((freedoms + squares) / random.chisquare(freedoms + points.shape[1]))
        kept = np.sqrt(1 - sizes**2)[:, None] * (points - centres)
        moved = centres + kept + (sizes * stretch)[:, None] * self._offsets(parts, random)
        return moved, _log_sum(each) - self.log_density(moved)

    def walk(self, points: Floats, sizes: Floats, random: np.random.Generator) -> tuple[Floats, Floats]:
        """Random steps in the shape of a part that lies there, and the log odds of the way back."""
        before = self._log_parts(points)[0]
        parts = np.argmax(before + random.gumbel(size=before.shape), axis=0)
        moved = points + sizes[:, None] * self._offsets(parts, random)
        after = self._log_parts(moved)[0]
        return moved, (after - before)[parts, np.arange(len(points))] - _log_sum(after) + _log_sum(before)

    def log_density(self, points: Floats) -> Floats:
        return _log_sum(self._log_parts(points)[0])

    def memberships(self, points: Floats) -> Floats:
        """The chance that each point came from each part, as (parts, points)."""
        each = self._log_parts(points)[0]
        each = np.exp(each - each.max(axis=0))
        return np.asarray(each / each.sum(axis=0))

    def whitened(self, points: Floats) -> Floats:
        """The offsets from each part in units of its shape, as (parts, points, parameters)."""
        return (points - self.centres[:, None]) @ self._whitenings

    def _offsets(self, parts: Indices, random: np.random.Generator) -> Floats:
        offsets = random.standard_normal((len(parts), self.centres.shape[1]))
        if len(parts) < 4 * len(self.shares):
            return np.asarray((self.shapes[parts] @ offsets[..., None])[..., 0])
        for part in np.unique(parts):
            offsets[parts == part] @= self.shapes[part].T
        return offsets

    def _log_parts(self, points: Floats) -> tuple[Floats, Floats]:
        """Each part's log density and squared distance, as (parts, points)."""
        whitened = self.whitened(points)
        squares, freedoms = np.einsum("kni,kni->kn", whitened, whitened), self.freedoms[:, None]
        return self._heights[:, None] - (freedoms + points.shape[1]) / 2 * np.log1p(squares / freedoms), squares

    @cached_property
    def _whitenings(self) -> Floats:
        # The parameters' units may differ by many powers of ten.
        scales = np.linalg.norm(self.shapes, axis=2, keepdims=True)
        return np.asarray(np.linalg.inv(self.shapes / scales).transpose(0, 2, 1) / scales)

    @cached_property
    def _heights(self) -> Floats:
        from scipy.special import gammaln

        half, freedoms = self.centres.shape[1] / 2, self.freedoms
        heights = gammaln(freedoms / 2 + half) - gammaln(freedoms / 2) - half * np.log(np.pi * freedoms)
        return np.asarray(heights + np.log(self.shares) - np.linalg.slogdet(self.shapes)[1])


def _log_sum(logs: Floats) -> Floats:
    top = logs.max(axis=0)
    return np.asarray(top + np.log(np.exp(logs - top).sum(axis=0)))


class Proposal:
    """The part of a mixture that lies within the bounds, so that no walker spends a step on a draw outside them."""

    def __init__(self, mixture: Mixture, space: Space, random: np.random.Generator) -> None:
        self.mixture, self.space, self._random = mixture, space, random
        inside = tried = 0
        while tried < _MOST_DRAWS and (not inside or 1 / inside - 1 / tried > INSIDE_ERROR**2):
            inside += int(space.holds(mixture.draw(_DRAWS_AT_ONCE, random)).sum())
            tried += _DRAWS_AT_ONCE
        # Where next to nothing lies inside, the search for such draws would cost more than the steps that it saves.
        self._is_cut = inside > tried / 200
        self._inside = inside / tried if self._is_cut else 1.0

    def draw(self, count: int) -> Floats:
        if not self._is_cut:
            return self.mixture.draw(count, self._random)
        points = np.empty((0, len(self.space.free)))
        while len(points) < count:
            more = self.mixture.draw(int(1.2 * count / self._inside), self._random)
            points = np.concatenate([points, more[self.space.holds(more)]])
        return points[:count]

    def log_density(self, points: Floats) -> Floats:
        return np.asarray(self.mixture.log_density(points) - np.log(self._inside))


def shape_at_peak(log_density: LogDensity, peak: Floats, top: float, curvature: Floats, reach: Floats) -> Floats:
    """The root of the fit's covariance, narrowed where the posterior falls from `top` faster than its curvature says.

    It does so on a bound, and where a derivative vanishes. A degenerate direction gets the parameters' reach.
    """
    matrix = curvature + np.diag(1 / reach**2)
    expected = 1 / np.sqrt(matrix.diagonal())
    widths, steep = expected.copy(), np.arange(len(peak))
    for _ in range(60):
        moves = np.diag(widths)[steep]
        sides = log_density(np.concatenate([peak + moves, peak - moves])).reshape(2, -1)
        steep = steep[sides.max(axis=0) < top - 1.5]
        if not steep.size:
            break
        widths[steep] /= 2
    matrix += np.diag(1 / widths**2 - 1 / expected**2)
    values, vectors = np.linalg.eigh(matrix * np.outer(widths, widths))
    return np.asarray(widths[:, None] * vectors / np.sqrt(np.maximum(values, 1e-14)))


def around(hills: Sequence[Hill]) -> Mixture:
    """A Gaussian on each, with a share by Laplace's rule. Small ones get more, in case that rule is wrong."""
    centres, tops, shapes = map(np.array, zip(*hills, strict=True))
    masses = tops + np.linalg.slogdet(shapes)[1]
    masses = np.exp(masses - masses.max())
    matters = (masses > _LEAST_MASS) | (np.arange(len(masses)) == 0)
    shares = masses + 0.1 * masses**0.3 + 1e-12
    return Mixture.of_gaussians(centres[matters], shapes[matters], shares[matters], 40.0 * (2 + centres.shape[1]))


def first_walkers(log_density: LogDensity, proposal: Proposal, peak: Hill, count: int) -> tuple[Floats, Floats]:
    """Draws with a fair posterior, and its log. Those that miss are drawn again, ever nearer the peak."""
    lowest = peak.top - len(peak.centre) - 20
    points, values = np.empty((count, len(peak.centre))), np.full(count, -np.inf)
    for attempt in range(200):
        missing = values < lowest
        if not missing.any():
            return points, values
        offsets = 0.8 ** max(attempt - 2, 0) * (proposal.draw(missing.sum()) - peak.centre)
        # A peak may lie on many bounds at once.
        is_outside = (peak.centre + offsets < proposal.space.low) | (peak.centre + offsets > proposal.space.high)
        points[missing] = peak.centre + np.where(is_outside, -offsets, offsets)
        values[missing] = log_density(points[missing])
    raise ValueError("the walkers cannot start: nearly every model beside the best fit is invalid or out of bounds")
