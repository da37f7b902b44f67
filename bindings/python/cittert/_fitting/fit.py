"""`fit`: from a function and data to the best values and their errors."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .._base import convert
from .._base.notices import FitWarning, once_each, silenced, warn
from .._base.tables import listed
from .._closures.closures import Closures
from .._engine.plan import Plan
from .._observation.visibilities import Visibilities
from .closure_measurements import ClosureMeasurements
from .function import Function
from .likelihood import Likelihood
from .measurements import Measurements
from .parameters import Mask, Parameter, Space
from .planner import Planner
from .result import Fit
from .sampling import Peak
from .search import Search, usual_models
from .visibility_measurements import VisibilityMeasurements


def fit(
    function: Callable[..., Any],
    data: Visibilities | Plan | Closures,
    parameters: Mapping[str, float | Parameter],
    *,
    vectorize: bool = False,
    max_iterations: int = 200,
    **options: Any,
) -> Fit:
    """The most probable values of a function's parameters, and their errors. It climbs to the nearest peak.

    Whatever casts doubt on the result is in its `notes`, and is a `FitWarning`.

    Args:
        function: Takes the parameters by name, in units of your choice, and returns a model or (model, calibration).
            Its models must all have the same components, with arrays of the same shapes.
        data: `Visibilities` are compressed when that pays, at a tolerance that suits their signal-to-noise ratio.
            A `Plan` is used as it is, and so are `Closures`.
        parameters: A start or a `Parameter` for each name.
        vectorize: The function gets an array of walkers for each name, and returns a batch.
        max_iterations: The most times that the derivatives are taken.
        options: As for `Visibilities.plan`.
    """
    space, most_iterations = Space(parameters), convert.count("max_iterations", max_iterations)
    models, measurements = Function(function, space, bool(vectorize)), _measurements(data, options)
    likelihood = Likelihood(models, measurements)
    warned: set[str] = set()
    with once_each(warned):
        likelihood.start(space.start, ahead=usual_models(len(space.free)))
    with silenced():
        search = Search(likelihood, most_iterations).run()
        _require_derivatives(search)
    with once_each(warned):
        best = likelihood.function.one(search.point)
        chi2 = float(measurements.chi2(best))
    with silenced():
        dof = measurements.count - len(space.free) + search.quadratic.nullity
        notes = [*_about_search(search), *_about_weights(measurements, chi2, dof), *measurements.notes(best)]
        log_likelihood = likelihood.log_likelihoods(search.point[None]).item()
    for note in notes:
        warn(note, FitWarning)
    return Fit(
        values=space.named(search.point),
        free=space.free,
        covariance=search.quadratic.covariance(search.degenerate),
        chi2=chi2,
        dof=dof,
        log_likelihood=log_likelihood,
        converged=search.converged,
        iterations=search.iterations,
        on_bound=_names(space, search.on_bound),
        degenerate=_names(space, search.degenerate),
        notes=tuple(notes),
        _sky=best,
        _peaks=(Peak(likelihood, search.point, search.quadratic.matrix, search.reach),),
    )


def _measurements(data: Visibilities | Plan | Closures, options: dict[str, Any]) -> Measurements:
    if isinstance(data, Closures):
        return ClosureMeasurements(data, options)
    if not isinstance(data, Visibilities | Plan):
        found = type(data).__name__
        raise TypeError(f"data must be Visibilities, Closures or a Plan, not {found}; cittert.read opens files")
    return VisibilityMeasurements(Planner(data, options))


def _names(space: Space, chosen: Mask) -> tuple[str, ...]:
    return tuple(space.free[index] for index in np.flatnonzero(chosen))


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


def _about_search(search: Search) -> list[str]:
    likelihood, space, notes = search.likelihood, search.space, []
    if not search.converged and search.iterations >= search.most_iterations:
        remedy = "start again from these values or from better guesses, or raise max_iterations"
        notes.append(f"the fit has not converged in {search.most_iterations} iterations; {remedy}")
    elif search.on_wall.sum() > 1:
        notes.append(
            "the fit has not converged: it cannot move along an edge of the valid models that several parameters "
            "share. Give bounds, or choose parameters that each have an edge of their own"
        )
    elif not search.converged:
        notes.append(
            "the fit has not converged: the derivatives promise a lower χ², but no step finds it. The model may not "
            "be smooth in its parameters, or the plan's tolerance or precision may be too coarse"
        )
    remedy = "an error there is no interval, so use sample() for a limit"
    if names := _names(space, search.on_bound & ~search.on_wall):
        notes.append(f"{listed(names)} ended on a bound; {remedy}")
    if names := _names(space, search.on_wall):
        uphill = np.sign(search.quadratic.vector) * search.reach / 1e4
        likelihood.log_posteriors((search.point + search.on_wall * uphill)[None])
        notes.append(f"{listed(names)} ended where the model turns invalid ({likelihood.refusal}); {remedy}")
    if names := _names(space, search.degenerate):
        notes.append(
            f"the fit is degenerate in {listed(names)}: a small change has next to no effect on the model, or one that "
            f"others can undo, so the error is infinite. {likelihood.measurements.about_degeneracy()}"
        )
    return notes


def _about_weights(measurements: Measurements, chi2: float, dof: int) -> list[str]:
    if dof <= 0:
        return ["there are no more measurements than parameters, so χ² cannot test the model or the weights"]
    from scipy.special import chdtr, chdtrc

    reduced = chi2 / dof
    is_chance = min(chdtr(dof, chi2), chdtrc(dof, chi2)) > 1e-4
    if is_chance or abs(reduced - 1) < 0.1:
        return []
    if reduced < 1e-9:
        return [
            "χ² is nearly 0: the data have no noise, or the weights are far too small. The errors follow the weights"
        ]
    cause = "the weights are too small" if reduced < 1 else "the model is poor or the weights are too large"
    remedy = measurements.about_weights(reduced)
    return [
        f"the reduced χ² is {reduced:.3g}, so {cause}. The errors follow the weights: if the model is good, {remedy}"
    ]
