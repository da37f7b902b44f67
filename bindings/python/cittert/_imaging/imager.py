"""Rows and their imaging weights on a grid: what every dirty image of them shares."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base.notices import silenced
from .._data import stored_form
from .._data.columns import Columns
from .._data.instrument import ObservationOptions, column_of, plan_of, resolve_options
from .._data.response_options import with_chosen_response
from .._data.shared_noise import variance_shares
from .._data.statistics import briggs_weights
from .._engine import flat_rows
from .._engine.options import COLUMNS
from .._engine.plan import Plan, new_plan
from .grid import Floats, Grid
from .primary import FAINTEST, PrimaryBeams, point_source_noise
from .synthesised import SynthesisedBeam, fitted_beam


def of_rows(keywords: dict[str, Any], size: int, rows: NDArray[Any]) -> dict[str, Any]:
    """The keywords of a plan of `size` rows, for some of those rows."""
    own = [name for name in COLUMNS if np.shape(keywords.get(name, 0)) == (size,)]
    return keywords | {name: np.asarray(keywords[name])[rows] for name in own}


def imaged_rows(data: Columns, keywords: dict[str, Any]) -> tuple[Columns, ObservationOptions]:
    """The live rows and their options, from the keywords of `Visibilities.plan`."""
    # A spectral response leaves the rows' weights as they are, and shows only in the noise.
    live = with_chosen_response(data, keywords).live()
    # Images are made from the rows, so compressing them would only cost time.
    unused = dict.fromkeys(["spectral_response", "spectrum", "channel", "field_radius"])
    options = resolve_options(live, of_rows(keywords, data.size, data.weights > 0) | unused)
    # A plan names what is wrong with the options, before anything else relies on them.
    plan_of(live, options, with_vis=False)
    return live, options


def primary_beams(data: Columns, options: ObservationOptions) -> PrimaryBeams:
    pointing, frequency = (column_of(data, options, name) for name in ("pointing", "frequency"))
    return PrimaryBeams(options.beams, pointing, frequency, data.weights)


class Imager:
    """For what `imaged_rows` gives. One of the rows must have a length, and `grid` may depend on their beams."""

    def __init__(
        self,
        data: Columns,
        options: ObservationOptions,
        robust: float | None,
        grid: Grid | Callable[[PrimaryBeams], Grid],
    ) -> None:
        if robust is not None and not -2 <= robust <= 2:
            raise ValueError(f"robust is {robust}, but must be between -2 and 2")
        self.data, self.options, self.robust = data, options, robust
        self.frequency = column_of(data, options, "frequency")
        self.primary = primary_beams(data, options)
        self.grid = grid if isinstance(grid, Grid) else grid(self.primary)
        self.weights = data.weights
        if robust is not None:
            self.weights = briggs_weights(data.u, data.v, data.weights, self.grid.width, robust)
        self.variances = variance_shares(data, self.weights)
        """What each row adds to the variance of the weighted sum of the real parts."""
        if data.shares_noise():
            # No image changes, and the errors of a fit with these weights allow for the noise that channels share.
            scale = self.weights.sum() / self.variances.sum()
            self.weights, self.variances = scale * self.weights, scale**2 * self.variances

    def stored(self) -> dict[str, Any]:
        """The plain data that a pickle holds."""
        rows, options = stored_form.pickled(self.data._replace(origin=None)), ObservationOptions.stored(self.options)
        state = {"rows": rows, "options": options, "robust": self.robust, "grid": self.grid._asdict()}
        return state | {"is_resolved": True}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Imager:
        data = stored_form.unpickled(state["rows"])
        if state.get("is_resolved"):
            options = ObservationOptions.restored(state["options"])
        else:
            with silenced():  # formats before 1.5 hold the caller's keywords, whose warnings have been given
                # They modelled the telescope only for a mosaic.
                defaults = dict.fromkeys(["smearing"] + ["beam", "w"] * (not data.geometry.mosaic))
                data, options = imaged_rows(data, defaults | state["options"])
        return cls(data, options, state["robust"], Grid(**state["grid"]))

    def plan(self, vis: ArrayLike, weights: Floats | None = None, **changes: Any) -> Plan:
        vis = np.ascontiguousarray(vis, np.complex128)
        data = self.data._replace(vis=vis, packed_weights=self.weights if weights is None else weights)
        return plan_of(data, replace(self.options, **changes))

    def image(self, vis: ArrayLike) -> Floats:
        side, pixel_size, dra, ddec = self.grid
        return self.plan(vis).dirty_image(side, pixel_size, dra=dra, ddec=ddec)

    def psf(self, side: int) -> Floats:
        rows = flat_rows.rows(self.data.u, self.data.v, np.ones(len(self.weights)), self.weights)
        return new_plan(rows, self.options.bare()).dirty_image(side, self.grid.pixel_size)

    @cached_property
    def beam(self) -> SynthesisedBeam:
        data, options = self.data, self.options
        return fitted_beam(data.u, data.v, self.weights, device=options.device, threads=options.threads)

    @cached_property
    def brightest_beam(self) -> Floats:
        return self.primary.brightest(self.weights, self.grid)

    @cached_property
    def is_seen(self) -> NDArray[np.bool_]:
        return self.brightest_beam >= FAINTEST

    @cached_property
    def least_noise(self) -> float:
        """σ at the deepest place. Where the image fades, its noise does too, so that part is left out."""
        return float((self.noise[self.is_seen] if self.primary.beams and self.is_seen.any() else self.noise).min())

    @cached_property
    def response(self) -> Floats:
        """What a point of 1 Jy shows at its own pixel."""
        return np.minimum(1.0, (self.brightest_beam / FAINTEST) ** 2)

    @cached_property
    def noise(self) -> Floats:
        """σ at each pixel, by the weights. It is infinite where no beam reaches."""
        if not self.primary.beams:
            return np.broadcast_to(point_source_noise(self.weights, self.variances), (self.grid.side,) * 2)
        spread = self.response * np.sqrt(self.primary.total(self.variances, self.grid))
        if not spread.any():
            raise ValueError("the image lies outside every pointing's beam; move it with dra= and ddec=")
        sensitivity = self.primary.total(self.weights, self.grid)
        return np.asarray(np.divide(spread, sensitivity, where=spread > 0, out=np.full(spread.shape, np.inf)))
