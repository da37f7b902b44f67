"""`fit`: from a function and data to the best values and their errors."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._base import convert
from .._base.notices import FitWarning, once_each, silenced, warn
from .._base.tables import listed
from .._engine.gains import Gains
from .._engine.models import Model
from .._engine.options import GAINS
from . import notes
from .errors import Errors, checked_errors
from .function import Function, Skies
from .joint import Data, Joint, about, unkeyed
from .likelihood import Likelihood
from .lines import about_planes, about_refinement, settle_discs
from .parameters import Parameter, Space
from .peaks import Peaks, log_mass
from .result import Fit, FitPeak
from .sampling import Peak
from .search import Search, usual_models
from .spectrum import about_index, with_index
from .standing import standing_of
from .weights import Weights

_MOST_SAMPLINGS = 3


def fit(
    function: Callable[..., Any],
    data: Data | Mapping[Any, Data],
    parameters: Mapping[str, float | Parameter],
    *,
    vectorize: bool = False,
    trust_weights: bool = False,
    spectral_index: float | str | None = "auto",
    starts: int | str = "auto",
    gains: Gains | str | None = "auto",
    check_errors: bool = True,
    max_iterations: int = 200,
    **options: Any,
) -> Fit:
    """The most probable values of a function's parameters, and their errors.

    It scales the weights to the scatter, looks in the residuals for antenna gains, structure and other peaks, and
    checks the errors against the likelihood. Whatever still casts doubt on the result is in its `notes`, and is a
    `FitWarning`.

    Args:
        function: Takes the parameters by name, in units of your choice, and returns a model or (model, calibration).
            Its models must all have the same components, with arrays of the same shapes. For a dictionary of data it
            returns a dictionary with the same keys, or one model for all.
        data: `Visibilities` are compressed when that pays, at a tolerance that suits their signal-to-noise ratio.
            A `Plan` is used as it is, and so are `Closures`. A dictionary of any of these is fitted jointly.
        parameters: A start or a `Parameter` for each name.
        vectorize: The function gets an array of walkers for each name, and returns a batch.
        trust_weights: Keeps the weights as they are, even if the scatter disagrees with them.
        spectral_index: For continuum components that state none, with their fluxes at the data's weighted mean
            frequency. "auto" fits one if the data span over 2% in frequency and no such component states an index.
            A number holds it, and None leaves the spectrum flat.
        starts: The most climbs to make. "auto" makes as many as look worth it, and 1 keeps to the nearest peak.
        gains: The antennas' gains to marginalise over. "auto" looks for them in the residuals of `Visibilities` that
            have antennas, and fits their intervals and the widths of their priors. None leaves them out.
        check_errors: False takes the errors from the curvature, even where the posterior is far from Gaussian.
        max_iterations: The most times that a climb takes the derivatives.
        options: As for `Visibilities.plan`.
    """
    space, most_iterations = Space(parameters), convert.count("max_iterations", max_iterations)
    if isinstance(starts, str) and starts != "auto":
        raise ValueError(f'starts is {starts!r}, but must be a number of climbs or "auto"')
    climbs = None if isinstance(starts, str) else convert.count("starts", starts)
    models = Function(function, space, bool(vectorize))
    joint = Joint.of(data, options | ({} if gains == "auto" else {"gains": gains}))
    warned: set[str] = set()
    with once_each(warned):
        likelihood = _likelihood(models, joint, spectral_index)
    with silenced():
        first = Search(likelihood, most_iterations).run()
        _require_derivatives(first)
        weights = Weights(joint, bool(trust_weights))
        peaks = Peaks(first, weights)
        peaks.explore(climbs)
        doubts = settle_discs(peaks)
        errors = _errors(peaks, bool(check_errors), may_move=climbs != 1)
    with once_each(warned):
        best = peaks.best.likelihood.function.one(peaks.best.point)
        chi2 = joint.given_chi2(best)
    with silenced():
        result = _result(peaks, weights, errors, (best, chi2), doubts)
    for note in result.notes:
        warn(note, FitWarning)
    return result


class Summit(NamedTuple):
    values: dict[str, float]
    chi2: float
    model: Model


def climb(
    function: Callable[..., Any],
    data: Data,
    parameters: Mapping[str, float | Parameter],
    *,
    vectorize: bool = False,
    spectral_index: float | str | None = None,
    max_iterations: int = 200,
    **options: Any,
) -> Summit:
    """To the nearest peak, with none of `fit`'s checks."""
    space = Space(parameters)
    with silenced():
        likelihood = _likelihood(Function(function, space, vectorize), Joint.of(data, options), spectral_index)
        point = Search(likelihood, max_iterations).run().point
        model = likelihood.function.one(point)[None].model
        return Summit(likelihood.space.named(point), likelihood.chi2(point), model)


def _likelihood(function: Function, data: Joint, spectral_index: Any) -> Likelihood:
    """One that has been tried at the start."""
    function = with_index(replace(function, keys=tuple(data.parts)), data, spectral_index)
    likelihood = Likelihood(function, data)
    likelihood.start(function.space.start, ahead=usual_models(len(function.space.free)))
    return likelihood


