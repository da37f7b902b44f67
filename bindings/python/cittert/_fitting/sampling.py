"""Sampling a posterior, from its peaks."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .likelihood import Likelihood
from .parameters import Floats, Mask
from .posterior import Posterior
from .sampler.checkpoint import Checkpoint, Progress
from .sampler.effective import drifts, effective_sizes, spreads
from .sampler.evidence import bridge, log_prior_mass, mean_weight
from .sampler.importance import resampled
from .sampler.learning import learn
from .sampler.plateaus import plateaus
from .sampler.proposals import Hill, Mixture, Proposal, around, first_walkers, shape_at_peak
from .sampler.runaway import require_held
from .sampler.walkers import WALKERS, Step, Walkers, offers

MOST_EFFECTIVE = 10_000_000
_FIRST_STEPS = 12
# Weighted draws serve while their effective size is this share of their number, and need no better proposal at this.
_LEAST_EFFICIENCY, _GOOD_EFFICIENCY = 0.2, 0.5
# The shares of a chain that may be left out. That which leaves more effective samples is.
_WARM_UPS = 0.2, 0.5
# The autocorrelation times that the kept chain must span, and the most that its halves may differ, in their errors.
_KEPT_TIMES, _MOST_DRIFT = 15, 4.0
_LEAST_EFFECTIVE = _KEPT_TIMES * WALKERS
# The calls for each effective sample, when all goes well.
_FEWEST_CALLS = 2
# The independent samples of the second half that may lie beyond one end of the first. One is expected.
_MOST_SPREAD = 7
# A proposal is learnt again when the chain has grown by this factor. It keeps a share for the fit's own peaks.
_GROWTH, _PEAKS_SHARE = 1.3, 0.08
# A peak whose log posterior is so far below the best cannot make up for that by its width.
_DEEPEST_PEAK = 25


class Peak(NamedTuple):
    """What a fit leaves for the sampler."""

    likelihood: Likelihood
    point: Floats
    curvature: Floats
    reach: Floats


class _OutOfCalls(Exception):
    pass


class _Run:
    """A run starts with weighted draws from the peaks' Gaussians. If those serve badly, walkers take over.

    Attributes:
        steps: The draws, or the walkers' chain once `is_chain`.
    """

    def __init__(
        self, likelihood: Likelihood, most_calls: int, random: np.random.Generator, checkpoint: Checkpoint | None
    ) -> None:
        self.likelihood, self.space, self.most_calls, self.random = likelihood, likelihood.space, most_calls, random
        self.checkpoint = checkpoint
        self.steps: list[Step] = []
        self.calls, self.is_chain = 0, False
        if checkpoint and (saved := checkpoint.read()):
            self.steps, self.calls, self.is_chain = saved
            self.most_calls += self.calls
            # The same seed must not give the same draws again.
            self.random = np.random.default_rng([int(random.integers(2**63)), len(self.steps)])

    def kept(self) -> tuple[Step, Floats]:
        """The samples, with steps along a first axis, and the effective size for each parameter."""
        every = Step(*map(np.array, zip(*self.steps, strict=True)))
        if not self.is_chain:
            return resampled(every)
        choices = [Step(*(column[int(share * len(column)) :] for column in every)) for share in _WARM_UPS]
        return max(((kept, effective_sizes(kept.points)) for kept in choices), key=lambda choice: choice[1].min())

    def until(self, effective: int, peaks: Sequence[Peak]) -> Iterator[float]:
        """Yields the share that is done, after each step."""
        ahead = min(_FEWEST_CALLS * max(effective, _LEAST_EFFECTIVE), self.most_calls)
        self.likelihood.settle(peaks[0].point[None], ahead)
        hills = self._hills(peaks)
        proposal = Proposal(around(hills), self.space, self.random)
        if not self.is_chain:
            if (yield from self._weigh(effective, proposal)):
                return
            self.steps, self.is_chain = self._first_steps(proposal, hills[0]), True
        yield from self._walk(effective, proposal)

    def save(self) -> None:
        if self.checkpoint and self.steps:
            self.checkpoint.write(Progress(self.steps, self.calls, self.is_chain))

    def _hills(self, peaks: Sequence[Peak]) -> list[Hill]:
        tops = self._log_density(np.array([peak.point for peak in peaks]))
        lowest = tops.max() - _DEEPEST_PEAK
        hills = [
            Hill(peak.point, top, shape_at_peak(self._log_density, peak.point, top, peak.curvature, peak.reach))
            for peak, top in zip(peaks, tops, strict=True)
            if top >= lowest
        ]
        return [*hills, *plateaus(self._probe, self.space, hills[0], lowest)]

    def _weigh(self, effective: int, proposal: Proposal) -> Generator[float, None, bool]:
        """Draws in *rounds*, for as long as the weights are even enough. Returns whether that met the aim."""
        count, progress, gaussians = self._allowed(_FIRST_STEPS - len(self.steps)), 0.0, proposal.mixture
        while True:
            for points, values, densities in offers(self._log_density, proposal, count, len(self.steps)):
                if not self.steps and values.max() == -np.inf:
                    return False
                self.steps.append(Step.at(points, values)._replace(offered=values - densities))
                yield progress
            kept, sizes = self.kept()
            self._require_held(gaussians, kept)
            if (progress := _progress(sizes, effective)) >= 1:
                return True
            # Later rounds are dear to throw away, and one heavy weight soon counts for less.
            efficiency, is_first = sizes.min() / kept.values.size, len(self.steps) <= _FIRST_STEPS
            if efficiency < _LEAST_EFFICIENCY / (1 if is_first else 2):
                return False
            count = int(len(self.steps) * min(1.03 / progress - 1, 3)) + 1
            if efficiency < _GOOD_EFFICIENCY and count > len(self.steps) / 4:
                proposal, count = self._learnt(kept, sizes, gaussians), min(count, len(self.steps))
            count = self._allowed(count, Step(*(column[-1] for column in kept)))

    def _first_steps(self, proposal: Proposal, best: Hill) -> list[Step]:
        """The start of a chain: samples from the weighted draws, if those are worth enough."""
        if self.steps:
            kept, sizes = self.kept()
            if sizes.min() >= 2 * WALKERS:
                chosen = np.linspace(0, len(self.steps) - 1, _FIRST_STEPS).astype(int)
                return [Step.at(kept.points[step], kept.values[step]) for step in chosen]
        return [Step.at(*first_walkers(self._log_density, proposal, best, WALKERS))]

    def _learnt(self, kept: Step, sizes: Floats, gaussians: Mixture) -> Proposal:
        learnt = learn(kept.points, kept.values, float(np.median(sizes)), gaussians, self.random)
        return Proposal(learnt.mixed_with(gaussians, _PEAKS_SHARE), self.space, self.random)

    def _walk(self, effective: int, proposal: Proposal) -> Iterator[float]:
        """Walkers move in ever longer *stages*. Each has a fixed proposal, learnt from the chain before it."""
        walkers, gaussians, stage = Walkers(self._log_density, self.steps, self.random), proposal.mixture, self.steps
        learnt_at = 0
        while True:
            kept, sizes = self.kept()
            if not _missed(kept.points, sizes, effective, self.space.free):
                return
            progress, length = min(_progress(sizes, effective), 0.99), len(self.steps)
            count, jump_share = _FIRST_STEPS, 0.7
            if length >= _FIRST_STEPS:
                count = int(length * np.clip(1 / progress - 1, 0.05, 0.35)) + 2
                jump_share = float(np.clip(2.5 * _acceptance(stage), 0.15, 0.8))
                if is_spreading := _spreading(kept.points, sizes).any():
                    count, jump_share = _FIRST_STEPS + length // 20, min(jump_share, 0.4)
                if is_spreading or length >= _GROWTH * learnt_at:
                    proposal, learnt_at = self._learnt(kept, sizes, gaussians), length
            is_jump = np.diff(np.ceil(jump_share * np.arange(self._allowed(count, self.steps[-1]) + 1))) > 0
            for _ in walkers.advance(is_jump, proposal, kept.points.reshape(-1, len(sizes))):
                yield progress
            stage = self.steps[length:]
            self._require_held(gaussians, self.steps[-1])

    def _allowed(self, count: int, near: Step | None = None) -> int:
        """As many of these steps as the calls allow. It makes the plan serve the models `near`."""
        if (left := (self.most_calls - self.calls) // WALKERS - 1) <= 0 and self.steps and count > 0:
            raise _OutOfCalls
        ahead = min(max(count, _FIRST_STEPS), left) * WALKERS
        if near and self.likelihood.settle(near.points, ahead) and self.is_chain:
            self.steps[-1] = near._replace(values=self._log_density(near.points))
        return max(min(count, max(left, 1)), 0)

    def _require_held(self, gaussians: Mixture, steps: Step) -> None:
        points = steps.points.reshape(-1, len(self.space.free))
        require_held(self._probe, self.space, gaussians, points, steps.values.ravel())

    def _probe(self, points: Floats) -> Floats:
        """For places that the posterior may never reach, where the user's function need not work."""
        self.calls += len(points)
        return self.likelihood.aside().log_posteriors(points)

    def _log_density(self, points: Floats) -> Floats:
        self.calls += len(points)
        return self.likelihood.log_posteriors(points)


