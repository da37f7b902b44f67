"""`fit_profile` itself: its arguments, its stages and its result."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from .._base.angles import LARGEST_INCLINATION, checked_angle, largest_offset
from .._base.convert import number_in
from .._base.notices import FitWarning, silenced, warn
from .._data.totals import Band
from .._engine.gains import Gains
from .._engine.plan import Plan
from .._fitting.notes import about_gains
from .._fitting.spectrum import INDEX_PRIOR_SIGMA, NO_FREQUENCIES, about_index, checked_index, is_wide
from .._observation.visibilities import Visibilities
from .asymmetry import asymmetry
from .basis import Basis, Floats
from .geometry import INDEX, NAMES, STEEPEST, Geometry
from .notes import notes_on
from .observation import Observation
from .prior import most_probable_positive
from .result import ProfileFit
from .search import rough_geometries
from .solver import Solution, Solver

_MOST_FRINGES, _WIDEST = 3000, 0.2
_MOST_SOLUTIONS = 6


def fit_profile(
    data: Visibilities | Plan,
    outer_radius: float,
    *,
    inc: float | None = None,
    pa: float | None = None,
    dra: float | None = None,
    ddec: float | None = None,
    positive: bool = False,
    spectral_index: float | str | None = "auto",
    trust_weights: bool = False,
    gains: Gains | str | None = "auto",
    check_residuals: bool = True,
    **options: Any,
) -> ProfileFit:
    """Fit the radial profile of a thin, axisymmetric disc, under a smoothness prior that the data choose.

    Each dataset's weights are scaled to its scatter. It warns when nothing is detected, the source is no axisymmetric
    disc or seems to reach past `outer_radius`, or the geometry is in doubt.

    Args:
        data: A plan from pieces needs the whole geometry given.
        outer_radius: In radians, along the major axis. The profile is zero from there on.
        inc, pa, dra, ddec: In radians. Those that are given are held, and the others are found.
        positive: Gives the most probable profile that is nowhere negative. The geometry and all errors stay as
            they are without it.
        spectral_index: One for the whole disc, whose profile is then that at the data's weighted mean frequency.
            "auto" fits it if the data span over 2% in frequency. A number holds it, and None is a flat spectrum.
        trust_weights: Keeps the weights as they are, even if the scatter disagrees with them.
        gains: As for `fit`. Free phases need `dra` and `ddec` given, and amplitudes cannot all be free.
        check_residuals: False skips the search for asymmetries and other sources, as for the many fits of a bootstrap.
        options: As for `Visibilities.plan`.
    """
    observation = Observation(data, options | {"gains": gains}, bool(trust_weights))
    outer_radius = _checked_radius(outer_radius, observation.longest)
    given = _checked_geometry({"inc": inc, "pa": pa, "dra": dra, "ddec": ddec}, observation.longest)
    observation.planner.thin_for(np.hypot(given.get("dra", 0.0), given.get("ddec", 0.0)) + outer_radius)
    basis = Basis.resolving(outer_radius, observation.longest)
    index, is_index_free = _index(spectral_index, observation.band)
    solver = Solver(observation, basis, observation.band.mean if index and observation.band else None)

    free = tuple(name for name in NAMES if name not in given)
    freedom = observation.freedom
    if freedom.amplitude or (freedom.phase and {"dra", "ddec"} & set(free)):
        remedy = "give the amplitudes a finite prior" if freedom.amplitude else "give dra and ddec"
        raise ValueError(f"free gains hide the {'flux' if freedom.amplitude else 'position'} of a profile; {remedy}")
    if free and not observation.planner.keeps_rows:
        raise ValueError(
            "a plan from pieces keeps no rows to search for the geometry in; "
            "fit a part of the data first, and give its inc, pa, dra and ddec"
        )

    def rough_starts() -> list[Geometry]:
        places = rough_geometries(observation, outer_radius, given) if free else [given]
        moving = (*free, INDEX) if is_index_free else free
        return [Geometry({name: place[name] for name in NAMES} | index, moving) for place in places]

    solution = solver.solve(rough_starts())
    for _ in range(_MOST_SOLUTIONS - 1):
        before, had_gains = observation.scales, observation.planner.gains
        if not observation.follow(solver.model_of(solution), solution.determined):
            break
        # Weights that were far off may have misled the search.
        is_near = solution.is_detected and (
            observation.planner.gains != had_gains or (abs(np.log(observation.scales / before)) < 1).all()
        )
        solution = solver.solve([solution.geometry] if is_near else rough_starts())
    fit = _result(solver, solution, free, bool(positive))

    error = solution.geometry.errors(solution.geometry_covariance).get(INDEX, is_index_free * INDEX_PRIOR_SIGMA)
    model, spots, sigmas = solver.model_of(solution), None, 0.0
    solutions = observation.gains(model)
    if check_residuals:
        with silenced():
            spots, sigmas = observation.spots(model), asymmetry(observation, model)
    fit = dataclasses.replace(
        fit,
        spectral_index_error=error if index else None,
        residual_peak=spots.found[0].significance if spots and spots.found else None,
        gains=solutions,
        remarks=(
            *([about_gains(solutions)] if solutions else []),
            *observation.weights.remarks(),
            *about_index(fit.spectral_index, error, fit.reference_frequency),
        ),
        notes=tuple(notes_on(fit, solver, solution, spots, sigmas)),
    )
    for note in fit.notes:
        warn(note, FitWarning)
    return fit


def _result(solver: Solver, solution: Solution, free: tuple[str, ...], positive: bool) -> ProfileFit:
    basis, posterior, geometry = solver.basis, solution.posterior, solution.geometry
    amplitudes = most_probable_positive(posterior, basis.modes) if positive else posterior.mean
    # The intensity that a face-on disc of the same flux would have.
    face_on = np.maximum(basis.modes @ amplitudes, 0 if positive else -np.inf)
    brightening = np.exp(geometry.flattening)

    def covariance(of_modes: Floats, of_geometry: Floats | float) -> Floats:
        by_step = of_modes @ solution.response + of_geometry
        with_geometry_held = of_modes @ posterior.covariance @ of_modes.T
        return np.asarray(with_geometry_held + by_step @ solution.geometry_covariance @ by_step.T)

    brightens = np.array([name == "inc" for name in geometry.free])
    not_found = {name: np.inf for name in free if name not in geometry.free}
    errors = geometry.errors(solution.geometry_covariance) | not_found
    scales = solver.observation.scales
    fit = ProfileFit(
        radius=basis.radius,
        intensity=brightening * face_on,
        covariance=brightening**2 * covariance(basis.modes, np.outer(face_on, brightens)),
        geometry={name: geometry.values[name] for name in NAMES},
        geometry_errors={name: errors[name] for name in NAMES},
        flux=float(basis.areas @ face_on),
        flux_error=float(np.sqrt(covariance(basis.areas @ basis.modes, 0))),
        chi2=np.nan,
        rows=solver.observation.independent,
        positive=positive,
        detected=solution.is_detected,
        converged=solution.has_converged,
        spectral_index=geometry.values.get(INDEX),
        reference_frequency=solver.reference_frequency,
        weight_scale=scales.item() if len(scales) == 1 else scales,
    )
    solver.plan_for(geometry)
    return dataclasses.replace(fit, chi2=solver.observation.chi2(fit.model))


def _checked_radius(value: Any, longest_baseline: float) -> float:
    largest = min(_WIDEST, _MOST_FRINGES / longest_baseline)
    radius = checked_angle("outer_radius", number_in("rad", "outer_radius", value), largest, "arcsec")
    if radius * longest_baseline < 1e-2:
        raise ValueError(
            f"outer_radius is {radius:g} radians, but must be positive and not far below the resolution, "
            f"which is {1 / longest_baseline:.2g} radians if u and v are in wavelengths"
        )
    return radius


def _checked_geometry(values: dict[str, Any], longest_baseline: float) -> dict[str, float]:
    offset = largest_offset(longest_baseline), "arcsec"
    limits = {"inc": (LARGEST_INCLINATION, "deg"), "pa": (2 * np.pi, "deg"), "dra": offset, "ddec": offset}
    given = {name: checked_angle(name, value, *limits[name]) for name, value in values.items() if value is not None}
    if "inc" in given and abs(np.cos(given["inc"])) < 0.999 * np.cos(STEEPEST):
        raise ValueError("inc is within 1° of edge-on, where a thin disc has no area to be bright in")
    is_face_on = "inc" in given and abs(np.cos(given["inc"])) == 1
    return {"pa": 0.0} | given if is_face_on else given


def _index(given: Any, band: Band | None) -> tuple[dict[str, float], bool]:
    """The disc's field, if it has one, and whether that is fitted."""
    if isinstance(given := checked_index(given), float):
        if band is None:
            raise ValueError(NO_FREQUENCIES)
        return {INDEX: given}, False
    return ({INDEX: 0.0}, True) if given and is_wide(band) else ({}, False)
