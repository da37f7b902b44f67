"""`Fit`, the result of `fit`."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .._base import convert, pickling
from .._base.notices import FitWarning, silenced, warn
from .._base.tables import rounded, table
from .._engine.calibration import Calibration
from .._engine.models import Model
from .._engine.plan import Plan
from .archive import Arrays, plain, restored, write_archive
from .function import Sky
from .parameters import Floats
from .posterior import Posterior
from .sampling import MOST_EFFECTIVE, Peak, draw

_Part = TypeVar("_Part")
_FACTS = (
    "values",
    "free",
    "chi2",
    "dof",
    "log_likelihood",
    "converged",
    "iterations",
    "on_bound",
    "degenerate",
    "notes",
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Fit:
    """The peak of a posterior, and the errors that its curvature gives. It prints as a table.

    Attributes:
        values: Every parameter's, fixed ones too, in the function's units.
        free: The names of the free parameters, in the order of `covariance`.
        covariance: From the weights and the priors, never rescaled by χ². A degenerate parameter's variance is inf.
        chi2, log_likelihood: At `values`, with no prior.
        dof: Twice the live rows, or the number of closure quantities, less the parameters that were determined.
        converged, iterations: Whether the search settled, and how many times it took the derivatives.
        on_bound: The parameters that ended on a bound, or where the model turns invalid.
        degenerate: The parameters that the data and the priors do not determine.
        notes: Each reason for doubt, in words. A fit that can be taken at face value has none.
    """

    __module__ = "cittert"

    values: dict[str, float]
    free: tuple[str, ...]
    covariance: Floats
    chi2: float
    dof: int
    log_likelihood: float
    converged: bool
    iterations: int
    on_bound: tuple[str, ...]
    degenerate: tuple[str, ...]
    notes: tuple[str, ...]
    _sky: Sky | None = None
    _peaks: tuple[Peak, ...] | None = None
    """The best first. All share one likelihood, which has the weights' scales in it, and no two predict alike."""

    @property
    def errors(self) -> dict[str, float]:
        """Standard errors: 0 for a fixed parameter, and inf for a degenerate one."""
        of_free = zip(self.free, np.sqrt(self.covariance.diagonal()).tolist(), strict=True)
        return dict.fromkeys(self.values, 0.0) | dict(of_free)

    @property
    def reduced_chi2(self) -> float:
        """`chi2` over `dof`."""
        return self.chi2 / self.dof if self.dof > 0 else np.nan

    @property
    def model(self) -> Model:
        """What the function gives at `values`."""
        return _kept(self._sky, "model").model

    @property
    def calibration(self) -> Calibration | None:
        """The calibration that the function gives beside the model, if any."""
        return _kept(self._sky, "calibration").calibration

    @property
    def plan(self) -> Plan:
        """The plan that the fit ended on."""
        return _kept(self._peaks, "plan")[0].likelihood.measurements.plan

    def sample(
        self, effective: int = 1000, *, seed: Any = None, progress: bool = True, max_calls: int | None = None
    ) -> Posterior:
        """Samples of the posterior, drawn with emcee. Ctrl-C stops it, and keeps the samples so far.

        Args:
            effective: It runs until the samples of every parameter are worth this many independent ones, which
                is at most 10 million.
            seed: Anything that `numpy.random.default_rng` takes. By default the samples differ each time.
            progress: Whether to show a progress bar.
            max_calls: The most models to try, after which it says that it fell short. By default 500 × `effective`,
                and at least 100,000.
        """
        effective = convert.count("effective", effective)
        if effective > MOST_EFFECTIVE:
            raise ValueError(f"effective is {effective:,}, but at most {MOST_EFFECTIVE:,}: the chain is kept in memory")
        most = max(500 * effective, 100_000) if max_calls is None else convert.count("max_calls", max_calls)
        with silenced():
            posterior = draw(
                _kept(self._peaks, "likelihood to sample"), effective, most, np.random.default_rng(seed), progress
            )
        for note in posterior.notes:
            warn(note, FitWarning)
        return posterior

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as data that `json` can write. None stands for inf and NaN."""
        return dict(plain({name: getattr(self, name) for name in (*_FACTS, "errors", "reduced_chi2", "covariance")}))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the figures, but not the function or the data, to an npz file that `cittert.load` opens."""
        write_archive(
            path, "Fit", plain({name: getattr(self, name) for name in _FACTS}), {"covariance": self.covariance}
        )

    @classmethod
    def _from_archive(cls, facts: dict[str, Any], arrays: Arrays) -> Fit:
        given = restored(facts, _FACTS)
        return cls(**given, covariance=arrays["covariance"].reshape(len(given["free"]), len(given["free"])))

    def __repr__(self) -> str:
        rows = []
        for name, error in self.errors.items():
            value, spread = rounded(self.values[name], error)
            flags = {"fixed": name not in self.free, "on a bound": name in self.on_bound}
            flags["degenerate"] = name in self.degenerate
            remark = ", ".join(flag for flag, is_set in flags.items() if is_set)
            rows.append([name, value, f"± {spread}" if name in self.free else "", remark])
        state = "converged" if self.converged else "NOT converged"
        chi2 = f"χ² = {self.chi2:.1f} for {self.dof} degrees of freedom (reduced {self.reduced_chi2:.3f})"
        return table(f"Fit, {state}: {chi2}", rows, self.notes)

    def __getstate__(self) -> dict[str, Any]:
        # The function may be a lambda and the data large, so a pool's worker sends back neither.
        return pickling.versioned(vars(self) | {"_sky": self._sky and tuple(self._sky), "_peaks": None})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(pickling.unversioned(state), _sky=state["_sky"] and Sky(*state["_sky"]))


def _kept(part: _Part | None, wanted: str) -> _Part:
    if part is None:
        raise AttributeError(
            f"this Fit has no {wanted}, since files and pickles hold neither the function nor the data; "
            "call your function with **fit.values, or fit again from them"
        )
    return part
