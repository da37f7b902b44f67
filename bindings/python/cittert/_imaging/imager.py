"""Rows and their imaging weights on a grid: what every dirty image of them shares."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._data.columns import Columns
from .._data.plan_options import plan_options
from .._data.response_options import OF_RESPONSE, with_chosen_response
from .._data.shared_noise import variance_shares
from .._data.statistics import briggs_weights
from .._engine.plan import Plan
from .corrections import without_sky_effects
from .grid import Grid
from .primary import FAINTEST, PrimaryBeams
from .synthesised import SynthesisedBeam, fitted_beam

Floats = NDArray[np.float64]

_OF_EACH_ROW = ("frequency", "w", "pointing", "dataset")
# Images are made from the rows, so compressing them would only cost time.
_OF_COMPRESSION = ("field_radius", "field_centre")


class Imager:
    """For the live rows of `data`, of which one must have a length.

    Args:
        options: those of `Visibilities.plan`.
        choose_grid: is given those rows and their primary beams.
    """

    def __init__(
        self,
        data: Columns,
        options: dict[str, Any],
        robust: float | None,
        choose_grid: Callable[[Columns, PrimaryBeams], Grid],
    ) -> None:
        if robust is not None and not -2 <= robust <= 2:
            raise ValueError(f"robust is {robust}, but must be between -2 and 2")
        self.options = {
            name: np.asarray(value)[data.weights > 0]
            if name in _OF_EACH_ROW and np.shape(value) == data.u.shape
            else value
            for name, value in options.items()
            if name not in (*_OF_COMPRESSION, *OF_RESPONSE)
        }
        # A spectral response leaves the rows' weights as they are, and shows only in the noise.
        self.data = data = with_chosen_response(data, options).live()
        self.robust = robust
        self.keywords = plan_options(data, self.options)
        # A plan names what is wrong with the options, before anything else relies on them.
        Plan(data.u, data.v, **self.keywords)
        self.primary = PrimaryBeams(self.keywords, data.weights)
        self.grid = choose_grid(data, self.primary)
        self.weights = data.weights
        if robust is not None:
            self.weights = briggs_weights(data.u, data.v, data.weights, self.grid.width, robust)
        self.variances = variance_shares(data, self.weights)
        """What each row adds to that of the weighted sum of the real parts."""
        if data.shares_noise():
            # No image changes, and the errors of a fit with these weights allow for the noise that channels share.
            scale = self.weights.sum() / self.variances.sum()
            self.weights, self.variances = scale * self.weights, scale**2 * self.variances

    def plan(self, vis: ArrayLike, weights: Floats | None = None, **changes: Any) -> Plan:
        weights = self.weights if weights is None else weights
        return Plan(self.data.u, self.data.v, vis, weights, **self.keywords | changes)

    def image(self, plan: Plan) -> Floats:
        return plan.dirty_image(self.grid.side, self.grid.pixel_size, dra=self.grid.dra, ddec=self.grid.ddec)

    def psf(self, side: int) -> Floats:
        ones = np.ones(len(self.weights))
        bare = Plan(self.data.u, self.data.v, ones, self.weights, **without_sky_effects(self.keywords))
        return bare.dirty_image(side, self.grid.pixel_size)

    @cached_property
    def beam(self) -> SynthesisedBeam:
        placing = {name: self.keywords[name] for name in ("device", "threads") if name in self.keywords}
        return fitted_beam(self.data.u, self.data.v, self.weights, **placing)

    @cached_property
    def brightest_beam(self) -> Floats:
        return self.primary.brightest(self.weights, self.grid.offsets())

    @cached_property
    def response(self) -> Floats:
        """What a point of 1 Jy shows at its own pixel."""
        if self.primary.is_mosaic:
            return np.minimum(1.0, (self.brightest_beam / FAINTEST) ** 2)
        return np.asarray(self.primary.total(self.weights, 1, self.grid.offsets()) / self.weights.sum())

    @cached_property
    def noise(self) -> Floats:
        """σ at each pixel, by the weights. It is infinite where no beam of a mosaic reaches."""
        if not self.primary.is_mosaic:
            return np.broadcast_to(np.sqrt(self.variances.sum()) / self.weights.sum(), (self.grid.side,) * 2)
        offsets = self.grid.offsets()
        spread = self.response * np.sqrt(self.primary.total(self.variances, 2, offsets))
        if not spread.any():
            raise ValueError("the image lies outside every pointing's beam; move it with dra= and ddec=")
        sensitivity = self.primary.total(self.weights, 2, offsets)
        return np.asarray(np.divide(spread, sensitivity, where=spread > 0, out=np.full(offsets.shape, np.inf)))