def _progress(sizes: Floats, effective: int) -> float:
    return float(sizes.min() / max(effective, _LEAST_EFFECTIVE))


def _spreading(chain: Floats, sizes: Floats) -> Mask:
    return np.asarray(spreads(chain) * np.maximum(sizes, _LEAST_EFFECTIVE) / 2 > _MOST_SPREAD)


def _acceptance(steps: list[Step]) -> float:
    """That of the jumps among these steps, or a usual one if there are none."""
    gains = np.array([step.offered - step.held for step in steps])
    gains = gains[~np.isnan(gains)]
    return float(np.mean(np.exp(np.minimum(gains, 0)))) if gains.size else 0.25


def _missed(chain: Floats, sizes: Floats, effective: int, names: tuple[str, ...]) -> list[str]:
    """The criteria of convergence that the chain does not meet."""
    missed, worst = [], names[sizes.argmin()]
    if (times := sizes.min() / WALKERS) < _KEPT_TIMES:
        missed.append(
            f"the chain spans {np.floor(10 * times) / 10} autocorrelation times of {worst} where {_KEPT_TIMES} are "
            "needed, so it may be biased"
        )
    if (drift := drifts(chain, sizes)).max() > _MOST_DRIFT:
        missed.append(f"{names[drift.argmax()]} still drifts: the halves of its chain differ by {drift.max():.1f} σ")
    if (spread := _spreading(chain, sizes)).any():
        missed.append(f"{names[spread.argmax()]} still spreads to values that the first half of the chain never had")
    if sizes.min() < effective:
        missed.append(f"{worst} has {int(sizes.min())} of the {effective} effective samples wanted")
    return missed


