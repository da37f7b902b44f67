"""`fit_profile` itself: its arguments, its stages and its result."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from .._base.angles import LARGEST_INCLINATION, checked_angle, largest_offset
from .._base.notices import FitWarning, warn
from .._data.extra_columns import number_in
from .._engine.plan import Plan
from .._observation.visibilities import Visibilities
from .basis import Basis, Floats
from .geometry import NAMES, STEEPEST, Geometry
from .notes import notes_on
from .observation import Observation
from .prior import most_probable_positive
from .result import ProfileFit
from .search import rough_geometries
from .solver import Solution, Solver

_MOST_FRINGES, _WIDEST = 3000, 0.2
# The highest frequency over the lowest. Both sidebands of one tuning are within it.
_ONE_BAND = 1.25


def fit_profile(
    data: Visibilities | Plan,
    outer_radius: float,
    *,
    inc: float | None = None,
    pa: float | None = None,
    dra: float | None = None,
    ddec: float | None = None,
    positive: bool = False,
    spectral_index: float | None = None,
    **options: Any,
) -> ProfileFit:
    """Fit the radial profile of a thin, axisymmetric disc, under a smoothness prior that the data choose.

    It warns when nothing is detected, the geometry has not converged, the source seems to reach past `outer_radius`,
    the weights look off, or smoothed channels are taken as independent.

    Args:
        data: A plan from pieces needs the whole geometry given.
        outer_radius: In radians, along the major axis. The profile is zero from there on.
        inc, pa, dra, ddec: In radians. Those that are given are held, and the others are found.
        positive: Gives the most probable profile that is nowhere negative. The geometry and all errors stay as
            they are without it.
        spectral_index: One for the whole disc, which data need if their frequencies span more than 25%. The profile is
            then that at their weighted mean.
        options: As for `Visibilities.plan`.
    """
    observation = Observation(data, options)
    outer_radius = _checked_radius(outer_radius, observation.longest)
    given = _checked_geometry({"inc": inc, "pa": pa, "dra": dra, "ddec": ddec}, observation.longest)
    basis = Basis.resolving(outer_radius, observation.longest)
    solver = Solver(observation, basis, _spectrum(spectral_index, observation.frequency))

    free = tuple(name for name in NAMES if name not in given)
    if free and not observation.rows:
        raise ValueError(
            "a plan from pieces keeps no rows to search for the geometry in; "
            "fit a part of the data first, and give its inc, pa, dra and ddec"
        )
    starts = rough_geometries(observation, outer_radius, given) if free else [given]
    solution = solver.solve(Geometry({name: start[name] for name in NAMES}, free) for start in starts)
    fit = _result(solver, solution, free, bool(positive))

    plan = solver.plan_for(solution.geometry)
    residuals = observation.residuals(plan, fit.model) if observation.rows else None
    notes = (*notes_on(fit, solution, basis, residuals), *observation.planner.notes_on_channels())
    for note in notes:
        warn(note, FitWarning)
    return dataclasses.replace(fit, notes=notes)


def _result(solver: Solver, solution: Solution, free: tuple[str, ...], positive: bool) -> ProfileFit:
    basis, posterior, geometry = solver.basis, solution.posterior, solution.geometry
    amplitudes = most_probable_positive(posterior, basis.modes) if positive else posterior.mean
    # The intensity that a face-on disc of the same flux would have.
    face_on = np.maximum(basis.modes @ amplitudes, 0 if positive else -np.inf)
    brightening = np.exp(geometry.flattening)

    def covariance(of_modes: Floats, of_geometry: Floats | float) -> Floats:
        by_step = of_modes @ solution.response + of_geometry
        return np.asarray(
            of_modes @ posterior.covariance @ of_modes.T + by_step @ solution.geometry_covariance @ by_step.T
        )

    brightens = np.array([name == "inc" for name in geometry.free])
    not_found = {name: np.inf for name in free if name not in geometry.free}
    fit = ProfileFit(
        radius=basis.radius,
        intensity=brightening * face_on,
        covariance=brightening**2 * covariance(basis.modes, np.outer(face_on, brightens)),
        geometry=geometry.values,
        geometry_errors=geometry.errors(solution.geometry_covariance) | not_found,
        flux=float(basis.areas @ face_on),
        flux_error=float(np.sqrt(covariance(basis.areas @ basis.modes, 0))),
        chi2=np.nan,
        rows=solver.observation.count,
        positive=positive,
        detected=solution.is_detected,
        converged=solution.has_converged,
        spectral_index=solver.spectrum.get("spectral_index"),
        reference_frequency=solver.spectrum.get("reference_frequency"),
    )
    return dataclasses.replace(fit, chi2=solver.plan_for(geometry).chi2(fit.model))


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


def _spectrum(spectral_index: Any, frequency: tuple[float, float, float] | None) -> dict[str, float]:
    if frequency is None:
        if spectral_index is not None:
            raise ValueError("spectral_index needs each row's frequency, which these data lack")
        return {}
    lowest, mean, highest = frequency
    if spectral_index is not None:
        return {"spectral_index": number_in("", "spectral_index", spectral_index), "reference_frequency": mean}
    if highest > _ONE_BAND * lowest:
        raise ValueError(
            f"the data run from {lowest / 1e9:.4g} to {highest / 1e9:.4g} GHz, over which a disc's brightness changes; "
            "select one band, or give spectral_index= (0 for a flat spectrum)"
        )
    return {}
