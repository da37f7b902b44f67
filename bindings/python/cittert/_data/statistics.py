"""Averages and scatter of visibilities."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base import convert
from .block import Floats
from .columns import Columns
from .labels import NAMES, Labels, groups, members
from .shared_noise import variance_shares

_FEWEST_PAIRS = 25


class Binned(NamedTuple):
    """Visibilities averaged in rings of baseline length. Empty rings are left out."""

    baseline: Floats
    """The weighted mean length, in wavelengths."""
    vis: NDArray[np.complex128]
    """The weighted mean visibility, in Jy."""
    error: Floats
    """The standard error of its real part, and equally of its imaginary part: 1 / sqrt(sum of the weights), or more
    where smoothed channels share their noise."""
    rows: NDArray[np.intp]
    """How many rows the ring holds."""


def bin_by_length(data: Columns, bins: Any) -> Binned:
    """For live rows."""
    length, vis, weights = np.hypot(data.u, data.v), data.vis, data.weights
    edges = np.histogram_bin_edges(length, bins)
    # The last ring includes its outer edge, as in numpy.histogram.
    ring = np.searchsorted(edges[:-1], length, side="right") - 1
    inside = (ring >= 0) & (length <= edges[-1])
    rows = np.bincount(ring[inside])

    def total(values: Floats | float) -> Floats:
        return np.asarray(np.bincount(ring[inside], (values * weights)[inside])[rows > 0], np.float64)

    weight = total(1.0)
    mean = (total(vis.real) + 1j * total(vis.imag)) / weight
    error = weight**-0.5
    if data.shares_noise():
        error = np.sqrt(total(variance_shares(data, weights, np.where(inside, ring, -1)) / weights)) / weight
    return Binned(total(length) / weight, np.asarray(mean, np.complex128), error, rows[rows > 0])


def briggs_weights(u: Floats, v: Floats, weights: Floats, field_of_view: float, robust: float) -> Floats:
    """Imaging weights between uniform (`robust` = -2) and natural (2), from the density in cells of 1 / the field."""
    cells = np.rint(u * field_of_view) + 1j * np.rint(v * field_of_view)
    # Each row stands for its mirror image too.
    cell = np.unique(np.append(cells, -cells), return_inverse=True)[1]
    density = np.bincount(cell, np.tile(weights, 2))
    strength = (5 * 10.0**-robust) ** 2 * density.sum() / np.sum(density**2)
    return np.asarray(weights / (1 + strength * density[cell[: len(u)]]))


def calibrated_weights(data: Columns, calibration: Any, dataset: Any) -> Floats:
    """The weights times a calibration's `weight_scale`, for the caller's `dataset` or else the data's own."""
    if calibration is None:
        return data.weights
    scale = convert.real("weight_scale", calibration.weight_scale).reshape(-1)
    if dataset is None:
        dataset = data.labels["dataset"].column() if "dataset" in data.labels else 0
    return np.asarray(data.weights * scale[dataset if scale.size > 1 else 0])


def scale_of_weights(data: Columns, are_residuals: bool) -> float:
    """For live rows."""
    if are_residuals:
        return _scale_from_residuals(data.vis, data.weights)
    # Pairs stay within a channel: adjacent ones have correlated noise, and may see different lines.
    channel = Labels.of(np.zeros(data.size) if data.frequency is None else data.frequency).codes.astype(np.intp)
    if data.geometry.mosaic and "pointing" in data.labels:  # and each pointing sees another sky
        channel = groups([channel, data.labels["pointing"].codes], len(channel))[1]
    return _scale_from_neighbours(data.u, data.v, data.vis, data.weights, channel)


def scales_by(data: Columns, are_residuals: bool, by: str | Sequence[str]) -> dict[Any, float]:
    """`scale_of_weights` for each value of one column, or for each tuple of values of several."""
    names = [by] if isinstance(by, str) else list(by)
    if not names or not set(names) <= {*NAMES, "pointing"}:
        raise ValueError(f"by is {by!r}, but must be one or more of {', '.join(NAMES)} and pointing")
    columns = [data.needed(name, "scale the weights by") for name in names]
    first, group = groups([labels.codes for labels in columns], data.size)
    scales = {}
    for row, rows in zip(first, members(group), strict=True):
        values = tuple(labels.values[labels.codes[row]].item() for labels in columns)
        key = values[0] if isinstance(by, str) else values
        try:
            scales[key] = scale_of_weights(data.take(rows), are_residuals)
        except ValueError as error:
            raise ValueError(f"in {by} {key}: {error}") from None
    return dict(sorted(scales.items()))


def _scale_from_residuals(residuals: NDArray[np.complex128], weights: Floats) -> float:
    """The factor on `weights` that makes χ² equal to the number of real values."""
    chi2 = float(np.sum(weights * np.abs(residuals) ** 2))
    if chi2 == 0:
        raise ValueError("there is no scatter to estimate the weights' scale from")
    return 2 * len(weights) / chi2


def _scale_from_neighbours(
    u: Floats, v: Floats, vis: NDArray[np.complex128], weights: Floats, channel: NDArray[np.intp]
) -> float:
    """The same factor with no model: rows close together in (u, v) see the same sky, and differ only by noise."""
    mirrored = (u < 0) | ((u == 0) & (v < 0))
    u, v, vis = np.abs(u), np.where(mirrored, -v, v), np.where(mirrored, vis.conj(), vis)
    rows_per_strip = 1 + int(np.sqrt(len(u) * (channel.max(initial=0) + 1)))
    strip = np.argsort(np.argsort(u, kind="stable")) // rows_per_strip
    order = np.lexsort((v, strip, channel))
    a, b = order[:-1], order[1:]
    # A row that is there twice, as in a table with its mirror image added, says nothing of the noise.
    usable = (channel[a] == channel[b]) & (vis[a] != vis[b])
    a, b = a[usable], b[usable]
    closest = np.argsort(np.hypot(u[a] - u[b], v[a] - v[b]), kind="stable")[: len(a) // 4]
    if len(closest) < _FEWEST_PAIRS:
        raise ValueError("too few rows share a frequency to estimate the weights' scale from neighbours; pass a model")
    a, b = a[closest], b[closest]
    pair_weights = 1 / (1 / weights[a] + 1 / weights[b])
    return _scale_from_residuals(vis[a] - vis[b], pair_weights * _representation(weights, a, b))


def _representation(weights: Floats, a: NDArray[np.intp], b: NDArray[np.intp]) -> Floats:
    """Factors, of mean 1, with which the pairs (a, b) stand for all the rows.

    Close pairs come mostly from the most compact observation, whose weights may be off by a factor of their own.
    Observations are told apart by the decade of their weights, and each decade counts by its share of the rows.
    """
    decade = (np.log10(weights.max()) - np.log10(weights)).astype(np.intp)
    # The noisier row sets a pair's scatter.
    of_pair = np.maximum(decade[a], decade[b])
    rows = np.bincount(decade)
    pairs = np.bincount(of_pair, minlength=len(rows))
    # A decade with too few pairs to speak for its rows is left as it is.
    rows_per_pair = np.where(pairs >= _FEWEST_PAIRS, rows / np.maximum(pairs, 1), len(weights) / len(a))[of_pair]
    return np.asarray(rows_per_pair / rows_per_pair.mean())
