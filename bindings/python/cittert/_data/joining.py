"""Putting observations end to end, about one phase centre and with their datasets numbered."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .. import _core
from .._base.notices import warn
from . import antenna_names, exposure, sight_lines
from .centres import Centre, mean_centre, obstacle_to_aligning, warn_of_mixed_frames
from .columns import Columns
from .geometry import Geometry, Pointing, Shift, is_mosaic, joined_shifts, offset_of, placed
from .labels import Labels, Lengths
from .origin import common_origin
from .rephasing import rephased, shifts_agree, turned_by_shift
from .windows import Window

# Fields further apart than this many beams, or than this angle if the dishes are unknown, share no sky.
_BEAMS_APART, _ANGLE_APART = 5, 0.5 * _core.DEG
_ROUNDING = 1e-13  # radians
# Remedies for fields that are too far apart.
OF_ONE_FILE = "choose the fields with field="
OF_SEVERAL_FILES = f"{OF_ONE_FILE}, or read each file alone and join them with align=False to stack them"


def join(parts: Sequence[Columns], align: bool | None) -> Columns:
    """About the first known phase centre. With `align` None, what cannot be aligned warns and stays as it is."""
    if align is False:
        return _concatenated(parts, aligned=False)
    located = _located(parts)
    if (obstacle := obstacle_to_aligning(_centres(parts)) or _past_the_horizon(parts)) is not None:
        if align:
            raise ValueError(f"the parts {obstacle}, so they cannot be aligned")
        warn(f"the parts {obstacle}, and are joined as they stand; pass align=False if that is meant")
    elif align is None and len({part.shift for part in located}) > 1:
        # Executions are lined up on their source by shifting each, which aligning their centres would undo.
        warn(
            "the parts were shifted by different amounts, and are joined as they stand; pass align=False if that "
            "lines them up on the source, or align=True to turn them to one phase centre, as a mosaic needs"
        )
    elif located:
        first = located[0]
        assert first.centre is not None and isinstance(first.shift, complex)
        return _concatenated(_aligned(parts, first.centre, first.shift), aligned=True)
    return _concatenated(parts, aligned=False)


def join_files(parts: Sequence[Columns], phase_centre: Centre | None) -> Columns:
    """About `phase_centre`, or else the mean of all the fields."""
    if phase_centre is None and any(np.any(part.geometry.shift) for part in parts):
        return join(parts, None)
    if (obstacle := obstacle_to_aligning(_centres(parts))) is not None:
        raise ValueError(f"the files {obstacle}; read each alone, and join them with align=False if that is meant")
    directions = [direction for geometry in _located(parts) for direction in geometry.directions()]
    if phase_centre is None and not directions:
        return _concatenated(parts, aligned=False)
    target = mean_centre(directions) if phase_centre is None else _in_frame_of(parts, phase_centre)
    return _concatenated(_aligned(parts, target, 0j), aligned=True)


def recentred(data: Columns, phase_centre: Centre) -> Columns:
    return rephased(data, _in_frame_of([data], phase_centre))


def refuse_separate_targets(data: Columns, remedy: str) -> None:
    """A file often holds its calibrators too, and they are no part of the mosaic."""
    pointings = data.geometry.pointings
    if not (pointings and data.geometry.mosaic):
        return
    dish = min(pointing.dishes[0] for pointing in pointings)
    reach = _BEAMS_APART * data.shortest_wavelength() / dish if dish else _ANGLE_APART
    offsets = np.array([offset_of(pointing) for pointing in pointings])
    reached, apart = [offsets[0]], np.arange(len(offsets))
    while reached:
        near = np.abs(offsets[apart] - reached.pop()) <= reach
        reached.extend(offsets[apart[near]])
        apart = apart[~near]
    if apart.size:
        raise ValueError(
            f"the fields {pointings[0].name!r} and {pointings[apart[0]].name!r} are too far apart for one mosaic, "
            f"as a calibrator and its target are; {remedy}"
        )


def _in_frame_of(parts: Sequence[Columns], centre: Centre) -> Centre:
    if any(part.geometry.phase_centre is None for part in parts):
        raise ValueError("phase_centre= needs files that state their own as a fixed right ascension and declination")
    return centre._replace(frame=_centres(parts)[0].frame)


def _located(parts: Sequence[Columns]) -> list[Geometry]:
    return [part.geometry for part in parts if part.geometry.centre is not None and part.size]


def _centres(parts: Sequence[Columns]) -> list[Centre]:
    return [geometry.centre for geometry in _located(parts) if geometry.centre is not None]


def _past_the_horizon(parts: Sequence[Columns]) -> str | None:
    """Of the first known centre."""
    towards = [centre.axes()[2] for centre in _centres(parts)]
    return "are more than 90 degrees apart" if any(towards[0] @ other <= 0 for other in towards) else None


def _aligned(parts: Sequence[Columns], target: Centre, shift: complex) -> list[Columns]:
    """A part with no known centre is taken to have the others'."""
    centres = _centres(parts)
    warn_of_mixed_frames(centres)
    unknown = [part.geometry.centre is None and part.size for part in parts]
    if any(unknown) and not all(map(target.coincides, centres)):
        warn("a part with no phase centre is taken to have that of the result; replace(phase_centre=...) gives its own")
    return [part if part.geometry.centre is None or not part.size else rephased(part, target, shift) for part in parts]


