"""The beams that a plan of `Visibilities` gets, and which rows see the sky through each."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from .. import _core
from .._base import convert
from .._base.notices import warn
from .._engine.instrument import AiryBeam, Beam
from . import phase_shifts
from .columns import Columns
from .geometry import Pointing, negligible_offset, offset_of

# For each telescope and size of dish, the diameter that it acts as and that of its blockage, in metres.
_ALMA = {12.0: (10.7, 0.75), 7.0: (6.25, 0.75)}
_APERTURES = {"ALMA": _ALMA, "ACA": _ALMA}
_OWN_BEAMS = (
    "pass beam=AiryBeam(...) or GaussianBeam(...), which a mosaic puts at each pointing; "
    "or a list with a beam for each of the data's pointings; or beam=None"
)


def chosen_beams(data: Columns, beam: Any) -> tuple[Any, tuple[int, ...] | None]:
    """A plan's `beam` from its caller's and, if that is a list, the place in it of each of the data's pointings."""
    if isinstance(beam, str):
        if beam != "auto":
            raise ValueError(f'beam is {beam!r}, but must be "auto", a beam, a list of beams or None')
        return _at_each_pointing(data, None)
    if isinstance(beam, list | tuple):
        if len(beam) != len(data.geometry.pointings):
            raise ValueError(
                f"there are {len(beam)} beams for the data's {len(data.geometry.pointings)} pointings; "
                "give one for each, or each row's place in the list with pointing="
            )
        return beam, tuple(range(len(beam)))
    if isinstance(beam, Beam):
        is_centred = not (convert.number("dra", beam.dra) or convert.number("ddec", beam.ddec))
        if data.geometry.mosaic and is_centred:
            return _at_each_pointing(data, beam)
        _warn_of_misplaced_beam(data, beam, is_centred)
    return beam, None


def _at_each_pointing(data: Columns, shape: Beam | None) -> tuple[Any, tuple[int, ...] | None]:
    """A beam of this shape or, with none, that of the dishes."""
    if "pointing" not in data.labels:
        remedy = "make the plan before deproject, or pass beam=None"
        raise ValueError(
            f"the pointings of a deprojected mosaic are lost; {remedy}"
            if data.geometry.mosaic
            else 'beam="auto" needs the telescope, which these data do not state; pass beam=AiryBeam(diameter)'
        )
    labels = data.labels["pointing"]
    # A plan of no rows still needs a beam.
    used = labels.present() if data.size else labels.values
    pointings = [data.geometry.pointings[number] for number in used]
    if any(pointing.in_doubt for pointing in pointings):
        warn(
            "a field's PHASE_DIR is not its REFERENCE_DIR, as after rephasing in CASA. Its beam is put at PHASE_DIR; "
            "if the dishes pointed elsewhere, pass a list of beams with their own dra and ddec",
            _core.BeamWarning,
        )
    if shape is not None and len({pointing.dishes for pointing in pointings}) > 1:
        warn(
            'the dishes differ in size, but all get the same beam; pass beam="auto", '
            "or a list with a beam for each of the data's pointings",
            _core.BeamWarning,
        )
    numbers: dict[tuple[Any, ...], int] = {}
    beams: list[Beam] = []
    places = [0] * len(data.geometry.pointings)
    for number, pointing in zip(used, pointings, strict=True):
        # Executions of one field share a beam.
        key = (pointing.dra, pointing.ddec, pointing.telescope, pointing.dishes)
        if key not in numbers:
            numbers[key] = len(beams)
            beams.append(dataclasses.replace(shape or beam_of(pointing), dra=pointing.dra, ddec=pointing.ddec))
        places[number] = numbers[key]
    return (beams[0], None) if len(beams) == 1 else (beams, tuple(places))


def beam_of(pointing: Pointing) -> AiryBeam:
    small, large = pointing.dishes
    if small != large:
        raise ValueError(
            f'beam="auto" has no beam for baselines between dishes of {small:g} m and {large:g} m; '
            f"leave them out with select, or {_OWN_BEAMS}"
        )
    aperture = _APERTURES.get(pointing.telescope.upper(), {}).get(large)
    if aperture is None:
        telescope = f"the telescope {pointing.telescope!r}" if pointing.telescope else "an unnamed telescope"
        dishes = f"dishes of {large:g} m" if large else "dishes of unknown size"
        raise ValueError(
            f'beam="auto", the default for a mosaic, does not know {telescope} with {dishes}; {_OWN_BEAMS}'
        )
    return AiryBeam(aperture[0], blockage=aperture[1])


def _warn_of_misplaced_beam(data: Columns, beam: Beam, is_centred: bool) -> None:
    geometry = data.geometry
    if "pointing" in data.labels:
        pointings = [geometry.pointings[number] for number in data.labels["pointing"].present()]
        several = geometry.mosaic and len(set(map(offset_of, pointings))) > 1
    else:
        pointings, several = [], "field" in data.labels and len(data.labels["field"].present()) > 1
    if several:
        remedy = "leave its dra and ddec at 0 to have it put at each pointing" if pointings else "pass a list of beams"
        warn(f"the rows are from several fields, but all get one beam in one place; {remedy}", _core.BeamWarning)
    elif np.any(geometry.shift):
        phase_shifts.warn_of_centred_beam(geometry.shift, beam)
    elif is_centred and pointings:
        farthest = max(map(offset_of, pointings), key=abs)
        if abs(farthest) > negligible_offset(pointings, data.shortest_wavelength()):
            warn(
                f"the beam is at the phase centre, but the dishes point at {phase_shifts.as_keywords(farthest)}; "
                'give the beam those, or pass beam="auto"',
                _core.BeamWarning,
            )
