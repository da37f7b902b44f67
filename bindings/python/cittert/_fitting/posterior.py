"""`Posterior`, the result of `Fit.sample`."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._base.extras import require
from .._base.pickling import Record
from .._base.tables import listed, rounded, table
from .archive import Arrays, plain, restored, write_archive
from .corner_plot import corner_plot
from .parameters import Floats
from .sampler.effective import effective_sizes
from .standing import Standing

_ONE_SIGMA = 0.6826894921370859
_FACTS = ("free", "fixed", "effective", "converged", "calls", "notes", "log_evidence", "log_evidence_error", "derived")
_SAVED = (*_FACTS, "_standing")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Posterior(Record):
    """Samples of a posterior, with the warm-up left out. It prints as a table of medians and 68% intervals.

    Attributes:
        free: The names of the sampled parameters, with `spectral_index` if the fit added one.
        fixed: The values of the others.
        chain: Of shape (steps, walkers, names), with the `free` names and then the `derived` ones.
        log_probability: The log of likelihood times prior, of shape (steps, walkers).
        effective: How many independent samples those of each parameter are worth.
        converged: Whether the chain met every criterion. If not, `notes` says which it missed.
        calls: The models that were tried, warm-up included.
        notes: Each reason for doubt, in words.
        log_evidence, log_evidence_error: The natural log of the likelihood's mean over the prior, and its standard
            error. They are None if a parameter has a flat prior that lacks a bound.
        derived: The names of the quantities that `derive` added.
    """

    __module__ = "cittert"

    free: tuple[str, ...]
    fixed: dict[str, float]
    chain: Floats
    log_probability: Floats
    effective: dict[str, float]
    converged: bool
    calls: int
    notes: tuple[str, ...]
    log_evidence: float | None = None
    log_evidence_error: float | None = None
    derived: tuple[str, ...] = ()
    _standing: Standing | None = None

    @property
    def samples(self) -> dict[str, Floats]:
        """A flat array for each free parameter and derived quantity, in the same order for all."""
        return {name: self.chain[..., index].ravel() for index, name in enumerate(self._names)}

    @property
    def values(self) -> dict[str, float]:
        """The medians, and the fixed values."""
        return {name: float(np.median(samples)) for name, samples in self.samples.items()} | self.fixed

    @property
    def errors(self) -> dict[str, float]:
        """Half the width of each central 68% interval, and 0 for a fixed parameter."""
        halves = {name: (high - low) / 2 for name, (low, high) in self.intervals().items()}
        return halves | dict.fromkeys(self.fixed, 0.0)

    def intervals(self, probability: float = _ONE_SIGMA) -> dict[str, tuple[float, float]]:
        """For each name in `samples`, the ends of the central interval that holds this probability."""
        if not 0 < probability < 1:
            raise ValueError(f"probability must lie between 0 and 1, not {probability}")
        low, high = np.quantile(self.chain, [(1 - probability) / 2, (1 + probability) / 2], axis=(0, 1)).tolist()
        return dict(zip(self._names, zip(low, high, strict=True), strict=True))

    def derive(self, function: Callable[..., Mapping[str, Any]], *, vectorize: bool = False) -> Posterior:
        """A posterior that also holds quantities computed from each sample, with their medians and intervals.

        Args:
            function: Takes parameters by name, and returns a dictionary of numbers. It gets those that it names, or
                with ``**`` all of them: free, fixed and already derived.
            vectorize: The function is called once, with an array of samples for each name.
        """
        # A walker that stays repeats its sample, and the function may be slow.
        points, places = np.unique(self.chain.reshape(-1, len(self._names)), axis=0, return_inverse=True)
        columns = dict(zip(self._names, points.T, strict=True))
        columns |= {name: np.full(len(points), value) for name, value in self.fixed.items()}
        found = _computed(function, columns, len(points), vectorize)
        if taken := [name for name in found if name in columns]:
            raise ValueError(f"the posterior has {listed(taken)} already; give what is derived another name")
        added = np.column_stack(list(found.values()))[places.ravel()].reshape(*self.log_probability.shape, -1)
        return replace(
            self,
            chain=np.concatenate([self.chain, added], axis=2),
            derived=(*self.derived, *found),
            effective=self.effective | dict(zip(found, effective_sizes(added).tolist(), strict=True)),
        )

    def corner(self, names: Sequence[str] | None = None, *, truths: Any = None, **options: Any) -> Any:
        """A corner plot, as a matplotlib figure. Its contours hold 68% and 95% of the samples.

        Args:
            names: The parameters to draw. By default all that are free or derived.
            truths: Values to mark: a dictionary by name, or a list.
            options: As for `corner.corner`, such as `labels`.
        """
        names = self._names if names is None else [names] if isinstance(names, str) else names
        samples, summaries = self.samples, self._summaries()
        if unknown := [name for name in names if name not in samples]:
            raise ValueError(f"there are no samples of {', '.join(unknown)}; there are of: {', '.join(samples)}")
        if isinstance(truths, dict):
            truths = [truths.get(name) for name in names]
        if truths is not None and len(truths) != len(names):
            raise ValueError(f"truths has {len(truths)} values, but {len(names)} parameters are drawn")
        titles = [summaries[name] for name in names]
        return corner_plot({name: samples[name] for name in names}, titles, {"truths": truths} | options)

    def to_arviz(self) -> Any:
        """The samples as ArviZ holds them, with a chain for each walker."""
        arviz, xarray = require("arviz", "arviz"), require("xarray", "arviz")
        steps, walkers = self.log_probability.shape
        axes = {"chain": np.arange(walkers), "draw": np.arange(steps)}

        def group(arrays: dict[str, Floats]) -> Any:
            # ArviZ's own converters warn when there are more walkers than steps.
            return xarray.Dataset({name: (tuple(axes), array.T) for name, array in arrays.items()}, axes)

        posterior = group({name: self.chain[..., index] for index, name in enumerate(self._names)})
        groups = {"posterior": posterior, "sample_stats": group({"lp": self.log_probability})}
        return (
            arviz.InferenceData(**groups) if arviz.__version__.startswith("0.") else xarray.DataTree.from_dict(groups)
        )

    def to_dict(self) -> dict[str, Any]:
        """Every figure but the samples, as data that `json` can write."""
        facts = {name: getattr(self, name) for name in ("values", "errors", *_FACTS)}
        return dict(plain(facts | {"intervals": self.intervals()}))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes everything to an npz file that `cittert.load` opens."""
        arrays = {"chain": self.chain, "log_probability": self.log_probability}
        write_archive(path, "Posterior", plain({name: getattr(self, name) for name in _SAVED}), arrays)

    @classmethod
    def _from_archive(cls, facts: dict[str, Any], arrays: Arrays) -> Posterior:
        log_probability = arrays["log_probability"]
        chain = arrays["chain"].reshape(*log_probability.shape, len(facts["effective"]))
        return cls(**restored(facts, _SAVED), chain=chain, log_probability=log_probability)

    @property
    def _names(self) -> tuple[str, ...]:
        return self.free + self.derived

    def _summaries(self) -> dict[str, list[str]]:
        """Each median, and its distances to the lower and the upper end of the interval."""
        medians = self.values
        ends = self.intervals().items()
        return {name: rounded(medians[name], medians[name] - low, high - medians[name]) for name, (low, high) in ends}

    def __repr__(self) -> str:
        rows = [
            [name, median, f"-{below}", f"+{above}", f"{self.effective[name]:.0f} effective"]
            for name, (median, below, above) in self._summaries().items()
        ]
        rows += [[name, f"{value:.6g}", "", "", "fixed"] for name, value in self.fixed.items()]
        state = "converged" if self.converged else "NOT converged"
        heading = f"Posterior, {state}: {self.log_probability.size} samples from {self.calls} calls"
        if self.log_evidence is not None:
            heading += f", ln Z = {self.log_evidence:.2f} ± {self.log_evidence_error:.2f}"
        return table(heading, rows, self.notes)


