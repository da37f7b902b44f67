"""Sampling a posterior with emcee, from its peak."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .effective import effective_sizes
from .likelihood import Likelihood
from .parameters import Floats
from .posterior import Posterior
from .proposals import Mixture, first_walkers, shape_at_peak
from .summary import listed

# The fit's own Gaussian serves if it has this share of its proposals accepted, over this many steps.
_GOOD_ACCEPTANCE, _TRIAL_STEPS = 0.5, 10
_FIRST_STAGE = 40
# The autocorrelation times that the last half-stage of the warm-up must span, and that the kept chain must.
_WARM_TIMES, _KEPT_TIMES = 5, 15
# Walkers that have spread this many times farther than they started will never settle.
_RUNAWAY = 1e8


class Peak(NamedTuple):
    """What a fit leaves for the sampler."""

    likelihood: Likelihood
    point: Floats
    curvature: Floats
    reach: Floats


class _Stopped(Exception):
    """The run ends short of its aim, for the reason given."""


class _Run:
    """Walkers move in *stages*, each with a fixed proposal. Only the last stage is kept."""

    def __init__(self, likelihood: Likelihood, most_calls: int, random: np.random.Generator) -> None:
        space = likelihood.space
        self.likelihood, self.space, self.most_calls, self.random = likelihood, space, most_calls, random
        self.walkers = max(32, 2 * len(space.free) + 8)
        self.calls, self.is_warm = 0, False
        self.stage: list[tuple[Floats, Floats]] = []
        """The points and log posteriors at each step, of the latest stage that has any."""

    @property
    def chain(self) -> Floats:
        return np.array([points for points, _ in self.stage])

    def log_density(self, points: Floats) -> Floats:
        self.calls += len(points)
        return self.likelihood.log_posteriors(points)

    def warm_up(self, peak: Peak, report: Callable[[], None]) -> None:
        self.likelihood.settle(peak.point[None], self.most_calls)
        self._mixture = Mixture.around(
            peak.point, shape_at_peak(self.log_density, peak.point, peak.curvature, peak.reach)
        )
        self._points, self._values = first_walkers(self.log_density, self._mixture, self.walkers, self.random)
        self._farthest = peak.point, _RUNAWAY * np.maximum(self._points.std(axis=0), peak.reach)
        self._independent = 1.0
        acceptance = self._advance(_TRIAL_STEPS, report)
        steps, is_settled = _FIRST_STAGE, acceptance >= _GOOD_ACCEPTANCE
        while not is_settled:
            self._independent = float(np.clip(3 * acceptance, 0.15, 0.7))
            acceptance = self._advance(steps, report)
            recent = self.chain[steps // 2 :]
            self._mixture = Mixture.like(recent.reshape(-1, recent.shape[2]), self.random)
            is_long = effective_sizes(recent).min() >= _WARM_TIMES * self.walkers
            # The rest of the calls are better spent on samples than on more tuning.
            is_settled = (is_long and steps > _FIRST_STAGE) or self.calls > self.most_calls / 8
            steps *= 2
        self._independent = float(np.clip(3 * acceptance, 0.15, 0.9 if acceptance >= _GOOD_ACCEPTANCE else 0.7))

    def keep(self, effective: int, report: Callable[..., None]) -> None:
        steps, is_new = max(_KEPT_TIMES, -(-effective // self.walkers)), True
        while True:
            self._advance(steps, report, is_new=is_new, is_kept=True)
            least = effective_sizes(self.chain).min()
            report(least)
            shortfall = max(effective, _KEPT_TIMES * self.walkers) / least
            if shortfall <= 1:
                return
            steps, is_new = int(len(self.stage) * np.clip(shortfall - 1, 0.05, 0.5)) + 1, False

    def _advance(self, steps: int, report: Callable[[], None], is_new: bool = True, is_kept: bool = False) -> float:
        """Returns the share of independent proposals that were accepted."""
        import emcee

        if is_new and self.likelihood.settle(self._points, self.most_calls - self.calls):
            self._values = self.log_density(self._points)
        offered: list[Floats] = []

        def independent(points: Floats, random: Any) -> tuple[Floats, Floats]:
            proposed, log_ratio = self._mixture.propose(points, random)
            offered.append(proposed)
            return proposed, log_ratio

        others = (1 - self._independent) / 2
        moves = [(emcee.moves.MHMove(independent), self._independent)]
        moves += [(emcee.moves.DEMove(sigma=0.3), others), (emcee.moves.StretchMove(), others)]
        sampler = emcee.EnsembleSampler(*self._points.shape, self.log_density, moves=moves, vectorize=True)
        # emcee's wrapper of the function prints every walker when an exception or Ctrl-C passes through it.
        sampler.log_prob_fn = self.log_density
        seeded = np.random.RandomState(self.random.integers(2**32)).get_state()
        start = emcee.State(self._points, self._values, random_state=seeded)
        accepted = []
        for state in sampler.sample(start, iterations=steps, store=False, skip_initial_state_check=True):
            self._points, self._values = state.coords.copy(), state.log_prob.copy()
            if is_new:
                self.stage, self.is_warm, is_new = [(self._points, self._values)], is_kept, False
            else:
                self.stage.append((self._points, self._values))
            if offered:
                accepted.append(np.mean((offered.pop() == self._points).all(axis=1)))
            report()
            self._check()
        return float(np.mean(accepted or 0))

    def _check(self) -> None:
        centre, farthest = self._farthest
        if (gone := np.flatnonzero((abs(self._points - centre) > farthest).any(axis=0))).size:
            names = listed([self.space.free[index] for index in gone])
            raise _Stopped(f"the walkers ran away in {names}, which the data do not limit; give bounds or a prior")
        if self.calls + self.walkers > self.most_calls:
            raise _Stopped(
                f"sampling reached max_calls={self.most_calls}; raise that, or give bounds or priors to the "
                "parameters that the data barely limit"
            )


def draw(peak: Peak, effective: int, most_calls: int, random: np.random.Generator, progress: bool) -> Posterior:
    from tqdm.auto import tqdm

    # A plan that this run makes must not change what a later run gives.
    likelihood = Likelihood(peak.likelihood.function, peak.likelihood.measurements.apart())
    space = likelihood.space
    run, reason = _Run(likelihood, most_calls, random), None
    layout = "{desc}: {percentage:3.0f}%|{bar}| {n}/{total} effective [{elapsed}{postfix}]"
    with tqdm(total=effective, desc="Warming up", disable=not progress, bar_format=layout, miniters=0) as bar:

        def report(reached: float | None = None) -> None:
            bar.set_postfix_str(f"{run.calls} calls", refresh=False)
            bar.update(0 if reached is None else min(int(reached), effective) - bar.n)

        try:
            run.warm_up(peak, report)
            bar.set_description_str("Sampling", refresh=False)
            run.keep(effective, report)
        except _Stopped as stopped:
            reason = str(stopped)
        except KeyboardInterrupt:
            if not run.stage:
                raise
            reason = "sampling was interrupted"

    chain, notes = run.chain, []
    sizes = effective_sizes(chain)
    if reason is not None:
        worst = f"{space.free[sizes.argmin()]} has about {sizes.min():.0f} of the {effective} effective samples wanted"
        notes.append(f"{reason}. {worst if run.is_warm else 'These samples are from the warm-up, and may be biased'}")
    if likelihood.too_wide > run.calls / 100:
        notes.append(
            f"{likelihood.too_wide} of {run.calls} models were refused as too wide for the plan, which may cut the "
            "posterior short; bound the sizes and offsets, or give a plan from pieces a wider field"
        )
    return Posterior(
        free=space.free,
        fixed=space.fixed,
        chain=chain,
        log_probability=np.array([values for _, values in run.stage]),
        effective=dict(zip(space.free, sizes.tolist(), strict=True)),
        converged=reason is None,
        calls=run.calls,
        notes=tuple(notes),
    )
