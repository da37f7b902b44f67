"""Saying why nothing is left of a file. It is read again to find out, so that a good file pays nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .collector import Piece
from .hands import Hands


def nothing_is_left(causes: Iterable[str]) -> ValueError:
    return ValueError(
        f"nothing is left: all that was selected {', or '.join(dict.fromkeys(causes)) or 'is flagged or exactly 0'}"
    )


def causes_of_loss(
    piece: Piece, hands: Hands, flags: Mapping[str, NDArray[np.bool_]], data: str, weights: str, baselines: str
) -> Iterator[str]:
    """Those that take samples from a piece. The texts are the file's names for its `flags` and for its numbers."""
    faults: dict[str, NDArray[Any]] = {f"is flagged in {name}": flagged for name, flagged in flags.items()}
    faults[f"has no positive weight in {weights}"] = piece.weights <= 0
    faults[f"has NaN or inf in {data}"] = ~np.isfinite(piece.vis)
    faults[f"has a weight of NaN or inf in {weights}"] = ~np.isfinite(piece.weights)
    faults[f"has NaN or inf in {baselines}"] = ~np.isfinite(piece.light_seconds[:, None, :2]).all(-1, keepdims=True)
    good = np.ones(piece.vis.shape, bool)
    for cause, is_bad in faults.items():
        if (good & is_bad & hands.usable(good)[..., None]).any():
            yield cause
        good &= ~is_bad
