"""`SourceSearch`: the point sources in a dirty image, and limits on any others."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base import convert, pickling
from .._base.in_words import ANGLES, FLUXES, in_words
from .._base.notices import silenced, warn
from .._base.plot_style import _DATA, Axes, _axes, _unit
from .._base.tables import rounded, table
from .._engine.models import Model, Point
from .absorption import Absorption, Maps
from .drawing import ONE_PANEL, Colours, angle_unit, draw_contours, draw_image, finish_first_panel
from .extraction import Extraction
from .grid import Floats
from .imager import Imager
from .points import FittedPoints
from .search_warnings import warn_of_noise
from .synthesised import gaussian_at

# Limits that differ by less than this factor are alike.
_CLEAR = 1.2
_FIGURES, _LISTS = ("threshold", "beams", "noise_factor", "beam_corrected"), ("sources", "negative")


@dataclass(frozen=True, kw_only=True)
class Source:
    """A point source. Angles are in radians, fluxes in Jy, and errors are 1 σ.

    Attributes:
        dra, ddec, dra_error, ddec_error: Its offset from the phase centre, to the east and to the north.
        ra, dec: In the data's frame, or None if their phase centre is not known.
        flux, flux_error: As fitted to the visibilities, together with the fields of any model that was taken from them.
        significance: Its height in the image, in σ: what counts if the place was chosen beforehand.
        false_alarm: The chance that noise alone gives so high a peak anywhere in the area searched.
        global_significance: The false alarm's chance, in the σ of a Gaussian's one tail.
    """

    dra: float
    ddec: float
    dra_error: float
    ddec_error: float
    ra: float | None
    dec: float | None
    flux: float
    flux_error: float
    significance: float
    global_significance: float
    false_alarm: float

    @property
    def model(self) -> Model:
        """The source as a model, to subtract or to start a fit from."""
        return Point(self.flux, dra=self.dra, ddec=self.ddec)


class SourceSearch:
    """What `DirtyImage.search` found. It prints as a table.

    Attributes:
        sources: The most significant first.
        negative: The same for holes, as a model that is too bright leaves, or a source in Stokes Q, U or V.
        threshold: The `significance` that a source needed.
        beams: The area searched, in synthesised beams. It ends where no primary beam reaches 0.2.
        noise_factor: The noise that was used, over what the weights imply.
        beam_corrected: Whether fluxes and limits are corrected for a primary beam, as they are if the image has one.
    """

    __module__ = "cittert"

    def __init__(
        self,
        _imager: Imager,
        _pixels: Floats,
        _psf: Floats,
        _false_alarm: float,
        _trust_weights: bool,
        _most: int,
        _model: Model | None = None,
    ) -> None:
        false_alarm, most = convert.number("false_alarm", _false_alarm), convert.count("most", _most)
        if not 0 < false_alarm <= 0.5:
            raise ValueError(f"false_alarm is {false_alarm:g}, but must be a chance above 0 and at most 0.5")
        self._imager, self._pixels, self._model, beam = _imager, _pixels, _model, _imager.beam
        self._extraction = extraction = Extraction(_imager, _psf, false_alarm, _trust_weights)
        self._stage, are_more = extraction.run(_pixels, most)
        if are_more:
            warn(f"the search stopped at {most} sources; raise most= or, if the emission is extended, subtract a model")
        warn_of_noise(extraction, self._stage, _trust_weights)

        self.threshold = extraction.threshold
        self.beams = float(extraction.searched.sum() * _imager.grid.pixel_size**2 / beam.area)
        self.noise_factor = self._stage.factor
        self.beam_corrected = bool(_imager.primary.beams)
        heights, points = self._stage.points.sigmas / self.noise_factor, self._stage.points
        if len(heights) and self._absorption:
            points, kept = self._absorption.refitted(points, self.noise_factor)
            self._stage, heights = extraction._stage(points), heights[kept]
        order = np.argsort(-np.abs(heights), kind="stable")
        self.sources = tuple(self._source(k, heights[k]) for k in order if heights[k] > 0)
        self.negative = tuple(self._source(k, -heights[k]) for k in order if heights[k] < 0)

    def upper_limit(self, *, dra: float | None = None, ddec: float | None = None, sigma: float = 3.0) -> float:
        """The flux in Jy that a point at (`dra`, `ddec`) is below; with neither, that any point not found is below.

        Args:
            dra, ddec: in radians from the phase centre, and within the image.
            sigma: the confidence, in the σ of a Gaussian's one tail: 3 is 99.87%.
        """
        if dra is None and ddec is None:
            return float(flux_limit(*self._maps, sigma).max() / self._extraction.sampling)
        east = 0.0 if dra is None else convert.number_in("rad", "dra", dra)
        north = 0.0 if ddec is None else convert.number_in("rad", "ddec", ddec)
        at = complex(east, north)
        if not np.isfinite(at) or not self._imager.grid.holds(at):
            raise ValueError(
                f"({east:g}, {north:g}) radians is outside the image; if that is in arcsec, multiply by cittert.arcsec"
            )
        solver = self._absorption.equations if self._absorption else None
        (left,), (spread,) = self._extraction.fitter.fluxes_at(np.array([at]), self._stage.points, solver)
        return float(flux_limit(left + self._found_at(at), spread * self.noise_factor, sigma))

    def upper_limit_map(self, *, sigma: float = 3.0) -> Floats:
        """The `upper_limit` at each pixel of the image, and infinity outside the area searched."""
        searched = self._extraction.searched
        flux, error = self._maps
        limits = np.full(searched.shape, np.inf)
        limits[searched] = flux_limit(flux + self._found_at(self._imager.grid.offsets()[searched]), error, sigma)
        return limits

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw the image with contours at ±3, 6, 12, ... times the noise that was used, and number the sources."""
        ax = _axes(ax, ONE_PANEL, layout="compressed")
        grid, searched, noise = self._imager.grid, self._extraction.searched, self._imager.noise * self.noise_factor
        colours = Colours.of_residuals(self._pixels[searched], noise[searched].min())
        draw_image(ax, grid, np.where(searched, self._pixels, np.nan), colours)
        draw_contours(ax, grid, np.where(searched, self._pixels / noise, np.nan))
        finish_first_panel(ax, self._imager, colours)
        backing = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
        leader = {"arrowstyle": "->", "color": _DATA, "linewidth": 0.8, "shrinkA": 0, "shrinkB": 7}
        for number, source in enumerate(self.sources, 1):
            place = np.array([source.dra, source.ddec]) / angle_unit(grid)[1]
            ax.annotate(str(number), place, (16, 16), textcoords="offset points", bbox=backing, arrowprops=leader)
        return ax

    def __repr__(self) -> str:
        count, listed = len(self.sources), self.sources + self.negative
        holes = f" and {len(self.negative)} negative" if self.negative else ""
        heading = f"{count} source{'' if count == 1 else 's'}{holes} above {self.threshold:.2f} sigma"
        limit = in_words(FLUXES, self.upper_limit())
        lines = [table(f"{heading} in {self.beams:.0f} beams", _rows(listed, self._imager.grid.width), align=">" * 7)]
        lines.append(f"Any {'other ' if listed else ''}point in the area searched is below {limit} (3 sigma).")
        if 0 < _CLEAR * (clear := self._clear_limit(self._extraction.searched)) < self.upper_limit():
            lines.append(f"Where the model could not have absorbed it, it is below {in_words(FLUXES, clear)}.")
        lines.append(f"The noise is taken as {self.noise_factor:.3g} times what the weights imply.")
        lines.append(f"Fluxes are {'' if self.beam_corrected else 'not '}corrected for the primary beam.")
        return "\n".join(lines)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in _FIGURES}
        state |= {name: [asdict(source) for source in getattr(self, name)] for name in _LISTS}
        state |= {"imager": self._imager.stored(), "pixels": self._pixels, "psf": self._extraction._psf}
        state["model"] = self._model
        state["false_alarm"] = float(np.exp(self._extraction.trials.log_chance(self.threshold)))
        return pickling.versioned(state | {"points": self._stage.points._asdict(), "left": self._stage.pixels})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = pickling.unversioned(state)
        vars(self).update({name: state[name] for name in _FIGURES})
        vars(self).update({name: tuple(Source(**source) for source in state[name]) for name in _LISTS})
        self._imager, self._pixels = Imager.restored(state["imager"]), state["pixels"]
        self._model = state.get("model")
        # The search is not run again: its sources and its noise factor stand.
        self._extraction = Extraction(self._imager, state["psf"], state["false_alarm"], trust_weights=True)
        self._stage = self._extraction._stage(FittedPoints(**state["points"]), state["left"])

    def _source(self, k: int, height: float) -> Source:
        points, trials = self._stage.points, self._extraction.trials
        offset, height = complex(points.offsets[k]), float(height)
        flux_error, dra_error, ddec_error = map(float, points.errors[:, k] * self.noise_factor)
        ra, dec = self._imager.data.geometry.shifted(offset).phase_centre or (None, None)
        return Source(
            dra=offset.real,
            ddec=offset.imag,
            dra_error=dra_error,
            ddec_error=ddec_error,
            ra=None if ra is None else ra % (2 * np.pi),
            dec=dec,
            flux=float(points.fluxes[k]),
            flux_error=flux_error,
            significance=height,
            global_significance=trials.global_significance(height),
            false_alarm=float(np.exp(trials.log_chance(height))),
        )

    @cached_property
    def _absorption(self) -> Absorption | None:
        if self._model is None or not self._model.components:
            return None
        with silenced():
            return Absorption(self._imager, self._extraction.fitter, self._model)

    @property
    def _plain_maps(self) -> Maps:
        """The flux that is left at each pixel searched, and its error, were the model known."""
        searched = self._extraction.searched
        response = self._imager.response[searched]
        error = self._imager.noise[searched] * self.noise_factor / response
        return Maps(self._stage.pixels[searched] / response, error)

    @cached_property
    def _maps(self) -> Maps:
        plain = self._plain_maps
        if not self._absorption:
            return plain
        unscaled = plain._replace(error=plain.error / self.noise_factor)
        flux, error = self._absorption.maps(unscaled, self._extraction.searched, self._stage.points)
        return Maps(flux, error * self.noise_factor)

    def _clear_limit(self, where: NDArray[np.bool_], with_found: bool = False) -> float:
        """The 3 σ limit on any point in these pixels that the model could not have absorbed; 0 if there is none."""
        searched, (flux, error) = self._extraction.searched, self._maps
        found = self._found_at(self._imager.grid.offsets()[searched]) if with_found else 0.0
        limits = flux_limit(flux + found, error, 3.0)
        is_clear = where[searched] & (error < _CLEAR * self._plain_maps.error)
        return float(limits.max(where=is_clear, initial=0.0) / self._extraction.sampling)

    def _found_at(self, offsets: Any) -> Any:
        """The sources without their sidelobes, so that a limit at one of them is above its flux."""
        beam = self._imager.beam
        return sum(one.flux * gaussian_at(beam, offsets - complex(one.dra, one.ddec)) for one in self.sources)


