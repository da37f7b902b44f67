"""A corner plot in the style of the other figures."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.extras import require
from .._base.plot_style import _IMAGINARY, _MODEL, _ONE_COLUMN, _finish
from .parameters import Floats

# In inches.
_PANEL, _MARGIN = 1.3, 0.8


def corner_plot(samples: dict[str, Floats], summaries: list[list[str]], options: dict[str, Any]) -> Any:
    """`summaries` holds, as text, each median and its distances to the ends of its interval."""
    corner, pyplot = require("corner", "plot"), require("matplotlib.pyplot", "plot")
    to_rgba = require("matplotlib.colors", "plot").to_rgba
    count, columns = len(samples), np.column_stack(list(samples.values()))
    is_own_figure = options.get("fig") is None
    side = max(_ONE_COLUMN, _MARGIN + _PANEL * count)
    levels, colour = options.get("levels", (0.68, 0.95)), options.get("color", _IMAGINARY)
    shades = [to_rgba(colour, opacity) for opacity in np.linspace(0, 0.55, len(levels) + 1)]
    style = {
        "labels": list(samples),
        "range": list(map(_range, columns.T, [None] * count if options["truths"] is None else options["truths"])),
        "bins": 24,
        "smooth": 1.0,
        "levels": levels,
        "quantiles": (0.16, 0.5, 0.84),
        "plot_datapoints": False,
        "plot_density": False,
        "fill_contours": True,
        "color": colour,
        "truth_color": _MODEL,
        "max_n_ticks": 3,
        "use_math_text": True,
        "contour_kwargs": {"linewidths": 0.8},
        "contourf_kwargs": {"colors": shades},
    }
    figure = pyplot.figure(figsize=(side, side)) if is_own_figure else options["fig"]
    corner.corner(columns, **style | options | {"fig": figure})
    if not is_own_figure:
        return figure
    axes = np.reshape(figure.axes, (count, count))
    for ax in axes[np.tril_indices(count)]:
        _finish(ax)
        ax.tick_params(labelsize="small")
        for line in ax.lines:
            line.set(linewidth=0.8, markersize=3)
        # corner places its labels for larger panels than these.
        inches = (side - _MARGIN) / count
        ax.xaxis.set_label_coords(0.5, -0.58 / inches)
        ax.yaxis.set_label_coords(-0.6 / inches, 0.5)
    for ax, summary in zip(axes.diagonal(), summaries, strict=True):
        ax.tick_params(which="both", left=False, right=False)
        if "show_titles" not in options:
            ax.set_title(_title(*summary), fontsize="small")
    figure.subplots_adjust(_MARGIN / side, _MARGIN / side, 1 - 0.1 / side, 1 - 0.3 / side, 0.06, 0.06)
    return figure


def _range(samples: Floats, truth: float | None) -> tuple[float, float]:
    """Nearly all the samples and the truth, with a margin on a side that does not end at a bound."""
    low, high = np.quantile(samples, [0.002, 0.998])
    margin = (high - low) / 10
    low, high = max(low - margin, samples.min()), min(high + margin, samples.max())
    if truth is None or low <= truth <= high:
        return low, high
    return min(low, truth - margin), max(high, truth + margin)


def _title(median: str, below: str, above: str) -> str:
    exponent = median.partition("e")[2]
    if not exponent or not all(text.endswith(f"e{exponent}") for text in (below, above)):
        return f"${median}_{{-{below}}}^{{+{above}}}$"
    median, below, above = (text.partition("e")[0] for text in (median, below, above))
    return rf"${median}_{{-{below}}}^{{+{above}}} \times 10^{{{exponent}}}$"