def _concatenated(parts: Sequence[Columns], aligned: bool) -> Columns:
    if len({part.has_frequency for part in parts}) > 1:
        raise ValueError("only some parts have frequencies; give the others theirs with replace(frequency=...)")
    parts = [part for part in parts if part.size] or parts[:1]
    if any(part.has_w for part in parts):
        # A part without w stays on the flat sky that it is modelled on alone.
        parts = [part if part.has_w else _with_zero_w(part) for part in parts]
    if not shifts_agree(parts):
        parts = [turned_by_shift(part) for part in parts]
    shift = joined_shifts([part.geometry.shift for part in parts], [part.size for part in parts])
    centre = _shared_centre(parts, shift)
    stated = [name for name in exposure.NAMES if any(name in part.labels for part in parts)]
    # Each part keeps its own pole, if they have no centre in common.
    stated += ["declination"] * ("integration_time" in stated and centre is None)
    sighted = [name for name in sight_lines.NAMES if any(name in part.labels for part in parts)]
    sighted += ["direction"] * (centre is None and bool(_centres(parts)))
    parts = [sight_lines.with_labels(part, *sighted) for part in parts]
    data = Columns.concatenated([exposure.with_labels(part, *stated) for part in parts])
    block, labels = data.block, dict(data.labels)
    labels["dataset"], names = _numbered_datasets(parts, block.lengths)
    pointings: tuple[Pointing, ...] = ()
    if any(part.geometry.pointings for part in parts):
        pointings, labels["pointing"] = merged_pointings(parts, block.lengths)
    windows: tuple[Window, ...] = ()
    if any(part.windows for part in parts):
        windows, labels["window"] = _merged_windows(parts, block.lengths)
    origin = common_origin([part.origin for part in parts], block.lengths)
    if origin and origin.rephased and block.w is None:
        origin = None  # the way back to each field's own centre goes by w
    data = data._replace(labels=labels, origin=origin, windows=windows, antenna_names=names)

    mosaic = any(part.geometry.mosaic for part in parts)
    if aligned and pointings:
        mosaic = mosaic or is_mosaic(pointings, data.shortest_wavelength())
    return data._replace(geometry=Geometry(centre, shift, pointings, mosaic))


def _with_zero_w(data: Columns) -> Columns:
    # The way back to each field's own centre goes by the true w.
    origin = None if data.origin and data.origin.rephased else data.origin
    return data._replace(block=data.block._replace(w=np.zeros(len(data.block.u))), origin=origin)


def _shared_centre(parts: Sequence[Columns], shift: Shift) -> Centre | None:
    centres = _centres(parts)
    if not centres or np.ndim(shift) or obstacle_to_aligning(centres) or not all(map(centres[0].coincides, centres)):
        return None
    return centres[0]


def _numbered_datasets(parts: Sequence[Columns], lengths: Lengths) -> tuple[Labels, antenna_names.Names]:
    """With the antennas' names under the new numbers."""
    numbered, count = [], 0
    names: dict[tuple[int, int], str] = {}
    for part in parts:
        old = part.label_or_0("dataset")
        ranks, new = old.ranked(), {int(one): count + rank for rank, one in enumerate(old.present())}
        names |= antenna_names.renumbered(part.antenna_names, new)
        numbered.append(ranks._replace(values=ranks.values + count))
        count += len(ranks.values)
    return Labels.joined(numbered, lengths), names


def _merged_windows(parts: Sequence[Columns], lengths: Lengths) -> tuple[tuple[Window, ...], Labels]:
    each = [part.window_labels() for part in parts]
    merged = tuple(dict.fromkeys(window for windows, _ in each for window in windows))
    places = [labels.renamed([merged.index(windows[place]) for place in labels.values]) for windows, labels in each]
    return merged, Labels.joined(places, lengths)


def merged_pointings(
    parts: Sequence[Columns], lengths: Lengths, known: Sequence[Pointing] = ()
) -> tuple[tuple[Pointing, ...], Labels]:
    """The `known` pointings followed by the parts' others, and each row's place among them."""
    merged, places = list(known), []
    offsets = [offset_of(pointing) for pointing in known]

    def place_of(pointing: Pointing) -> int:
        # Each part comes to the common centre by its own way, and rounding must not give it beams of its own.
        for near in np.flatnonzero(np.abs(np.subtract(offsets, offset_of(pointing))) < _ROUNDING):
            if placed(pointing, offsets[near]) == merged[near]:
                return int(near)
        merged.append(pointing)
        offsets.append(offset_of(pointing))
        return len(merged) - 1

    for part in parts:
        own, labels = part.geometry.pointings, part.labels.get("pointing")
        if labels is None:
            # Unknown dishes, pointing at the part's centre before any shift.
            shifts = np.broadcast_to(part.geometry.shift, part.size)
            distinct, codes = np.unique(shifts, return_inverse=True)
            own, labels = tuple(placed(Pointing(), -shift) for shift in distinct), Labels.of(codes)
        renumbered = np.array([place_of(pointing) for pointing in own])
        places.append(labels.renamed(renumbered[labels.values]))
    return tuple(merged), Labels.joined(places, lengths)
