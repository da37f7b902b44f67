"""The figures of one fit."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .. import plot
from .._base.plot_style import _pyplot
from .._imaging.grid import rough_beam_width
from .._observation.visibilities import Visibilities
from .outcome import Extent, Outcome

NAMES = ("uv_coverage", "visibility_profile", "dirty_images", "profile", "corner")
SUFFIXES = (".png", ".pdf")

_BEAMS_AROUND, _MOST_FRINGES = 4, 512
# Above this significance a source can spare some sensitivity for a sharper beam.
_BRIGHT, _ROBUST = 40, 0.5


def save_figures(
    folder: Path, data: Visibilities, outcome: Outcome, robust: float | None, options: dict[str, Any]
) -> None:
    # Error bars and contours follow the residuals' scatter, whatever the file's weights say.
    data = data.replace(weights=outcome.scatter_scale * data.weights)
    if robust is None and outcome.significance > _BRIGHT:
        robust = _ROBUST
    for name, figure in _figures(data, outcome, robust, options):
        try:
            # The layout takes longer than the drawing, so it is done once for both formats.
            figure.draw_without_rendering()
            figure.set_layout_engine("none")
            box = figure.get_tightbbox().padded(0.05)
            for suffix in SUFFIXES:
                figure.savefig(folder / f"{name}{suffix}", dpi=250, bbox_inches=box)
        finally:
            _pyplot().close(figure)


def _figures(
    data: Visibilities, outcome: Outcome, robust: float | None, options: dict[str, Any]
) -> Iterator[tuple[str, Any]]:
    yield "uv_coverage", plot.uv_coverage(data).figure
    yield "visibility_profile", plot.visibility_profile(data, outcome.model, **options)[0].figure
    frame = _frame(data, outcome.extents or [Extent(0j, 0.0)])
    yield "dirty_images", plot.dirty_images(data, outcome.model, robust=robust, **frame, **options)[0].figure
    if outcome.profile:
        yield "profile", outcome.profile.plot().figure
    if outcome.posterior:
        units = {name: outcome.parameters[name].unit for name in outcome.posterior.free}
        labels = [name.replace("_", " ") + (f" ({unit})" if unit else "") for name, unit in units.items()]
        yield "corner", outcome.posterior.corner(labels=labels)


def _frame(data: Visibilities, extents: list[Extent]) -> dict[str, Any]:
    """The square that holds them all, or as much about the first as an image can."""
    corners = np.array([centre + sign * (1 + 1j) * radius for centre, radius in extents for sign in (-1, 1)])
    low, high = complex(corners.real.min(), corners.imag.min()), complex(corners.real.max(), corners.imag.max())
    width = max((high - low).real, (high - low).imag) + 2 * _BEAMS_AROUND * rough_beam_width(data._data)
    widest = min(_MOST_FRINGES / data.baseline.max(), 1.0)
    centre = (low + high) / 2 if width <= widest else extents[0].centre
    return {"field_of_view": min(width, widest), "dra": centre.real, "ddec": centre.imag}