def draw(
    peaks: Sequence[Peak],
    effective: int,
    most_calls: int,
    random: np.random.Generator,
    progress: bool,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Posterior:
    """`peaks` has the best first. A posterior with no finite sum raises `Runaway`."""
    from tqdm.auto import tqdm

    # A plan that this run makes must not change what a later run gives.
    likelihood = Likelihood(peaks[0].likelihood.function, peaks[0].likelihood.measurements.copy())
    run = _Run(likelihood, most_calls, random, None if checkpoint is None else Checkpoint(checkpoint, likelihood))
    stop = ""
    layout = "{desc}: {percentage:3.0f}%|{bar}| {n}/{total} effective [{elapsed}{postfix}]"
    with tqdm(total=effective, desc="Sampling", disable=not progress, bar_format=layout, miniters=0) as bar:
        try:
            for done in run.until(effective, peaks):
                bar.set_postfix_str(f"{run.calls} calls", refresh=False)
                bar.update(int(done * effective) - bar.n)
                if run.checkpoint and run.checkpoint.is_due:
                    run.save()
            bar.update(effective - bar.n)
        except _OutOfCalls:
            stop = f"sampling reached max_calls={most_calls} (raise that, or bound what the data barely limit)"
        except KeyboardInterrupt:
            if not run.steps:
                raise
            stop = "sampling was interrupted"
        finally:
            run.save()
    return _posterior(run, effective, stop)


def _posterior(run: _Run, effective: int, stop: str) -> Posterior:
    space, (kept, sizes) = run.space, run.kept()
    missed = _missed(kept.points, sizes, effective, space.free) if stop else []
    notes = [f"{stop} before it converged: {'; '.join(missed)}"] if missed else []
    if run.likelihood.too_wide > run.calls / 100:
        notes.append(
            f"{run.likelihood.too_wide} of {run.calls} models were refused as too wide for the plan, which may cut the "
            "posterior short; bound the sizes and offsets, or give a plan from pieces a wider field"
        )
    log_evidence = error = None
    if (mass := log_prior_mass(space)) is not None:
        is_jump = ~np.isnan(kept.held[:, 0])
        if found := bridge(kept.held[is_jump], kept.offered[is_jump]) if run.is_chain else mean_weight(kept.offered):
            log_evidence, error = found[0] - mass, found[1]
    return Posterior(
        free=space.free,
        fixed=space.fixed,
        chain=kept.points,
        log_probability=kept.values,
        effective=dict(zip(space.free, sizes.tolist(), strict=True)),
        converged=not missed,
        calls=run.calls,
        notes=tuple(notes),
        log_evidence=log_evidence,
        log_evidence_error=error,
    )