def _errors(peaks: Peaks, is_checked: bool, may_move: bool) -> Errors:
    """Those of the best peak, which may change if their sampling comes upon a better one."""
    for tries_left in reversed(range(_MOST_SAMPLINGS)):
        if not (is_checked and peaks.best.converged):
            return Errors.of_curvature(peaks.best)
        errors = checked_errors(peaks.best)
        if errors.higher is None or not (may_move and tries_left and peaks.try_start(errors.higher)):
            break
    return errors


def _result(peaks: Peaks, weights: Weights, errors: Errors, summit: tuple[Skies, float], doubts: list[str]) -> Fit:
    best, chi2 = summit
    search, searches, heights = peaks.best, [peaks.best, *peaks.others], peaks.heights()
    likelihood, space = search.likelihood, search.space
    joint, index = likelihood.measurements, likelihood.function.index
    masses = np.array([log_mass(one, height) for one, height in zip(searches, heights, strict=True)])
    shares = np.exp(masses - np.logaddexp.reduce(masses))
    is_own = np.array([not index or name != index.name for name in space.free])

    def values_at(one: Search) -> dict[str, float]:
        return {name: x for name, x in space.named(one.point).items() if not index or name != index.name}

    chi2s = [chi2, *(joint.given_chi2(likelihood.function.one(one.point)) for one in peaks.others)]
    spectrum, top = _spectrum(search, errors), peaks.highest_spot
    log_likelihood = likelihood.log_likelihoods(search.point[None]).item()
    effects = tuple(dict.fromkeys(effect for part in joint.parts.values() for effect in part.effects))
    solutions, widths = joint.gains(best), sum(part.fitted_widths for part in joint.parts.values())
    return Fit(
        values=values_at(search),
        free=notes.names_of(space, is_own),
        covariance=errors.covariance[np.ix_(is_own, is_own)],
        chi2=chi2,
        dof=round(joint.count) - len(space.free) + search.quadratic.nullity,
        log_likelihood=log_likelihood,
        converged=search.converged,
        iterations=search.iterations,
        on_bound=notes.names_of(space, search.on_bound),
        degenerate=notes.names_of(space, errors.degenerate),
        weight_scale=unkeyed({key: x.item() if len(x) == 1 else x for key, x in joint.scales.items()}),
        peaks=tuple(map(FitPeak, map(values_at, searches), chi2s, shares.tolist())),
        residual_peak=top and top[1].significance,
        **spectrum,
        effects=effects,
        gains=unkeyed(solutions),
        _widths=widths,
        remarks=(
            *([f"the model is seen with {listed(seen)}"] if (seen := [x for x in effects if x != GAINS]) else []),
            *(about(key, notes.about_gains(one)) for key, one in solutions.items() if one is not None),
            *weights.remarks(),
            *about_index(**spectrum),
            *about_refinement(likelihood.function.refinement),
            *notes.about_sampling(space, errors),
        ),
        notes=(
            *notes.about_search(search),
            *notes.about_errors(search, errors),
            *(note for key, spots in peaks.spots.items() for note in notes.about_residuals(key, spots)),
            *notes.about_rivals(searches, shares, errors),
            *weights.notes([key for key, spots in peaks.spots.items() if spots is None]),
            *joint.notes(best),
            *doubts,
            *(about(key, note) for key, sky in best.items() for note in about_planes(sky)),
        ),
        _standing=standing_of(joint, weights, len(space.free) + widths, chi2, log_likelihood),
        _skies=best,
        _peaks=tuple(Peak(likelihood, one.point, one.quadratic.matrix, one.reach) for one in peaks.comparable()),
    )


def _spectrum(search: Search, errors: Errors) -> dict[str, Any]:
    space, index = search.space, search.likelihood.function.index
    if index is None:
        return {}
    return {
        "spectral_index": space.named(search.point)[index.name],
        # It is the last parameter.
        "spectral_index_error": float(np.sqrt(errors.covariance[-1, -1])) if index.name in space.free else 0.0,
        "reference_frequency": unkeyed(index.references),
    }


def _require_derivatives(search: Search) -> None:
    """Raises for a parameter that looks degenerate only because it cannot be moved."""
    likelihood, point = search.likelihood, search.point
    for index in np.flatnonzero(search.degenerate):
        name = search.space.free[index]
        if name in likelihood.reshaping:
            raise ValueError(
                f"{name} changes the form of the model ({likelihood.reshaping[name]}), so it has no derivative; "
                "keep the components and the lengths of arrays the same, as np.linspace(0, radius, 500) does"
            )
        step = 1e-6 * search.reach[index] * np.eye(len(point))[index]
        if (likelihood.log_posteriors(np.array([point - step, point + step])) == -np.inf).all():
            raise ValueError(
                f"{name} cannot be fitted, since the model is invalid on both sides of {point[index]:g} "
                f"({likelihood.refusal}); hold it with fixed=True"
            )
