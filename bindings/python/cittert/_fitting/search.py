"""The search for the posterior's peak.

It climbs by Gauss–Newton steps in a trust region, in *rounds*. A round counts each parameter in units of its *reach*,
the distance over which the linear model can be trusted, and ends when those units are out of date.
"""

from __future__ import annotations

import copy

import numpy as np

from .._base.gauss_newton import Trial, descend
from .differences import Differences
from .likelihood import Likelihood
from .parameters import Floats, Mask
from .quadratic import Quadratic

# Falls of −2 ln P, at a reduced χ² of 1: too small to go on for, too small to matter, and a sign that the end is near.
_NEGLIGIBLE, _HARMLESS, _NEAR = 1e-4, 0.1, 30.0
# A round ends when a slope has changed by this factor, or a parameter has gone this many reaches.
_MOST_DRIFT, _MOST_REACHES = 5.0, 5.0
_MOST_ESCAPES, _MOST_INVALID_TRIALS = 3, 3
# In reaches.
_MOST_ERROR = 10
_USUAL_ITERATIONS = 8


def usual_models(parameters: int) -> int:
    """About how many a search computes."""
    return _USUAL_ITERATIONS * (parameters + 3)


class Search:
    """One climb from the start. Besides the rounds, it deals with what a trust region is blind to: *walls*, where the
    model turns invalid, and saddles.

    Attributes:
        point, value, quadratic: The best so far, its log posterior, and the shape of that around it.
        first_reach: The reach at the start.
        low, high: The bounds, drawn in to where the model has been found to turn invalid.
    """

    quadratic: Quadratic
    value: float

    def __init__(self, likelihood: Likelihood, most_iterations: int, start: Floats | None = None) -> None:
        space = likelihood.space
        start = space.start if start is None else start
        self.likelihood, self.space, self.most_iterations = likelihood, space, most_iterations
        self.point, self.low, self.high = start, space.low, space.high
        self.reach = np.minimum(space.widths, np.where(start == 0, 1.0, abs(start)))
        self.first_reach = self.reach
        self.iterations, self.converged = 0, False
        self.differences = Differences(likelihood, start)
        self._is_final, self._gain, self._variance = False, np.inf, 1.0

    @property
    def on_bound(self) -> Mask:
        return np.asarray((self.point <= self.low) | (self.point >= self.high))

    @property
    def on_wall(self) -> Mask:
        """Where the model turns invalid, short of the bounds that were given."""
        return np.asarray(self.on_bound & (self.space.low < self.point) & (self.point < self.space.high))

    @property
    def lost(self) -> Mask:
        """Those whose error would lie so far beyond their reach that it means nothing."""
        is_lost = self.quadratic.slopes * self.reach * _MOST_ERROR < np.sqrt(self._variance)
        return np.asarray(is_lost & ~self.space.has_prior)

    @property
    def degenerate(self) -> Mask:
        return np.asarray(self.quadratic.degenerate | self.lost)

    @property
    def is_on_ridge(self) -> bool:
        """Whether some parameters undo each other exactly, or free gains undo one that has no prior."""
        return bool(((self.degenerate & ~self.lost) | (self.lost & self.differences.is_hidden)).any())

    def run(self) -> Search:
        """Returns the search that ended best: this one, or one that got off a saddle on which this one ended."""
        self._move(self.point)
        if self._has_arrived():
            self._measure_reach()
        self._climb()
        best = self
        for _ in range(_MOST_ESCAPES):
            other = best._escape() if best.converged else None
            if other is None:
                break
            best.iterations = other.iterations
            self.likelihood.settle(best.point[None])
            best.value, value = self._values(np.array([best.point, other.point]))
            if not 2 * (value - best.value) > _HARMLESS * best._variance:
                break
            best = other
        self.likelihood.settle(best.point[None])
        return best

    def _climb(self) -> None:
        self.converged = False
        while self.iterations < self.most_iterations:
            is_stalled = not self._has_arrived() and self._round()
            if not (is_stalled or self._has_arrived()):
                continue
            if not self._is_final:
                self._move(self.point, final=True)
                continue
            has_walls = (self.low != self.space.low).any() or (self.high != self.space.high).any()
            if (is_stalled and self._poll()) or ((is_stalled or has_walls) and self._find_walls()):
                continue
            self.converged = self._has_arrived() or self._step(self._flat())[1] < _HARMLESS * self._variance
            self._take_last_step()
            # Two walls may be one that runs aslant, along which the peak lies elsewhere.
            self.converged = bool(self.converged and self.on_wall.sum() < 2)
            return
        self._move(self.point, final=True)

    def _values(self, points: Floats) -> Floats:
        return self.likelihood.log_posteriors(points)

    def _step(self, held: Mask | bool = False) -> tuple[Floats, float]:
        low, high = np.where(held, 0.0, [self.low - self.point, self.high - self.point])
        return self.quadratic.step(low, high)

    def _has_arrived(self) -> bool:
        return self._gain < _NEGLIGIBLE * self._variance

    def _move(self, point: Floats, value: float | None = None, final: bool = False) -> bool:
        """Goes to a valid point and measures the slopes there. Returns whether earlier values no longer compare."""
        is_new = self.likelihood.settle(point[None], usual_models(len(point)) if self._gain > _NEAR else 0)
        self.point = point
        self.value = self._values(point[None]).item() if is_new or value is None else value
        self._is_final = final or self._gain < _NEAR * self._variance
        equations = self.differences.equations(point, self._is_final)
        self.quadratic = Quadratic(equations, point, self.space, self.likelihood.is_single)
        self._gain = self._step()[1]
        if self._gain < _NEAR:
            # Weights that are far too small must not end the search early.
            self._variance = float(np.clip(self.likelihood.chi2(point) / self.likelihood.measurements.count, 1e-12, 1))
        self.iterations += 1
        return is_new

    def _measure_reach(self) -> None:
        slopes, vector = self.quadratic.slopes, self.quadratic.vector
        # The prediction may have to change by as much as its own size or, if it is still faint, the data's.
        response = max(self.differences.signal, np.max(abs(vector) / slopes, where=slopes > 0, initial=0.0))
        response = max(response, np.sqrt(self._variance))
        measured = self.differences.reaches(self.point, np.where(vector < 0, -1.0, 1.0), slopes, response)
        assumed = np.where(self.space.has_prior, self.space.widths, self.reach)
        reach = np.where(self.differences.responds, measured, assumed)
        self.reach = np.minimum(reach, self.space.high - self.space.low)
        if self.iterations == 1:
            self.first_reach = self.reach

    def _moving(self) -> Mask:
        is_pinned = self.quadratic.is_pinned(self.low - self.point, self.high - self.point)
        return np.asarray(((self.quadratic.slopes > 0) | self.space.has_prior) & ~is_pinned)

    def _round(self) -> bool:
        """Returns whether it stalled: no step that is long enough to matter is uphill."""
        self._measure_reach()
        origin, first_slopes, moving = self.point, self.quadratic.slopes, self._moving()
        invalid_trials, has_met_wall = 0, False

        def attempt(radius: float) -> Trial | None:
            nonlocal invalid_trials, has_met_wall
            step, gain = self.quadratic.step(self.low - self.point, self.high - self.point, radius * self.reach)
            if not 2 * abs(self.quadratic.vector @ step) >= _NEGLIGIBLE * self._variance / 10:
                return None
            point = self._landing(step)[0]
            value = self._values(point[None]).item()
            invalid_trials += value == -np.inf
            if has_met_wall := value == -np.inf and invalid_trials == _MOST_INVALID_TRIALS and self._find_walls():
                return None
            return Trial(float(np.linalg.norm(step / self.reach)), gain, 2 * (value - self.value), (point, value))

        for point, value in descend(attempt):
            is_new = self._move(point, value)
            drift = self.quadratic.slopes[moving] / first_slopes[moving]
            has_drifted = (drift > _MOST_DRIFT).any() or (drift < 1 / _MOST_DRIFT).any()
            is_far = (abs(point - origin) > _MOST_REACHES * self.reach).any()
            is_outdated = is_new or has_drifted or is_far or (self._moving() != moving).any()
            if is_outdated or self._has_arrived() or self.iterations >= self.most_iterations:
                return False
        return not has_met_wall

    def _flat(self) -> Mask:
        """The parameters whose slope says little of where they belong."""
        curvature, slope = self.quadratic.matrix.diagonal(), abs(self.quadratic.vector)
        is_weak = curvature * self.reach**2 < np.maximum(self._variance, slope * self.reach)
        return np.asarray(is_weak | (abs(self._step(is_weak)[0]) > self.reach))

    def _best_of(self, moves: Floats) -> tuple[Floats, float]:
        points = np.clip(self.point + moves, self.low, self.high)
        values = self._values(points)
        return points[values.argmax()], values.max()

    def _poll(self) -> bool:
        """Tries moves that the trust region would not, and returns whether one was better."""
        # Where a slope all but vanishes, the full step would leave for a twin many turns away.
        steps = [np.clip(self._step(held)[0], -self.reach, self.reach) for held in (False, self._flat())]
        alone = np.diag(np.minimum(self.reach, 10 / np.sqrt(self.quadratic.matrix.diagonal())))
        directions = np.vstack([*steps, alone, -alone, np.diag(steps[0])])
        point, value = self._best_of(np.vstack([share * directions for share in (1, 0.1, 0.01)]))
        is_better = 2 * (value - self.value) > _HARMLESS * self._variance / 10
        if is_better:
            self._move(point, value)
        return bool(is_better)

    def _find_walls(self) -> bool:
        """Makes a bound of each place, just uphill, where the model turns invalid. Returns whether they changed."""
        uphill = np.diag(np.sign(self.quadratic.vector) * self.reach / 4)
        low, high = self.space.low.copy(), self.space.high.copy()
        nearness = np.minimum(1e-6 * self.reach, 1e-3 / self.quadratic.slopes)
        beyond = np.clip(self.point + uphill, low, high)
        for index in np.flatnonzero(self._values(beyond) == -np.inf):
            valid, invalid = self.point, beyond[index]
            for _ in range(36):
                middle = (valid + invalid) / 2
                valid, invalid = (middle, invalid) if self._values(middle[None]) > -np.inf else (valid, middle)
            is_here = abs(valid[index] - self.point[index]) < nearness[index]
            (high if uphill[index, index] > 0 else low)[index] = (self.point if is_here else valid)[index]
        old, new = np.array([self.low, self.high]), np.array([low, high])
        has_changed = bool(((new < old - nearness) | (new > old + nearness)).any())
        self.low, self.high = low, high
        if has_changed:
            self._move(self.point, self.value, final=True)
        return has_changed

    def _landing(self, step: Floats) -> tuple[Floats, bool]:
        """Where a step ends, and whether that is on a bound that the point is not on."""
        is_low, is_high = step <= self.low - self.point, step >= self.high - self.point
        landing = np.select([is_low, is_high], [self.low, self.high], np.clip(self.point + step, self.low, self.high))
        return landing, bool(((is_low | is_high) & (step != 0)).any())

    def _take_last_step(self) -> None:
        """It is too small to change the errors, unless it lands on a bound."""
        landing, is_on_bound = self._landing(self._step()[0])
        value = self._values(landing[None]).item()
        if 2 * (self.value - value) < _NEGLIGIBLE * self._variance:
            if is_on_bound:
                self._move(landing, value, final=True)
            self.point, self.value = landing, value

    def _escape(self) -> Search | None:
        """Another search from nearby, if this one may sit where one parameter hides another, as inc = 0 hides pa."""
        flat = self._flat()
        hiding = flat & self.differences.responds
        if flat.sum() < 2 or not hiding.any() or self.iterations >= self.most_iterations:
            return None
        other = copy.copy(self)
        other.differences, other._gain = copy.copy(self.differences), np.inf
        other._measure_reach()
        away = hiding * other.reach / 4
        inward = np.where(self.point + away <= self.high, away, -away)
        point, value = other._best_of(inward[None])
        if value == -np.inf:
            return None
        other._move(point, value)
        other._measure_reach()
        scan = np.diag(other.reach)[flat]
        other._move(*other._best_of(np.vstack([share * scan for share in (0.5, -0.5, 1, -1, 2, -2)])))
        other._climb()
        return other
