"""What a model's own fields could have absorbed of a point, had they been fitted to the same data.

A point's flux is solved for together with a linear change of every field, which gives the same answer whether or not
the model was fitted. A loose prior keeps each change to about the size of its component, so that no error is infinite.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._engine.models import Model
from .grid import Floats
from .imager import Imager
from .model_changes import STEP, changes_of, differences
from .points import NO_POINTS, Equations, FittedPoints, PointFitter, inverse_of

# A change whose norm is below this share of its component's is rounding, as that of a point's position angle is.
_NO_EFFECT = 1e-8
# The images are too coarse to tell a smaller share of a point's weight from none.
_LEAST_KEPT = 1e-4
# In σ: a fainter point has no place that a fit could find.
_MEASURED = 3.5
# Where the changes raise a point's error by this factor, they can neither confirm it nor rule it out.
_STAND_IN = 3


class Maps(NamedTuple):
    """For each pixel that is searched."""

    flux: Floats
    error: Floats


class Absorption:
    def __init__(self, imager: Imager, fitter: PointFitter, model: Model) -> None:
        self._imager, self._fitter = imager, fitter
        each = [changes_of(part, imager.beam.minor) for part in model.components]
        changes, counts = [change for own in each for change in own], list(map(len, each))
        norms = fitter.plan.normal_equations(differences(changes))[0].diagonal()
        of_component = np.repeat(norms[np.cumsum([0, *counts[:-1]])], counts) / STEP**2
        kept = np.flatnonzero((norms > _NO_EFFECT**2 * of_component) & (of_component > 0))
        self._changes, self._priors = [changes[k] for k in kept], norms[kept] / of_component[kept]

    def __bool__(self) -> bool:
        """Whether the data see any of the model."""
        return bool(self._changes)

    def equations(self, points: Model, model: Model | None) -> Equations:
        """A `Solver` with the changes eliminated. `points` is a batch whose every field has a value for each walker."""
        count, walkers = len(self._changes), len(points.components[0].dra)

        def padded(part: Any) -> dict[str, Floats]:
            places = {name: np.pad(getattr(part, name), (count, 0), "edge") for name in ("dra", "ddec")}
            return places | {"flux": np.pad(part.flux, (count, 0))}

        matrix, vector, spread = self._with_priors(differences(self._changes, walkers) + points._changed(padded), model)
        eliminating = np.hstack([-matrix[count:, :count] @ inverse_of(matrix[:count, :count]), np.eye(walkers)])
        reduced = eliminating @ matrix @ eliminating.T
        return Equations(reduced, eliminating @ vector, lambda: eliminating @ spread() @ eliminating.T)

    def refitted(self, points: FittedPoints, noise_factor: float) -> tuple[FittedPoints, list[int]]:
        """The points fitted together with the changes, the highest first, and their places in the list given.

        A model that has absorbed part of a point leaves peaks and holes around it. Those are dropped.
        """
        kept: list[int] = []
        found = NO_POINTS
        for k in np.argsort(-abs(points.sigmas), kind="stable").tolist():
            offsets = np.append(found.offsets, points.offsets[k])
            fluxes, errors = self._fitter.fluxes_at(offsets, NO_POINTS, self.equations)
            is_measured = abs(fluxes) > _MEASURED * noise_factor * errors
            if kept and not is_measured[-1] and errors[-1] < _STAND_IN * points.errors[0, k]:
                continue
            kept.append(k)
            found = FittedPoints(offsets, fluxes, np.vstack([errors, points.errors[1:, kept]]))
            if is_measured.all():
                found = self._fitter.fit(offsets, fluxes, solver=self.equations)
        return found, kept

    def maps(self, plain: Maps, searched: NDArray[np.bool_], fixed: FittedPoints) -> Maps:
        """From the maps that take the model as known, of the data less `fixed`."""
        imager = self._imager
        weight = imager.primary.total(imager.weights, imager.grid.offsets()[searched])
        matrix, vector, spread = self._with_priors(differences(self._changes), fixed.model())
        overlaps = weight * self._images(searched, 1.0)
        # The changes that best stand in for a point at each pixel.
        stand_ins = inverse_of(matrix) @ overlaps
        kept = np.maximum(weight - np.sum(stand_ins * overlaps, axis=0), _LEAST_KEPT * weight)
        variance = kept
        if not self._fitter.is_natural:
            shared = weight * self._images(searched, imager.variances / imager.weights)
            variance = (weight * plain.error) ** 2 + np.sum(stand_ins * (spread() @ stand_ins - 2 * shared), axis=0)
            variance = np.maximum(variance, _LEAST_KEPT * (weight * plain.error) ** 2)
        return Maps((weight * plain.flux - vector @ stand_ins) / kept, np.sqrt(variance) / kept)

    def _images(self, searched: NDArray[np.bool_], factor: Floats | float) -> Floats:
        """For each change, the flux that it shows at each pixel."""
        imager, plan = self._imager, self._fitter.plan
        each = (imager.image(factor * plan.sample(differences([change]))[0]) for change in self._changes)
        return np.array([image[searched] for image in each]) / imager.response[searched]

    def _with_priors(self, basis: Model, model: Model | None) -> Equations:
        """For a basis that starts with the changes."""
        matrix, vector, spread = self._fitter.equations(basis, model)
        priors = np.diag(np.pad(self._priors, (0, len(vector) - len(self._priors))))
        return Equations(matrix + priors, vector, lambda: spread() + priors)
