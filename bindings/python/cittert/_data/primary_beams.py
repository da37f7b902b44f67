"""The beams that a plan of `Visibilities` gets, and which rows see the sky through each."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from .. import _core
from .._base import convert
from .._base.notices import warn
from .._engine.instrument import AiryBeam, Beam, GaussianBeam
from .columns import Columns
from .geometry import Pointing, offset_of
from .joining import merged_pointings
from .labels import Labels

# For each telescope and size of dish, the diameter that it acts as and that of its blockage, in metres.
_ALMA = {12.0: (10.7, 0.75), 7.0: (6.25, 0.75)}
_VLA = {25.0: (25.2, 0.0), 0.0: (25.2, 0.0)}
_APERTURES = {"ALMA": _ALMA, "ACA": _ALMA, "VLA": _VLA, "EVLA": _VLA, "JVLA": _VLA}
# MeerKAT's receivers above this frequency light less of the dish.
_MEERKAT, S_BAND, _MEERKAT_DIAMETERS = "MEERKAT", 1.75e9, (12.05, 10.9)
# Any other dish acts as about this part of its size, which is good enough down to this response.
_USUALLY_LIT, _TRUSTED_ABOVE = 0.9, 0.9
_OWN_BEAMS = "pass beam=AiryBeam(...), which goes at each pointing, or beam=None for apparent fluxes"


def chosen_beams(data: Columns, beam: Any) -> tuple[Any, Labels | None]:
    """A plan's `beam` from its caller's and, if that is a list, each row's place in it."""
    if beam is None or beam is False:
        return None, None
    if isinstance(beam, str) or beam is True:
        if beam not in ("auto", True):
            raise ValueError(f'beam is {beam!r}, but must be "auto", a beam, a list of beams or None')
        is_known = data.has_frequency and any(map(beam_of, data.geometry.pointings))
        return _at_each_pointing(data, None) if is_known or data.geometry.mosaic else (None, None)
    if isinstance(beam, list | tuple):
        if "pointing" not in data.labels:
            return beam, data.needed("field", "index a list of beams by")
        if len(beam) != len(data.geometry.pointings):
            raise ValueError(
                f"there are {len(beam)} beams for the data's {len(data.geometry.pointings)} pointings; "
                "give one for each, or each row's place in the list with pointing="
            )
        return beam, data.labels["pointing"]
    if not isinstance(beam, Beam):
        return beam, None
    if "pointing" in data.labels:
        places = set(map(offset_of, data.pointings_with_rows()))
        several = data.geometry.mosaic and len(places) > 1
    else:
        several = "field" in data.labels and len(data.labels["field"].present()) > 1
    is_centred = not (convert.number("dra", beam.dra) or convert.number("ddec", beam.ddec))
    if several and not (is_centred and "pointing" in data.labels):
        remedy = "pass a list of beams" if is_centred else "leave its dra and ddec at 0 to have it put at each pointing"
        warn(f"the rows are from several fields, but all get one beam in one place; {remedy}", _core.BeamWarning)
    return _at_each_pointing(data, beam) if is_centred else (beam, None)


def _at_each_pointing(data: Columns, shape: Beam | None) -> tuple[Any, Labels | None]:
    """A beam of this shape or, with none, that of the dishes."""
    if shape is None and "pointing" not in data.labels:
        raise ValueError("the pointings of this mosaic are lost; make the plan before deproject, or pass beam=None")
    pointings, labels = data.geometry.pointings, data.labels.get("pointing")
    if labels is None:
        if not data.size:
            return shape, None
        pointings, labels = merged_pointings([data], data.block.lengths)
    # Each pointing has two numbers, of which the second is for its rows in MeerKAT's S band.
    labels = labels.renamed(2 * labels.values.astype(np.intp))
    if shape is None and any(one.telescope.upper() == _MEERKAT for one in pointings) and data.size:
        labels = Labels.of(labels.column() + (np.asarray(data.frequency) > S_BAND))
    # A plan of no rows still needs a beam.
    used = (labels.present() if data.size else labels.values).tolist()
    _check(data, [pointings[number // 2] for number in used], shape)
    beams: dict[Any, Beam] = {}
    places = dict.fromkeys(labels.values.tolist(), 0)
    for number in used:
        pointing = pointings[number // 2]
        own = shape or beam_of(pointing, bool(number % 2)) or GaussianBeam(np.pi)
        # Executions of one field share a beam.
        key = (pointing.dra, pointing.ddec, None if shape else own)
        beams.setdefault(key, dataclasses.replace(own, dra=pointing.dra, ddec=pointing.ddec))
        places[number] = list(beams).index(key)
    listed = list(beams.values())
    return (listed[0], None) if len(listed) == 1 else (listed, labels.renamed(list(places.values())))


def _check(data: Columns, pointings: list[Pointing], shape: Beam | None) -> None:
    if any(pointing.in_doubt for pointing in pointings):
        raise ValueError(
            "a field has been rephased, and where its dishes pointed is not known; read it from its Measurement Set "
            "with REFERENCE_DIR in the frame of PHASE_DIR, or pass beams with their own dra and ddec, or beam=None"
        )
    if shape is None and data.geometry.mosaic and not (data.has_frequency and all(map(beam_of, pointings))):
        raise ValueError(
            f"a mosaic needs its beams, but these data do not state their dishes and frequencies; {_OWN_BEAMS}"
        )
    if shape is not None and len({pointing.dishes for pointing in pointings if pointing.dishes[0]}) > 1:
        warn(
            'the dishes differ in size, but all get the same beam; pass beam="auto", '
            "or a list with a beam for each of the data's pointings",
            _core.BeamWarning,
        )


def beam_of(pointing: Pointing, is_s_band: bool = False) -> AiryBeam | None:
    """None for dishes of unknown size."""
    telescope = pointing.telescope.upper()
    if telescope == _MEERKAT and max(pointing.dishes) < 14:
        return AiryBeam(_MEERKAT_DIAMETERS[is_s_band])
    known = [_APERTURES.get(telescope, {}).get(dish) for dish in pointing.dishes]
    small, large = (own or (_USUALLY_LIT * dish, 0.0) for own, dish in zip(known, pointing.dishes, strict=True))
    if not small[0]:
        return None
    trusted_above = 0.0 if all(known) else _TRUSTED_ABOVE
    return AiryBeam(
        large[0], blockage=large[1], other_dish=None if small == large else small, trusted_above=trusted_above
    )