def _computed(
    function: Callable[..., Mapping[str, Any]], columns: dict[str, Floats], count: int, vectorize: bool
) -> dict[str, Floats]:
    """What `function` gives for each of `count` samples."""
    taken = inspect.signature(function).parameters
    if not any(one.kind is one.VAR_KEYWORD for one in taken.values()):
        columns = {name: column for name, column in columns.items() if name in taken}
    calls = [columns] if vectorize else ({name: column[i] for name, column in columns.items()} for i in range(count))
    results = [function(**arguments) for arguments in calls]
    for result in results:
        if not isinstance(result, Mapping) or not result or not all(isinstance(name, str) for name in result):
            raise TypeError(f"the function must return a dictionary from names to numbers, not {result!r:.60}")
        if result.keys() != results[0].keys():
            raise ValueError("the function must return the same names for every sample")
    found = {}
    for name in results[0]:
        values = np.array([result[name] for result in results])
        values = values[0] if vectorize else values
        if values.shape != (count,) or values.dtype.kind not in "biuf" or hasattr(results[0][name], "unit"):
            raise TypeError(f"{name} must be one real number with no unit for each sample")
        if (bad := np.flatnonzero(~np.isfinite(values))).size:
            where = ", ".join(f"{other}={column[bad[0]]:.6g}" for other, column in columns.items())
            raise ValueError(f"{name} is {values[bad[0]]} at {where}")
        found[name] = values.astype(float)
    return found
