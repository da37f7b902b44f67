"""The figures of one fit, as the contents of files by their names."""

from __future__ import annotations

import io
from typing import Any

import numpy as np

from .. import plot
from .._base.extras import require
from .._base.plot_style import _pyplot
from .._data.totals import Totals
from .._imaging.imager import imaged_rows, primary_beams
from .._observation.visibilities import Visibilities
from .outcome import Extent, Outcome
from .sight import Sight

_BEAMS_AROUND, _MOST_FRINGES = 4, 512
# Above this significance a source can spare some sensitivity for a sharper beam.
_BRIGHT, _ROBUST = 40, 0.5


def require_libraries(*others: str) -> None:
    """Matplotlib, set to draw on no screen, and any others of the extra that brings it."""
    try:
        require("matplotlib", "plot").use("agg")
        for name in others:
            require(name, "plot")
    except ImportError as error:
        raise ImportError(f"{error}; or give --no-figures") from error


def of_fit(sight: Sight, outcome: Outcome, robust: float | None) -> dict[str, bytes]:
    reach = max((abs(centre) + radius for centre, radius in outcome.extents), default=0.0)
    data, options = sight.thinned(np.sqrt(2) * (reach + _BEAMS_AROUND * sight.scales.beam)), sight.options
    # Error bars and contours follow the residuals' scatter, whatever the file's weights say.
    data = data.replace(weights=outcome.scatter_scale * data.weights)
    if robust is None and outcome.significance > _BRIGHT:
        robust = _ROBUST
    files = rendered("uv_coverage", plot.uv_coverage(data).figure)
    files |= rendered("visibility_profile", plot.visibility_profile(data, outcome.model, **options)[0].figure)
    view = frame_of(data, outcome.extents or [Extent(0j, 0.0)], options)
    panels = plot.dirty_images(data, outcome.model, robust=robust, **view, **options)
    files |= rendered("dirty_images", panels[0].figure)
    if outcome.gains:
        files |= rendered("gains", outcome.gains.plot()[0].figure)
    if outcome.profile:
        files |= rendered("profile", outcome.profile.plot().figure)
    return files


def of_posterior(outcome: Outcome) -> dict[str, bytes]:
    assert outcome.posterior
    units = {name: outcome.parameters[name].unit for name in outcome.posterior.free}
    labels = [name.replace("_", " ") + (f" ({unit})" if unit else "") for name, unit in units.items()]
    return rendered("corner", outcome.posterior.corner(labels=labels))


def rendered(name: str, figure: Any) -> dict[str, bytes]:
    try:
        # The layout takes longer than the drawing, so it is done once for both formats.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)
        box, files = figure.get_tightbbox().padded(0.05), {}
        for kind in "png", "pdf":
            figure.savefig(file := io.BytesIO(), format=kind, dpi=250, bbox_inches=box)
            files[f"{name}.{kind}"] = file.getvalue()
        return files
    finally:
        _pyplot().close(figure)


def frame_of(
    data: Visibilities, extents: list[Extent], options: dict[str, Any], beams_around: float = _BEAMS_AROUND
) -> dict[str, Any]:
    """The square that holds them all, or as much about the first as an image can."""
    corners = np.array([centre + sign * (1 + 1j) * radius for centre, radius in extents for sign in (-1, 1)])
    low, high = complex(corners.real.min(), corners.imag.min()), complex(corners.real.max(), corners.imag.max())
    width = max((high - low).real, (high - low).imag) + 2 * beams_around * Totals.of(data._data).beam
    widest = min(_MOST_FRINGES / data.baseline.max(), 1.0)
    centre = (low + high) / 2 if width <= widest else extents[0].centre
    trusted = primary_beams(*imaged_rows(data._data, options)).width_trusted(data._data.live().weights, centre)
    return {"field_of_view": min(width, widest, trusted), "dra": centre.real, "ddec": centre.imag}
