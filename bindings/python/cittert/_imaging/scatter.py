"""The noise that residuals really have, as a multiple of what their weights imply."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.labels import groups
from .grid import Floats
from .imager import Imager

_SAME_DIRECTION = 1e-6  # radians in the uv plane
_MEDIAN_DEVIATION = 0.6745  # in σ, of a Gaussian
# The error of a σ from the median deviation of n values, times √n.
_MEDIAN_ERROR = 1.17


class Ratio(NamedTuple):
    """Of a measured σ to an expected one."""

    value: float
    error: float
    """What chance alone gives its logarithm."""

    def differs(self, expected: float = 1.0, *, errors: float = 3.0, margin: float = 0.0) -> bool:
        most = np.exp(max(errors * self.error, margin))
        return not expected / most <= self.value <= expected * most


class RowScatter:
    """Measures the noise that residuals put into an image, even if the weights are off by a factor for each row.

    The channels of one baseline and time share noise, which adds up in an image. They lie in one direction in the uv
    plane, so rows are summed by direction before they are squared. That needs no labels, and does no harm to others.
    """

    def __init__(self, imager: Imager) -> None:
        data, self._weights = imager.data, imager.weights
        self._mirrored = (data.v < 0) | ((data.v == 0) & (data.u < 0))
        angle = np.arctan2(np.abs(data.v), np.where(self._mirrored, -data.u, data.u))
        direction = np.rint(angle / _SAME_DIRECTION)
        first, self._bundle = groups([imager.primary.pointing, direction], len(angle))
        self._pointing = imager.primary.pointing[first]
        self._expected = np.bincount(self._bundle, imager.variances)

    def overall(self, residuals: NDArray[np.complex128]) -> Ratio:
        return _ratio(self._measured(residuals), self._expected)

    def of_pointings(self, residuals: NDArray[np.complex128]) -> list[Ratio]:
        measured = self._measured(residuals)
        members = (self._pointing == number for number in np.unique(self._pointing))
        return [_ratio(measured[own], self._expected[own]) for own in members]

    def _measured(self, residuals: NDArray[np.complex128]) -> Floats:
        weighted = self._weights * np.where(self._mirrored, residuals.conj(), residuals)
        real, imaginary = np.bincount(self._bundle, weighted.real), np.bincount(self._bundle, weighted.imag)
        return np.asarray((real**2 + imaginary**2) / 2)


def _ratio(measured: Floats, expected: NDArray[np.number]) -> Ratio:
    shares = expected / expected.sum()
    return Ratio(float(np.sqrt(measured.sum() / expected.sum())), float(np.linalg.norm(shares) / 2))


def pixel_scatter(sigmas: Floats, psf: Floats) -> Ratio:
    """Of an image's pixels, each in units of its σ. A few sources do not change it, but their sidelobes do."""
    independent = max(1.0, sigmas.size / float(np.sum(psf**2)))
    return Ratio(float(np.median(np.abs(sigmas))) / _MEDIAN_DEVIATION, _MEDIAN_ERROR / np.sqrt(independent))
