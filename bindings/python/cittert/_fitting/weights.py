"""Scaling each dataset's weights to the scatter of its residuals, where that differs beyond chance."""

from __future__ import annotations

from typing import Any

import numpy as np

from .function import Skies, Sky
from .joint import Joint, about
from .measurements import Scatter, Spots
from .parameters import Floats, Mask

# The chance, in each tail, of a χ² that counts against the weights.
_CHANCE = 5e-4
# Fewer degrees of freedom than this measure no scatter.
_FEWEST = 10
# Scales that are closer than this share change errors by under 1%.
_ALIKE = 0.02
_NOTABLE = 0.1
_MOST_ROUNDS = 8


def is_beyond_chance(chi2: Any, dof: Any) -> Mask:
    from scipy.special import chdtr, chdtrc

    return np.asarray(np.minimum(chdtr(dof, chi2), chdtrc(dof, chi2)) < _CHANCE)


def is_noiseless(scatter: Scatter) -> Mask:
    """For each dataset; true of an empty one."""
    return np.asarray(scatter.chi2 <= np.minimum(scatter.rounding, scatter.counts / 100))


def scales_for(scatter: Scatter, freedom: float) -> Floats:
    """The factor for each dataset. Those that scatter alike share one, which small datasets could not measure alone.

    Args:
        freedom: The share of the measurements that the fit has not used up.
    """
    chi2, dof, is_noisy = scatter.chi2, freedom * scatter.counts, ~is_noiseless(scatter)

    def scale_of(members: Any) -> float:
        own_chi2, own_dof = chi2[members].sum(), dof[members].sum()
        return float(own_dof / own_chi2) if own_dof >= _FEWEST and is_beyond_chance(own_chi2, own_dof) else 1.0

    if not (freedom > 0 and is_noisy.any()):
        return np.ones(len(chi2))
    pooled = chi2 * dof[is_noisy].sum() / chi2[is_noisy].sum()
    differs = is_noisy & (dof >= _FEWEST) & (abs(pooled - dof) > _ALIKE * dof)
    differs[differs] = is_beyond_chance(pooled[differs], dof[differs])
    scales = np.where(is_noisy | (scatter.counts == 0), scale_of(is_noisy & ~differs), 1.0)
    scales[differs] = [scale_of([dataset]) for dataset in np.flatnonzero(differs)]
    return scales


class Weights:
    """Keeps the scales of a fit's data, and any gains that are left to them, in step with its best model."""

    def __init__(self, data: Joint, are_trusted: bool) -> None:
        self._data, self._are_trusted = data, are_trusted
        self.scatters: dict[Any, Scatter] = {}
        self.scaled_by_function: set[Any] = set()
        self._freedom = 1.0

    @property
    def is_noiseless(self) -> bool:
        return all(is_noiseless(scatter).all() for scatter in self.scatters.values())

    def follow(self, best: Skies, determined: float) -> bool:
        """For a model with so many fitted parameters. Returns whether any scale or gain changed enough to matter."""
        self._freedom = 1 - determined / self._data.count
        changes = [self._follow(key, best[key]) for key in self._data.parts]
        return any(changes)

    def _follow(self, key: Any, sky: Sky) -> bool:
        # A model that was fitted without the gains would mislead their widths.
        if self._data.find_gains(key, sky):
            self._scale(key, sky)
            return True
        has_changed = self._scale(key, sky)
        return self._data.fit_widths(key, sky) or has_changed

    def _scale(self, key: Any, sky: Sky) -> bool:
        if (sky.weight_scale != 1).any():
            self.scaled_by_function.add(key)
        has_changed, is_kept = False, self._are_trusted or key in self.scaled_by_function
        # The best gains depend on the scales, and the scatter on those gains.
        for _ in range(_MOST_ROUNDS if self._data.parts[key].plan.gains else 1):
            old, scatter = self._data.scales[key], self._data.scatter(key, sky)
            self.scatters[key], new = scatter, np.ones(len(old)) if is_kept else scales_for(scatter, self._freedom)
            if not (abs(new / old - 1) > _ALIKE / 10).any():
                break
            self._data.scale(key, new, sky)
            has_changed = True
        return has_changed

    def excess(self, key: Any) -> float:
        """By how much χ² on the given weights is above what noise gives; 0 if chance can explain that."""
        chi2, dof = self._totals(key)
        return chi2 - dof if dof > 0 and chi2 > (1 + _NOTABLE) * dof and is_beyond_chance(chi2, dof) else 0.0

    def spots(self, key: Any, best: Sky) -> Spots | None:
        """Those of the residuals. Where weights that are too large were kept, the threshold follows the scatter."""
        chi2, dof = self.scatters[key].chi2 @ self._data.scales[key], self._totals(key)[1]
        factor = float(np.sqrt(chi2 / dof)) if chi2 > dof > 0 and is_beyond_chance(chi2, dof) else 1.0
        spots = self._data.spots(key, best, best)
        return spots and spots._replace(threshold=factor * spots.threshold)

    def remarks(self) -> list[str]:
        found = []
        for key, scales in self._data.scales.items():
            scatter = self.scatters[key]
            if (scales := scales[scatter.counts > 0]).min() != 1 or scales.max() != 1:
                found.append(about(key, f"the weights are multiplied by {in_brief(scales)}, to match the scatter"))
            elif self._freedom > 0 and is_noiseless(scatter).all():
                found.append(about(key, "the data have no noise, so the errors follow the weights"))
        return found

    def notes(self, unimaged: list[Any]) -> list[str]:
        """`unimaged` are the keys of data whose residuals could not be searched for structure."""
        if self._freedom <= 0:
            return ["there are no more measurements than parameters, so χ² cannot test the model or the weights"]
        found = []
        for key, scales in self._data.scales.items():
            chi2, dof = self._totals(key)
            if is_noiseless(self.scatters[key]).all() or abs(chi2 / dof - 1) < _NOTABLE:
                continue
            cause = "the weights are too small" if chi2 < dof else "the model is poor or the weights are too large"
            fact = f"the reduced χ² is {chi2 / dof:.3g}, so {cause}"
            if (scales == 1).all() and is_beyond_chance(chi2, dof):
                remedy = "leave out trust_weights=True" if self._are_trusted else f"multiply them by {dof / chi2:.3g}"
                found.append(about(key, f"{fact}. The errors follow the weights: if the model is good, {remedy}"))
            elif key in unimaged and self.excess(key):
                remedy = "if the model is good, give data.closures() a larger systematic="
                found.append(about(key, f"{fact}. The errors are scaled to match, but no image can tell; {remedy}"))
        return found

    def _totals(self, key: Any) -> tuple[float, float]:
        scatter = self.scatters[key]
        return float(scatter.chi2.sum()), self._freedom * float(scatter.counts.sum())


def in_brief(scales: Floats) -> str:
    lowest, highest = f"{scales.min():.3g}", f"{scales.max():.3g}"
    return lowest if lowest == highest else f"{lowest} to {highest}"
