"""What may be wrong with a fit, each in a sentence that names the remedy."""

from __future__ import annotations

import numpy as np

from .._engine.models import Ring
from .._engine.plan import Plan
from .._fitting.starts import Samples
from .basis import Basis
from .result import ProfileFit
from .solver import Solution

_SIGNIFICANT, _FAINT = 5.0, 30.0
# Smaller faults than these change no conclusion, however significant they are.
_WEIGHTS_OFF_BY, _STRAY_FLUX = 0.1, 0.01
# The error of pa when the flattening is three times its own.
_FACE_ON = 1 / 6
# In outer radii.
_RIM, _RINGS_OUTSIDE, _THEIR_WIDTH = 0.92, np.array([1.15, 1.4, 1.7, 2.1, 2.6]), 0.12
_FRINGES_THAT_SEE_THEM = 2.5


def notes_on(fit: ProfileFit, solution: Solution, basis: Basis, residuals: Samples | None) -> tuple[str, ...]:
    found = []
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
    if not solution.has_converged:
        found.append("the geometry has not converged; give those of inc, pa, dra and ddec that you know")
    elif "pa" in solution.geometry.free and fit.geometry_errors["pa"] > _FACE_ON:
        found.append(
            "the disc cannot be told from a face-on one, so pa means little and the error of inc is rough; "
            "give inc=0, or the inc and pa that you know"
        )
    elif solution.geometry.free and solution.significance < _FAINT:
        found.append(
            f"the source is only about {solution.significance:.0f} σ, so the geometry's errors may be too small; "
            "give those of inc, pa, dra and ddec that you know, or use cittert.fit with a simple model"
        )
    if abs(fit.reduced_chi2 - 1) > max(_WEIGHTS_OFF_BY, _SIGNIFICANT / np.sqrt(fit.rows)):
        or_else = ", or the source is no axisymmetric disc" if fit.reduced_chi2 > 1 else ""
        found.append(
            f"the reduced χ² is {fit.reduced_chi2:.3g}, so the weights look off{or_else}. The errors and the "
            "smoothing rest on the weights; fit data.replace(weights=data.weight_scale(profile.model) * data.weights)"
        )
    return tuple(found)


def _is_notable(fit: ProfileFit, flux: float, error: float) -> bool:
    return bool(flux > max(_SIGNIFICANT * error * np.sqrt(max(fit.reduced_chi2, 1)), _STRAY_FLUX * abs(fit.flux)))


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