def flux_limit(flux: Any, error: Any, sigma: float) -> Floats:
    """The quantile of the posterior of a flux that cannot be negative, and is otherwise equally likely to be any."""
    from scipy.special import log_ndtr, ndtri_exp

    if not 0 < (sigma := convert.number("sigma", sigma)) < np.inf:
        raise ValueError(f"sigma is {sigma:g}, but must be positive")
    return np.asarray(flux - error * ndtri_exp(log_ndtr(-sigma) + log_ndtr(flux / error)))


def _rows(sources: tuple[Source, ...], width: float) -> list[list[str]]:
    if not sources:
        return []
    angle, angle_scale = _unit(ANGLES, width)
    flux, flux_scale = _unit(FLUXES, min(abs(source.flux) for source in sources))
    rows = [["", f"dra ({angle})", f"ddec ({angle})", f"flux ({flux})", "local", "global", "false alarm"]]
    for number, one in enumerate(sources, 1):
        values = [one.dra, one.dra_error], [one.ddec, one.ddec_error], [one.flux, one.flux_error]
        measured = [" +- ".join(rounded(*pair)) for pair in np.divide(values, [[angle_scale]] * 2 + [[flux_scale]])]
        chance = f"{one.false_alarm:.1g}" if one.false_alarm > 1e-99 else "< 1e-99"
        rows.append([str(number), *measured, f"{one.significance:.1f}", f"{one.global_significance:.1f}", chance])
    return rows
