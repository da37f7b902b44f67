"""The figure of channel maps: a column for each channel, and rows for the data, the model and the residuals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.plot_style import _TWO_COLUMNS, Axes, _pyplot
from .drawing import Colours, draw_beam, draw_contours, label_colour_bar, offset_label, paint, write_in_corner
from .grid import Floats, Grid
from .imager import Imager

_MOST_COLUMNS = 7
# In inches.
_WIDEST_PANEL, _GAP, _BETWEEN_BLOCKS, _BAR = 1.5, 0.03, 0.1, 0.08
_LEFT, _RIGHT, _BOTTOM, _TOP = 0.55, 0.75, 0.45, 0.08
_TEXT = "small"
_TITLES = ("Data", "Model", "Residuals")


class ChannelMap(NamedTuple):
    label: str
    imager: Imager
    images: list[Floats]
    """The data's, and any model's."""


def new_axes(kinds: int, channels: int) -> NDArray[Any]:
    """As (kinds, channels). Channels that do not fit across a page go on in blocks below."""
    blocks = -(-channels // _MOST_COLUMNS)
    columns = -(-channels // blocks)
    # Panels are placed by hand, since a layout engine leaves uneven gaps between square axes.
    pitch = min(_WIDEST_PANEL, (_TWO_COLUMNS - _LEFT - _RIGHT) / columns)
    block_pitch = kinds * pitch + (_BETWEEN_BLOCKS if kinds > 1 else 0.0)
    width, height = _LEFT + columns * pitch + _RIGHT, _TOP + (blocks - 1) * block_pitch + kinds * pitch + _BOTTOM
    figure, axes = _pyplot().figure(figsize=(width, height), layout="none"), np.empty((kinds, channels), object)
    for kind, channel in np.ndindex(kinds, channels):
        block, column = divmod(channel, columns)
        left, bottom = _LEFT + column * pitch, height - _TOP - block * block_pitch - (kind + 1) * pitch
        box = np.array([left, bottom, pitch - _GAP, pitch - _GAP]) / [width, height, width, height]
        axes[kind, channel] = figure.add_axes(box)
    return axes


def draw_channel_maps(axes: NDArray[Any], maps: Sequence[ChannelMap], stretch: float) -> None:
    images = np.array([one.images for one in maps])
    noise = max(one.imager.least_noise for one in maps)
    sky, has_model = Colours.of_sky(images, noise, stretch), images.shape[1] > 1
    colours = [sky]
    if has_model:
        residuals = images[:, :1] - images[:, 1:]
        images = np.concatenate([images, residuals], axis=1)
        colours = [sky, sky, Colours.of_residuals(residuals, noise)]

    lefts = np.array([ax.get_position().x0 for ax in axes[0]])
    begins_block = np.append(True, np.diff(lefts) <= 0)
    for channel, (label, imager, _) in enumerate(maps):
        for kind, ax in enumerate(axes[:, channel]):
            paint(ax, imager.grid, images[channel, kind], colours[kind], ticks=4)
            ax.tick_params(labelleft=False, labelbottom=False, labelsize=_TEXT)
            ax.tick_params(which="minor", length=0)
            ax.tick_params(which="major", length=2.5)
            if has_model and begins_block[channel]:
                write_in_corner(ax, _TITLES[kind], colours[kind], is_low=True, fontsize="x-small")
        write_in_corner(axes[0, channel], label, sky, fontsize="x-small")
        if has_model:
            draw_contours(axes[2, channel], imager.grid, images[channel, 2] / imager.noise)

    corner = np.flatnonzero(begins_block)[-1]
    _label_offsets(axes[-1, corner], maps[corner].imager.grid)
    draw_beam(axes[0, corner], maps[corner].imager, sky)
    last_of_first_block = np.append(begins_block[1:], True).argmax()
    _add_colour_bar(axes[:2, last_of_first_block], sky)
    if has_model:
        _add_colour_bar(axes[2:, last_of_first_block], colours[2])


def _label_offsets(ax: Axes, grid: Grid) -> None:
    ax.set(xlabel=offset_label("RA", grid), ylabel=offset_label("Dec", grid))
    ax.tick_params(labelleft=True, labelbottom=True)
    for axis in ax.xaxis, ax.yaxis:
        axis.label.set_fontsize(_TEXT)


def _add_colour_bar(column: NDArray[Any], colours: Colours) -> None:
    """To the right of these axes, and a little shorter than they are, so that two bars' numbers do not meet."""
    lowest = column[-1].get_position()
    height = (column[0].get_position().y1 - lowest.y0) / lowest.height
    inch = 1 / (lowest.width * column[0].figure.get_figwidth())
    gap = 2 * _GAP * inch
    place = column[-1].inset_axes((1 + gap, gap, _BAR * inch, height - 2 * gap))
    bar = column[-1].figure.colorbar(column[-1].images[-1], cax=place)
    label_colour_bar(bar, colours, fontsize=_TEXT)
    bar.ax.tick_params(labelsize=_TEXT)
