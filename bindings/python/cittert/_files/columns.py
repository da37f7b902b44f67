"""The plain record that readers return and writers take."""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.typing import NDArray


class Columns(NamedTuple):
    """In wavelengths, Jy, Jy⁻² and Hz. A writer gets flat columns; a reader's are checked and flattened later."""

    u: NDArray[Any]
    v: NDArray[Any]
    vis: NDArray[Any]
    weights: NDArray[Any]
    frequency: Any  # an array, one number for all rows, or None
