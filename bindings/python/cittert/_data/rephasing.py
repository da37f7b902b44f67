"""Moving the phase centre: exactly, by turning u, v and w, or by a shift of the phases alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.notices import warn
from . import exposure
from .centres import Centre, cosines, mean_centre, warn_of_mixed_frames
from .columns import Columns
from .geometry import Geometry, Pointing, Shift, is_mosaic, offset_of, placed
from .labels import Labels

_ROWS_AT_ONCE = 100_000
_NEGLIGIBLE_PHASE = 0.01  # radians
# What w may add to the phase of a row whose shift is taken as that of the others.
_NEGLIGIBLE_W_PHASE = 1e-3


def times_phase(vis: NDArray[Any], turns: NDArray[Any]) -> NDArray[np.complex128]:
    with np.errstate(invalid="ignore"):  # rows of weight 0 may hold inf
        return np.asarray(vis * np.exp(2j * np.pi * turns))


def times_fringe(data: Columns, vis: NDArray[Any], offset: Shift) -> NDArray[np.complex128]:
    with np.errstate(invalid="ignore"):
        return times_phase(vis, data.u * offset.real + data.v * offset.imag)


def shifted(data: Columns, step: complex) -> Columns:
    return data._replace(vis=times_fringe(data, data.vis, -step), geometry=data.geometry.shifted(step))


def shifts_agree(parts: Sequence[Columns]) -> bool:
    """Whether w has one centre in all their rows, as nearly as matters."""
    shifts = np.unique(np.concatenate([np.ravel(part.geometry.shift) for part in parts]))
    if len(shifts) < 2:
        return True
    deepest = max(0.0 if (w := part.w) is None else abs(w).max(where=part.weights > 0, initial=0.0) for part in parts)
    phase = 2 * np.pi * deepest * np.abs(shifts - shifts.mean()).max() * np.abs(shifts).max()
    return bool(phase <= _NEGLIGIBLE_W_PHASE)


def common_shift(data: Columns) -> complex:
    if not shifts_agree([data]):
        raise ValueError(
            "w has no one centre in parts that were shifted by such different amounts; join them anew, or pass w=False"
        )
    return complex(np.mean(np.unique(data.geometry.shift)))


def turned_by_shift(data: Columns) -> Columns:
    """The data about their shifted centre, with no shift left."""
    centre, shift = data.geometry.centre or Centre(0.0, 0.0), data.geometry.shift
    if isinstance(shift, np.ndarray) or not shift:
        return data
    turned = rephased(data._replace(geometry=data.geometry._replace(centre=centre)), centre.at(shift))
    return turned if data.geometry.centre else turned._replace(geometry=turned.geometry._replace(centre=None))


def flattened(data: Columns) -> Columns:
    """Shifted data as if the sky were flat about their phase centre, so that a source there needs no w."""
    block = data.block
    if block.w is None or isinstance(data.geometry.shift, np.ndarray):
        return data
    east, north, up = cosines(data.geometry.shift)
    level = block._replace(u=block.u - block.w * east / up, v=block.v - block.w * north / up, w=None)
    return data._replace(block=level, vis=times_phase(data.vis, block.in_wavelengths(block.w * (1 - up))))


def fields_aligned(data: Columns, centres: Sequence[Centre]) -> Columns:
    """Turn rows that are phased to their own field's centre, one of `centres`, to the mean of those."""
    warn_of_mixed_frames(centres)
    target = mean_centre(centres)
    pointings, labels = data.geometry.pointings, data.labels["pointing"]
    if not all(map(target.coincides, centres)):
        rotations = np.array([_rotation(centre, target) for centre in centres])
        pointings = tuple(
            placed(one, _moved(offset_of(one), rotation)) for one, rotation in zip(pointings, rotations, strict=True)
        )
        own = exposure.label(data.one_of_each("pointing"), "centre").column()
        moved = labels.renamed([_moved(centre, rotation) for centre, rotation in zip(own, rotations, strict=True)])
        data = _turned(data.with_labels(centre=moved), rotations, labels.values[labels.packed])
    mosaic = len(set(map(offset_of, pointings))) > 1 and is_mosaic(pointings, data.shortest_wavelength())
    return data._replace(geometry=Geometry(target, 0j, pointings, mosaic))


def rephased(data: Columns, target: Centre, shift: complex = 0j) -> Columns:
    """The data as if they had been phased to `target`, and then shifted. The rows must share their present shift."""
    centre, present = data.geometry.centre, data.geometry.shift
    assert centre is not None and isinstance(present, complex)
    if centre.coincides(target):
        return data if present == shift else shifted(data, shift - present)
    data = shifted(data, -present) if present else data
    if not (data.geometry.pointings or data.geometry.mosaic):  # unknown dishes, which point at the old centre
        geometry = data.geometry._replace(pointings=(Pointing(),))
        data = data._replace(geometry=geometry).with_labels(pointing=Labels.constant(0, data.size))
    rotation = _rotation(centre, target)
    pointings = tuple(placed(pointing, _moved(offset_of(pointing), rotation)) for pointing in data.geometry.pointings)
    data = exposure.with_centres_moved(data, lambda centre: _moved(centre, rotation))
    geometry = Geometry(target, 0j, pointings, data.geometry.mosaic)
    data = _turned(data, rotation[None], np.zeros(len(data.block.u), np.uint8))._replace(geometry=geometry)
    return shifted(data, shift) if shift else data


def _moved(offset: complex, rotation: NDArray[np.float64]) -> complex:
    return complex(*rotation[:2] @ cosines(offset))


def _rotation(old: Centre, new: Centre) -> NDArray[np.float64]:
    """It takes (u, v, w), or (l, m, n), about one centre to those about the other."""
    rotation = new.axes() @ old.axes().T
    if rotation[2, 2] <= 0:
        raise ValueError(
            f"a field at ({old.ra:.6f}, {old.dec:.6f}) radians is more than 90 degrees from the phase centre, "
            f"({new.ra:.6f}, {new.dec:.6f}); choose the fields of one target with field="
        )
    return rotation


def _turned(data: Columns, rotations: NDArray[np.float64], codes: NDArray[Any]) -> Columns:
    """Turn the block's spectrum i by `rotations[codes[i]]`."""
    if not data.has_w:
        _warn_of_unknown_w(data, float(np.hypot(*rotations[:, :2, 2].T).max()))
    uvw, vis = np.empty((3, len(codes))), np.empty_like(data.vis)
    for chunk in data.block.chunks(_ROWS_AT_ONCE):
        part = data.block.take(chunk)
        old = np.column_stack([part.u, part.v, np.zeros(len(part.u)) if part.w is None else part.w])
        uvw[:, chunk.spectra] = new = np.einsum("rij,rj->ir", rotations[codes[chunk.spectra]], old)
        # A source's phase is the baseline times its direction, less w. Only w depends on the centre.
        vis[chunk.rows] = times_phase(data.vis[chunk.rows], part.in_wavelengths(old[:, 2] - new[2]))
    block = data.block._replace(u=uvw[0], v=uvw[1], w=uvw[2] if data.has_w else None)
    origin = data.origin._replace(rephased=True) if data.origin and data.has_w else None
    return data._replace(block=block, vis=vis, origin=origin)


def _warn_of_unknown_w(data: Columns, angle: float) -> None:
    longest = np.max(np.hypot(data.u, data.v), where=data.weights > 0, initial=0.0)
    if (error := np.pi * longest * angle**2) > _NEGLIGIBLE_PHASE:
        warn(f"these data have no w, so moving their centre may leave {error:.2g} radians of phase; replace(w=...)")
