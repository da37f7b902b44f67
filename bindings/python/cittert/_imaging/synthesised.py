"""The Gaussian that stands for a point-spread function."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.in_words import ANGLES, in_words
from .._engine.plan import Plan
from .grid import Floats, Grid

_FWHM = np.sqrt(8 * np.log(2))  # in σ
_LOWEST_FITTED = 0.5
_SIDE = 65
# In σ of the peak's curvature. Dense short baselines give a lobe far wider than that, which needs the larger pixels.
_PIXEL_SIZES = (0.125, 0.5, 2.0)
_FLATTEST = 1e-12  # the ratio of the baselines' least and greatest second moments


class SynthesisedBeam(NamedTuple):
    """The Gaussian that best fits a point-spread function's main lobe above half power."""

    major: float
    """The full width at half maximum along the long axis, in radians."""
    minor: float
    """The same, along the short axis."""
    pa: float
    """The angle of the long axis from north through east, in radians from -π/2 to π/2."""

    @property
    def area(self) -> float:
        """In steradians."""
        return float(2 * np.pi * self.major * self.minor / _FWHM**2)

    def __str__(self) -> str:
        return f"{in_words(ANGLES, self.major)} x {in_words(ANGLES, self.minor)} at {round(np.degrees(self.pa))} deg"


def gaussian_at(beam: SynthesisedBeam, offsets: Any) -> Floats:
    """At each east + i north from its peak of 1."""
    rotated = offsets * np.exp(1j * beam.pa)
    return np.asarray(np.exp(-0.5 * _FWHM**2 * ((rotated.imag / beam.major) ** 2 + (rotated.real / beam.minor) ** 2)))


def curvature(u: Floats, v: Floats, weights: Floats) -> Floats:
    """Minus the second derivatives of the point-spread function at its peak, to the east and to the north."""
    baselines = np.array([u, v])
    return np.asarray(4 * np.pi**2 * (baselines * weights) @ baselines.T / weights.sum())


def is_one_dimensional(u: Floats, v: Floats, weights: Floats) -> bool:
    least, greatest = np.linalg.eigvalsh(curvature(u, v, weights))
    return bool(least <= _FLATTEST * greatest)


def fitted_beam(u: Floats, v: Floats, weights: Floats, **options: Any) -> SynthesisedBeam:
    """If the main lobe does not close above half power, the Gaussian has the curvature of its peak."""
    from scipy import ndimage

    if is_one_dimensional(u, v, weights):
        raise ValueError("the baselines lie along one line, so the beam is a ridge and has no length")
    # In coordinates that make the peak round, one small grid resolves a beam of any shape.
    stretch = np.linalg.cholesky(curvature(u, v, weights))
    round_u, round_v = np.linalg.solve(stretch, np.array([u, v]))
    form = np.eye(2)
    for pixel_size in _PIXEL_SIZES:
        psf = _sampled_psf(round_u * pixel_size, round_v * pixel_size, weights, options)
        lobes = ndimage.label(psf > _LOWEST_FITTED)[0]
        main = lobes == lobes[_SIDE // 2, _SIDE // 2]
        if not (main[0].any() or main[:, 0].any()):  # the other two edges mirror these
            fitted = _quadratic_form(Grid(_SIDE, pixel_size).offsets()[main], psf[main])
            form = fitted if np.linalg.eigvalsh(fitted)[0] > 0 else form
            break
    inverse_variances, axes = np.linalg.eigh(stretch @ form @ stretch.T)
    major, minor = _FWHM / np.sqrt(inverse_variances)
    pa = (np.arctan2(*axes[:, 0]) + np.pi / 2) % np.pi - np.pi / 2
    return SynthesisedBeam(float(major), float(minor), float(pa))


def _sampled_psf(u: Floats, v: Floats, weights: Floats, options: dict[str, Any]) -> Floats:
    """For baselines in fringes a pixel. However long they are, only the fractions show at the pixels."""
    unit = 1e-6  # radians, so that the plan is given the angles and baselines that it expects
    plan = Plan((u - np.rint(u)) / unit, (v - np.rint(v)) / unit, np.ones(len(u)), weights, **options)
    return plan.dirty_image(2 * _SIDE - 1, unit / 2)[::2, ::2]


def _quadratic_form(offsets: NDArray[np.complex128], psf: Floats) -> Floats:
    """The A of exp(−xᵀ A x / 2). Logarithms make the fit linear, and weighting by the values undoes their stretch."""
    east, north = offsets.real, offsets.imag
    terms = np.array([east**2, 2 * east * north, north**2])
    a, b, c = np.linalg.lstsq((terms * psf).T, -2 * np.log(psf) * psf, rcond=None)[0]
    return np.array([[a, b], [b, c]])
