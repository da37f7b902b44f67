"""Sampling a posterior with emcee, from its peak."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._base.tables import listed
from .effective import effective_sizes
from .likelihood import Likelihood
from .parameters import Floats
from .posterior import Posterior
from .proposals import Mixture, first_walkers, shape_at_peak

MOST_EFFECTIVE = 10_000_000
_FIRST_STEPS, _WARM_UP_SHARE = 12, 0.2
# The autocorrelation times that the kept chain must span, and that of a proposal that needs no improving, in steps.
_KEPT_TIMES, _GOOD_TIME = 15, 2.5
_POOR_ACCEPTANCE = 0.3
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
    """Walkers move in ever longer *stages*. Each has a fixed proposal, learnt from the chain before it."""

    def __init__(self, likelihood: Likelihood, most_calls: int, random: np.random.Generator) -> None:
        self.likelihood, self.space, self.most_calls, self.random = likelihood, likelihood.space, most_calls, random
        self.walkers = max(32, 2 * len(self.space.free) + 8)
        self.calls = 0
        self.history: list[tuple[Floats, Floats]] = []
        """The points and log posteriors at each step."""

    def kept(self) -> tuple[Floats, Floats]:
        """The chain and its log posteriors, after the warm-up."""
        points, values = zip(*self.history[int(_WARM_UP_SHARE * len(self.history)) :], strict=True)
        return np.array(points), np.array(values)

    def until(self, effective: int, peak: Peak, report: Callable[[float], None]) -> None:
        self.likelihood.settle(peak.point[None], self.most_calls)
        shape = shape_at_peak(self._log_density, peak.point, peak.curvature, peak.reach)
        proposal = Mixture.around(peak.point, shape)
        self._points, self._values = first_walkers(self._log_density, proposal, self.walkers, self.random)
        self._farthest = peak.point, _RUNAWAY * np.maximum(self._points.std(axis=0), peak.reach)
        wanted = max(effective, _KEPT_TIMES * self.walkers)
        steps, independent, progress = _FIRST_STEPS, 1.0, 0.0
        while progress < 1:
            acceptance = self._advance(steps, proposal, independent, partial(report, progress))
            samples = self.kept()[0]
            sizes = effective_sizes(samples)
            progress = sizes.min() / wanted
            steps = int(len(self.history) * np.clip(1 / progress - 1, 0.05, 0.5)) + 1
            independent = float(np.clip(3 * acceptance, 0.15, 0.9))
            samples, typical = samples.reshape(-1, len(sizes)), float(np.median(sizes))
            # A covariance from too few samples would be worse than the fit's, unless that is poor.
            can_improve = typical > len(sizes) ** 2 or acceptance < _POOR_ACCEPTANCE
            if can_improve and len(samples) > _GOOD_TIME * sizes.min():
                proposal = Mixture.like(samples, self.random)
        report(1.0)

    def _log_density(self, points: Floats) -> Floats:
        self.calls += len(points)
        return self.likelihood.log_posteriors(points)

    def _advance(self, steps: int, proposal: Mixture, independent: float, report: Callable[[], None]) -> float:
        """Takes a share of `independent` steps from the proposal, and returns how often those were accepted."""
        import emcee

        if self.likelihood.settle(self._points, self.most_calls - self.calls):
            self._values = self._log_density(self._points)
        offered: list[Floats] = []

        def propose(points: Floats, random: Any) -> tuple[Floats, Floats]:
            offered.append(proposal.draw(len(points), random))
            return offered[-1], proposal.log_density(points) - proposal.log_density(offered[-1])

        local = (1 - independent) / 2
        moves = [(emcee.moves.MHMove(propose), independent)]
        moves += [(emcee.moves.DEMove(sigma=0.3), local), (emcee.moves.StretchMove(), local)]
        sampler = emcee.EnsembleSampler(*self._points.shape, self._log_density, moves=moves, vectorize=True)
        # emcee's wrapper of the function prints every walker when an exception or Ctrl-C passes through it.
        sampler.log_prob_fn = self._log_density
        seeded = np.random.RandomState(self.random.integers(2**32)).get_state()
        start = emcee.State(self._points, self._values, random_state=seeded)
        accepted = []
        for state in sampler.sample(start, iterations=steps, store=False, skip_initial_state_check=True):
            self._points, self._values = state.coords.copy(), state.log_prob.copy()
            self.history.append((self._points, self._values))
            if offered:
                accepted.append(np.mean((offered.pop() == self._points).all(axis=1)))
            report()
            self._check()
        return float(np.mean(accepted)) if accepted else independent / 3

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


def draw(
    peaks: tuple[Peak, ...], effective: int, most_calls: int, random: np.random.Generator, progress: bool
) -> Posterior:
    from tqdm.auto import tqdm

    peak = peaks[0]
    # A plan that this run makes must not change what a later run gives.
    likelihood = Likelihood(peak.likelihood.function, peak.likelihood.measurements.copy())
    space = likelihood.space
    run, reason = _Run(likelihood, most_calls, random), None
    layout = "{desc}: {percentage:3.0f}%|{bar}| {n}/{total} effective [{elapsed}{postfix}]"
    with tqdm(total=effective, desc="Sampling", disable=not progress, bar_format=layout, miniters=0) as bar:

        def report(progress: float) -> None:
            bar.set_postfix_str(f"{run.calls} calls", refresh=False)
            bar.update(int(progress * effective) - bar.n)

        try:
            run.until(effective, peak, report)
        except _Stopped as stopped:
            reason = str(stopped)
        except KeyboardInterrupt:
            if not run.history:
                raise
            reason = "sampling was interrupted"

    (chain, log_probability), notes = run.kept(), []
    sizes = effective_sizes(chain)
    if reason is not None:
        if sizes.min() < effective:
            worst = space.free[sizes.argmin()]
            reason += f". {worst} has about {sizes.min():.0f} of the {effective} effective samples wanted"
        if sizes.min() < _KEPT_TIMES * run.walkers / 2:
            reason += ". So short a chain may be biased"
        notes.append(reason)
    if likelihood.too_wide > run.calls / 100:
        notes.append(
            f"{likelihood.too_wide} of {run.calls} models were refused as too wide for the plan, which may cut the "
            "posterior short; bound the sizes and offsets, or give a plan from pieces a wider field"
        )
    return Posterior(
        free=space.free,
        fixed=space.fixed,
        chain=chain,
        log_probability=log_probability,
        effective=dict(zip(space.free, sizes.tolist(), strict=True)),
        converged=reason is None,
        calls=run.calls,
        notes=tuple(notes),
    )
