"""A test of whether a disc's brightness varies with azimuth. It sees faint and wide asymmetries that no spot shows."""

from __future__ import annotations

import dataclasses

import numpy as np

from .._engine.models import Profile
from .observation import Observation

_MODES, _ANNULI = (1, 2, 3), 3


def asymmetry(observation: Observation, disc: Profile) -> float:
    """In σ: how much better the disc fits if each of some annuli, of equal flux, may vary as cos m(φ − φ₀)."""
    from scipy.special import chdtrc, ndtri

    bright = np.maximum(disc.intensity, 0)
    if not (enclosed := np.cumsum(bright * disc.radius))[-1] > 0:
        return 0.0
    distances = _ANNULI * enclosed / enclosed[-1] - np.arange(0.5, _ANNULI)[:, None]
    annuli = bright * np.exp(-2 * distances**2)
    modes = np.repeat(_MODES, 2 * _ANNULI)
    angles = np.tile(np.repeat([0, np.pi / 2], _ANNULI), len(_MODES)) / modes
    ripples = dataclasses.replace(disc, intensity=np.tile(annuli, (2 * len(_MODES), 1)), mode=modes, mode_angle=angles)
    chi2, matrix, vector = observation.equations(disc + ripples, len(modes), disc)
    gain = vector @ np.linalg.pinv(matrix, 1e-6, hermitian=True) @ vector / max(chi2 / (2 * observation.independent), 1)
    # Far in the tail the chance underflows.
    chance = chdtrc(len(modes), gain)
    return float(-ndtri(chance) if chance > 1e-300 else np.sqrt(gain - len(modes)))
