"""What may be wrong with a fit, each in a sentence that names the remedy."""

from __future__ import annotations

import numpy as np

from .._engine.models import Ring
from .._engine.plan import Plan
from .._fitting.measurements import Spots
from .._fitting.starts import Samples
from .basis import Basis
from .geometry import INDEX
from .result import ProfileFit
from .solver import Solution, Solver

_SIGNIFICANT, _FAINT = 5.0, 30.0
# A smaller share of the flux changes no conclusion, however significant it is.
_STRAY_FLUX = 0.01
# The error of pa when the flattening is three times its own.
_FACE_ON = 1 / 6
# In outer radii.
_RIM, _RINGS_OUTSIDE, _THEIR_WIDTH = 0.92, np.array([1.15, 1.4, 1.7, 2.1, 2.6]), 0.12
_FRINGES_THAT_SEE_THEM = 2.5


def notes_on(
    fit: ProfileFit, solver: Solver, solution: Solution, spots: Spots | None, asymmetry: float
) -> tuple[str, ...]:
    observation, basis, found = solver.observation, solver.basis, []
    residuals = observation.residuals(solver.plan_for(solution.geometry), fit.model) if observation.rows else None
    if not solution.is_detected:
        found.append(
            "nothing is detected, so the profile is noise and no geometry was fitted; "
            "for a limit at a known place, give inc, pa, dra and ddec"
        )
    elif _has_bright_rim(fit, basis) or (residuals and _has_flux_outside(fit, residuals)):
        found.append(
            "the source seems to reach past outer_radius, which distorts the whole profile; make that larger, "
            "or subtract what lies outside with data.residuals(model)"
        )
    else:
        found += _about_symmetry(fit, spots, asymmetry)
    if not solution.has_converged:
        found.append("the geometry has not converged; give those of inc, pa, dra and ddec that you know")
    elif "pa" in solution.geometry.free and fit.geometry_errors["pa"] > _FACE_ON:
        found.append(
            "the disc cannot be told from a face-on one, so pa means little and the error of inc is rough; "
            "give inc=0, or the inc and pa that you know"
        )
    elif set(solution.geometry.free) - {INDEX} and solution.significance < _FAINT:
        found.append(
            f"the source is only about {solution.significance:.0f} σ, so the geometry's errors may be too small; "
            "give those of inc, pa, dra and ddec that you know, or use cittert.fit with a simple model"
        )
    return (*found, *observation.weights.notes(unimaged=[]))


def _about_symmetry(fit: ProfileFit, spots: Spots | None, asymmetry: float) -> list[str]:
    spot = spots.found[0] if spots and spots.has_structure else None
    centre = complex(fit.geometry["dra"], fit.geometry["ddec"])
    if spot and abs(spot.place - centre) > fit.radius[-1]:
        return [f"the residuals hold another source, of {spot}; subtract it with data.residuals(model)"]
    if not spot and asymmetry < _SIGNIFICANT:
        return []
    sign = f"its residuals reach {spot}" if spot else f"its brightness varies with azimuth, by {asymmetry:.0f} σ"
    return [
        f"the source is not an axisymmetric disc: {sign}. The geometry may be off by far more than its errors; give "
        "the one that you know, or fit the asymmetry with cittert.fit and subtract it"
    ]


def _is_notable(fit: ProfileFit, flux: float, error: float) -> bool:
    scatter = np.sqrt(max(fit.reduced_chi2 * np.min(fit.weight_scale), 1))
    return bool(flux > max(_SIGNIFICANT * error * scatter, _STRAY_FLUX * abs(fit.flux)))


def _has_bright_rim(fit: ProfileFit, basis: Basis) -> bool:
    areas = np.where(fit.radius > _RIM * basis.outer_radius, basis.areas * abs(np.cos(fit.geometry["inc"])), 0)
    flux, variance = float(areas @ fit.intensity), float(areas @ fit.covariance @ areas)
    return _is_notable(fit, abs(flux), np.sqrt(variance))


def _has_flux_outside(fit: ProfileFit, residuals: Samples) -> bool:
    """Whether any of some wide rings around the disc shows in the residuals."""
    outer_radius = fit.radius[-1]
    geometry: dict[str, object] = {**fit.geometry}
    rings = Ring(1.0, _RINGS_OUTSIDE * outer_radius, _THEIR_WIDTH * outer_radius, **geometry)
    short = residuals.take(residuals.baseline * outer_radius < _FRINGES_THAT_SEE_THEM)
    if not len(short.u):
        return False
    matrix, vector = Plan(*short).normal_equations(rings)
    seen = zip(np.diag(matrix), vector, strict=True)
    return any(weight > 0 and _is_notable(fit, weighted / weight, weight**-0.5) for weight, weighted in seen)
