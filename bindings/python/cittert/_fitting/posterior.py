"""`Posterior`, the result of `Fit.sample`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.extras import require
from .._base.pickling import Record
from .._base.tables import rounded, table
from .archive import Arrays, plain, restored, write_archive
from .corner_plot import corner_plot
from .parameters import Floats

_ONE_SIGMA = 0.6826894921370859
_FACTS = ("free", "fixed", "effective", "converged", "calls", "notes")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Posterior(Record):
    """Samples of a posterior, with the warm-up left out. It prints as a table of medians and 68% intervals.

    Attributes:
        free: The names of the sampled parameters.
        fixed: The values of the others.
        chain: Of shape (steps, walkers, free parameters).
        log_probability: The log of likelihood times prior, of shape (steps, walkers).
        effective: How many independent samples those of each parameter are worth.
        converged: Whether that reached the number asked for, for every one.
        calls: The models that were tried, warm-up included.
        notes: Each reason for doubt, in words.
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

    @property
    def samples(self) -> dict[str, Floats]:
        """A flat array for each free parameter, in the same order for all."""
        return {name: self.chain[..., index].ravel() for index, name in enumerate(self.free)}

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
        """For each free parameter, the ends of the central interval that holds this probability."""
        if not 0 < probability < 1:
            raise ValueError(f"probability must lie between 0 and 1, not {probability}")
        low, high = np.quantile(self.chain, [(1 - probability) / 2, (1 + probability) / 2], axis=(0, 1)).tolist()
        return dict(zip(self.free, zip(low, high, strict=True), strict=True))

    def corner(self, names: Sequence[str] | None = None, *, truths: Any = None, **options: Any) -> Any:
        """A corner plot, as a matplotlib figure. Its contours hold 68% and 95% of the samples.

        Args:
            names: The parameters to draw. By default all that are free.
            truths: Values to mark: a dictionary by name, or a list.
            options: As for `corner.corner`, such as `labels`.
        """
        names = self.free if names is None else [names] if isinstance(names, str) else names
        samples, summaries = self.samples, self._summaries()
        if unknown := [name for name in names if name not in samples]:
            raise ValueError(f"there are no samples of {', '.join(unknown)}; there are of: {', '.join(self.free)}")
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

        posterior = group({name: self.chain[..., index] for index, name in enumerate(self.free)})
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
        write_archive(path, "Posterior", plain({name: getattr(self, name) for name in _FACTS}), arrays)

    @classmethod
    def _from_archive(cls, facts: dict[str, Any], arrays: Arrays) -> Posterior:
        log_probability = arrays["log_probability"]
        chain = arrays["chain"].reshape(*log_probability.shape, len(facts["free"]))
        return cls(**restored(facts, _FACTS), chain=chain, log_probability=log_probability)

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
        return table(
            f"Posterior, {state}: {self.log_probability.size} samples from {self.calls} calls", rows, self.notes
        )
