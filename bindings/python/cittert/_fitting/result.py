"""`Fit`, the result of `fit`."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

import numpy as np

from .._base import convert, pickling
from .._base.notices import FitWarning, silenced, warn
from .._base.tables import rounded, table
from .archive import Arrays, plain, restored, write_archive
from .function import Skies, Sky
from .joint import keyed, unkeyed
from .parameters import Floats
from .posterior import Posterior
from .sampling import MOST_EFFECTIVE, Peak, draw
from .standing import Standing
from .stored_gains import restored_gains, stored_gains

_Part = TypeVar("_Part")
_FACTS: tuple[str, ...] = ("values", "free", "chi2", "dof", "log_likelihood", "converged", "iterations", "on_bound")
_FACTS += ("degenerate", "notes")
# Files and pickles of earlier releases lack these.
_FACTS += ("spectral_index", "spectral_index_error", "reference_frequency", "residual_peak", "effects", "remarks")


@dataclass(frozen=True)
class FitPeak(pickling.Record):
    """One of the peaks that a fit found.

    Attributes:
        values, chi2: As for a `Fit`.
        probability: Its rough share of the posterior under all of them, from its height and its curvature.
    """

    __module__ = "cittert"

    values: dict[str, float]
    chi2: float
    probability: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Fit:
    """The best peak of a posterior, and its errors. It prints as a table.

    A joint fit has a dictionary, with its data's keys, for each of `model`, `calibration`, `plan`, `weight_scale`,
    `gains` and `reference_frequency`.

    Attributes:
        values: Every parameter's, fixed ones too, in the function's units.
        free: The names of the free parameters, in the order of `covariance`.
        covariance: From the scaled weights and the priors. Where the posterior is far from Gaussian, it holds the
            second moments of samples about `values`. A degenerate parameter's variance is inf.
        chi2: At `values`, on the weights as they were given, and with the priors of any gains.
        log_likelihood: At `values`, on the scaled weights and with no prior.
        dof: Twice the live rows, less any free gains and the parameters that were determined.
        converged, iterations: Whether the search settled, and how many times it took the derivatives.
        on_bound: The parameters that ended on a bound, or where the model turns invalid.
        degenerate: The parameters that the data and the priors do not determine.
        weight_scale: The factor that the fit put on the weights: a number, or an array with one for each dataset.
        spectral_index, spectral_index_error: The index that the fit gave to the continuum, or None. It is not among
            `values`, since the function does not take it, but `model` has it.
        reference_frequency: That of the fluxes under this index, in Hz.
        peaks: Each that was found, the best first. Twins that predict the same visibilities count as one.
        residual_peak: The most significant spot of any size in the residuals' image, in σ and with its sign. Closures
            have None.
        effects: Those of the telescope that were modelled. One that moves no parameter by 0.05 σ is left out.
        gains: The `GainSolutions` at `values`, or None if no gains were marginalised.
        remarks: What the fit did beyond climbing, in words.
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
    weight_scale: Any = 1.0
    spectral_index: float | None = None
    spectral_index_error: float | None = None
    reference_frequency: Any = None
    peaks: tuple[FitPeak, ...] = ()
    residual_peak: float | None = None
    effects: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    gains: Any = None
    _widths: int = 0
    """Of the priors on gains, that were fitted."""
    _standing: Standing | None = None
    _skies: Skies | None = None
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
    def doubtful(self) -> bool:
        """Whether there is any reason not to take the fit at face value. `notes` say why."""
        return bool(self.notes)

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, ``k ln n − 2 log_likelihood``, for n measurements. The k parameters
        include a fitted spectral index, the weights' scales and the widths of the gains' priors. Among fits to the same
        data, the lowest is best."""
        fitted = len(self.free) + bool(self.spectral_index_error)
        scales = sum(len(np.setdiff1d(one, 1.0)) for one in keyed(self.weight_scale).values())
        return float((fitted + scales + self._widths) * np.log(max(self.dof + fitted, 1)) - 2 * self.log_likelihood)

    @property
    def model(self) -> Any:
        """What the function gives at `values`."""
        return unkeyed({key: sky.model for key, sky in _kept(self._skies, "model").items()})

    @property
    def calibration(self) -> Any:
        """The calibration that the function gives beside the model, if any."""
        return unkeyed({key: sky.calibration for key, sky in _kept(self._skies, "calibration").items()})

    @property
    def plan(self) -> Any:
        """A plan of the data, with the options that the fit ended on. It has the weights as they were given."""
        parts = _kept(self._peaks, "plan")[0].likelihood.measurements.parts
        return unkeyed({key: part.whole_plan() for key, part in parts.items()})

    def sample(
        self,
        effective: int = 1000,
        *,
        seed: Any = None,
        progress: bool = True,
        max_calls: int | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> Posterior:
        """Samples of the posterior on all its peaks, and its evidence. Ctrl-C stops it, and keeps the samples so far.

        A posterior that runs away is a ValueError, which names the parameter to bound.

        Args:
            effective: It runs until the samples of every parameter are worth this many independent ones, which
                is at most 10 million.
            seed: Anything that `numpy.random.default_rng` takes. By default the samples differ each time.
            progress: Whether to show a progress bar.
            max_calls: The most models to try, after which it says that it fell short. By default 500 × `effective`,
                and at least 100,000. Those of a checkpoint do not count.
            checkpoint: A file that keeps the chain as it grows. If it exists, the sampling goes on from it.
        """
        effective = convert.count("effective", effective)
        if effective > MOST_EFFECTIVE:
            raise ValueError(f"effective is {effective:,}, but at most {MOST_EFFECTIVE:,}: the chain is kept in memory")
        most = max(500 * effective, 100_000) if max_calls is None else convert.count("max_calls", max_calls)
        with silenced():
            peaks = _kept(self._peaks, "likelihood to sample")
            posterior = draw(peaks, effective, most, np.random.default_rng(seed), progress, checkpoint)
        for note in posterior.notes:
            warn(note, FitWarning)
        priors = peaks[0].likelihood.space.log_prior(posterior.chain.reshape(-1, len(posterior.free)))
        mean = {"mean_log_likelihood": float(posterior.log_probability.mean() - priors.mean())}
        return replace(posterior, _standing=self._standing and self._standing | mean)

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as data that `json` can write. None stands for inf and NaN."""
        derived = "errors", "reduced_chi2", "bic", "doubtful", "covariance"
        gains = {key: one and one.to_dict() for key, one in keyed(self.gains).items()}
        return self._facts() | dict(plain({name: getattr(self, name) for name in derived})) | {"gains": unkeyed(gains)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the figures, but not the function or the data, to an npz file that `cittert.load` opens."""
        gains, arrays = stored_gains(self.gains)
        facts = self._facts() | {"_standing": self._standing, "_widths": self._widths, "gains": gains}
        write_archive(path, "Fit", facts, {"covariance": self.covariance, **arrays})

    def _facts(self) -> dict[str, Any]:
        facts = {name: getattr(self, name) for name in (*_FACTS, "weight_scale")}
        # JSON has only words for keys.
        facts = {name: {str(k): x[k] for k in x} if isinstance(x, dict) else x for name, x in facts.items()}
        return dict(plain(facts | {"peaks": [asdict(peak) for peak in self.peaks]}))

    @classmethod
    def _from_archive(cls, facts: dict[str, Any], arrays: Arrays) -> Fit:
        given = restored(facts, [*_FACTS, "_standing", "_widths"])
        given["gains"] = restored_gains(facts.get("gains"), arrays)
        given["peaks"] = tuple(FitPeak(**peak) for peak in facts.get("peaks", ()))
        given["weight_scale"] = _with_arrays(facts.get("weight_scale", 1.0))
        return cls(**given, covariance=arrays["covariance"].reshape(len(given["free"]), len(given["free"])))

    def __repr__(self) -> str:
        rows = []
        for name, error in self.errors.items():
            value, spread = rounded(self.values[name], error)
            flags = {"fixed": name not in self.free, "on a bound": name in self.on_bound}
            flags["degenerate"] = name in self.degenerate
            remark = ", ".join(flag for flag, is_set in flags.items() if is_set)
            rows.append([name, value, f"± {spread}" if name in self.free else "", remark])
        state = "NOT converged" if not self.converged else "DOUBTFUL" if self.doubtful else "converged"
        chi2 = f"χ² = {self.chi2:.1f} for {self.dof} degrees of freedom (reduced {self.reduced_chi2:.3f})"
        return table(f"Fit, {state}: {chi2}", rows, self.notes, remarks=self.remarks)

    def __getstate__(self) -> dict[str, Any]:
        # The function may be a lambda and the data large, so a pool's worker sends back neither.
        skies = None if self._skies is None else {key: tuple(sky) for key, sky in self._skies.items()}
        return pickling.versioned(vars(self) | {"_skies": skies, "_peaks": None})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = pickling.unversioned(state)
        skies = {None: sky} if (sky := state.pop("_sky", None)) else state.get("_skies")
        vars(self).update(state, _skies=skies and {key: Sky(*sky) for key, sky in skies.items()})


def _with_arrays(scales: Any) -> Any:
    """With arrays where JSON made lists of them."""
    if isinstance(scales, dict):
        return {key: _with_arrays(one) for key, one in scales.items()}
    return np.array(scales) if isinstance(scales, list) else scales


def _kept(part: _Part | None, wanted: str) -> _Part:
    if part is None:
        raise AttributeError(
            f"this Fit has no {wanted}, since files and pickles hold neither the function nor the data; "
            "call your function with **fit.values, or fit again from them"
        )
    return part
