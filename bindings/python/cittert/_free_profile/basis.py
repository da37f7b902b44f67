"""The functions that a profile is a sum of: the Fourier–Bessel modes of a circle, as far as the data resolve them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Modes a little finer than any fringe carry the uncertainty of what the data cannot see.
_BEYOND_THE_DATA = 1.3
_FEWEST_MODES, _MOST_MODES = 24, 1000
_RADII_PER_MODE, _FEWEST_RADII = 4, 201


@dataclass(frozen=True)
class Basis:
    radius: Floats
    wavenumber: Floats
    """The zeros of J₀. Mode k is seen at a baseline of ``wavenumber[k] / (2π outer_radius)``."""
    modes: Floats
    """(radii, modes), in 1/sr. All have the same power on the sky, and end at 0."""

    @classmethod
    def resolving(cls, outer_radius: float, longest_baseline: float) -> Basis:
        from scipy.special import j0, j1, jn_zeros

        fringes = outer_radius * longest_baseline
        count = max(_FEWEST_MODES, int(2 * _BEYOND_THE_DATA * fringes))
        if count > _MOST_MODES:
            raise ValueError(
                f"outer_radius spans {fringes:.0f} fringes of the longest baseline, which takes over {_MOST_MODES} "
                "modes; make it smaller, or select shorter baselines"
            )
        fraction, wavenumber = np.linspace(0, 1, max(_RADII_PER_MODE * count + 1, _FEWEST_RADII)), jn_zeros(0, count)
        modes = j0(np.outer(fraction, wavenumber)) / (np.pi * outer_radius**2 * np.abs(j1(wavenumber)))
        modes[-1] = 0
        return cls(outer_radius * fraction, wavenumber, modes)

    @property
    def outer_radius(self) -> float:
        return float(self.radius[-1])

    @property
    def areas(self) -> Floats:
        """The solid angle that each radius stands for in a face-on profile that is linear between them."""
        step = self.radius[1]
        areas = 2 * np.pi * step * self.radius
        areas[0], areas[-1] = np.pi * step**2 / 3, np.pi * step * (self.outer_radius - step / 3)
        return np.asarray(areas)

    def multiplying_by(self, factor: Floats) -> Floats:
        """The matrix that turns the amplitudes of a profile into those of the profile times `factor`."""
        return np.asarray(np.pi * self.outer_radius**2 * (self.modes.T * (self.areas * factor)) @ self.modes)
