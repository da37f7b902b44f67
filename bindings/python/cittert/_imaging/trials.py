"""The chance that noise alone reaches a given height somewhere in an image.

A dirty image of noise is a smooth Gaussian field. The expected number of its separate patches above z σ is that of
their Euler characteristic (Adler 1981; Worsley et al. 1996), which follows from the area searched, its edge, and the
baselines' second moments. Counting beams instead would miss that a peak may lie between them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .imager import Imager

# The moments change only with the primary beams, so this many pixels stand for all.
_SAMPLED_PIXELS = 4096


class Trials(NamedTuple):
    """The size of a search, in the lengths over which its noise changes by σ."""

    area: float
    half_edge: float

    @classmethod
    def of(cls, imager: Imager, searched: NDArray[np.bool_]) -> Trials:
        offsets = imager.grid.offsets()[searched]
        offsets = offsets[:: 1 + len(offsets) // _SAMPLED_PIXELS]
        u, v = imager.data.u, imager.data.v
        # Each pointing of a mosaic has its own baselines, which count where it sees.
        total, uu, uv, vv = (
            imager.primary.total(imager.variances * moment, offsets) for moment in (1.0, u * u, u * v, v * v)
        )
        step = 2 * np.pi * imager.grid.pixel_size
        area = searched.sum() * step**2 * np.mean(np.sqrt(np.maximum(uu * vv - uv**2, 0)) / total)
        columns, rows = searched.any(axis=0).sum(), searched.any(axis=1).sum()
        half_edge = step * (columns * np.mean(np.sqrt(uu / total)) + rows * np.mean(np.sqrt(vv / total)))
        return cls(float(area), float(half_edge))

    def log_chance(self, height: float) -> float:
        """The logarithm of the chance of a peak above `height` σ, which is too small for a float beyond 38 σ."""
        from scipy.special import log_ndtr

        # Below 1 σ the count of patches falls again, as they merge.
        z = max(height, 1.0)
        across = self.area * z / (2 * np.pi) ** 1.5 + self.half_edge / (2 * np.pi)
        log_peaks = float(np.logaddexp(log_ndtr(-height), np.log(across) - z**2 / 2))
        return log_peaks if log_peaks < -30 else float(np.log(-np.expm1(-np.exp(log_peaks))))

    def global_significance(self, height: float) -> float:
        """The height that has the same chance at one given place, or 0 if that chance is above a half."""
        from scipy.special import ndtri_exp

        return max(0.0, -float(ndtri_exp(self.log_chance(height))))

    def threshold(self, chance: float) -> float:
        from scipy.optimize import brentq

        return float(brentq(lambda height: self.log_chance(height) - np.log(chance), -10, 50))
