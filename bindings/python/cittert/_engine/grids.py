"""Choosing an image's grid, and finding its pixels on the sky."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base import convert
from .._base.convert import number
from . import flat_rows
from .models import Origin


def image_size(u: Any, v: Any, field_of_view: Any) -> tuple[int, float]:
    """The pixels a side, and the pixel size in radians, of a square image that suits these baselines.

    Args:
        u, v: In wavelengths. Masked rows are left out.
        field_of_view: The least width of the image, in radians.
    """
    shape, u, v, _, live, *_ = flat_rows.rows(u, v)
    if live is not None:
        u, v = np.where(live, u, 0.0), np.where(live, v, 0.0)
    with flat_rows.indices_in(shape):
        return _core.image_size(u, v, number("field_of_view", field_of_view))


def pixel_coordinates(
    shape: int | tuple[int, int],
    pixel_size: Any,
    *,
    origin: Origin = "upper",
    pa: Any = 0.0,
    dra: Any = 0.0,
    ddec: Any = 0.0,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Where each pixel of an `Image` with this geometry lies: two arrays of `shape`, in radians to the east and to
    the north of the phase centre."""
    size, offset = number("pixel_size", pixel_size), (number("dra", dra), number("ddec", ddec))
    return _core.pixel_coordinates(convert.image_shape(shape), size, origin, number("pa", pa), offset)
