"""From an observation and a caller's keywords to its options, and from those to its plan."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._engine import flat_rows
from .._engine.options import COLUMNS, Options
from .._engine.plan import Plan, new_plan
from .columns import Columns
from .labels import Labels
from .primary_beams import chosen_beams
from .response_options import chosen_response, spectrum_columns, stated_channels, warn_of_contradiction


@dataclass(frozen=True, kw_only=True)
class ObservationOptions(Options):
    """A plan's options with nothing left to choose, and how its columns follow from the observation's."""

    with_w: bool = False
    beam_of_pointing: tuple[int, ...] | None = None
    """For each of the observation's pointings, a place in `beams`."""
    is_beam_given: bool = False
    columns: dict[str, Any] = field(default_factory=dict)
    """The caller's own, which replace the observation's."""


def resolve_options(data: Columns, keywords: dict[str, Any]) -> ObservationOptions:
    """Makes every choice that the keywords of `Visibilities.plan` leave to the data."""
    if "keep_channels" in keywords:
        raise TypeError("keep_channels is an option of Plan.from_pieces alone; a plan with rows takes cubes anyway")
    columns = {name: keywords[name] for name in COLUMNS if name in keywords}
    given = {name: value for name, value in keywords.items() if name not in COLUMNS}
    mosaic = data.geometry.mosaic

    response = chosen_response(data, given.pop("spectral_response", None))
    if response is not None:
        warn_of_contradiction(data, response)

    beam, beam_of_pointing = given.pop("beam", "auto" if mosaic or "pointing" in columns else None), None
    if "pointing" in columns:
        if isinstance(beam, str):
            raise ValueError("pointing= gives each row's place in a list of beams; pass that list as beam=")
    elif isinstance(beam, list | tuple) and "pointing" not in data.labels:
        columns["pointing"] = data.needed("field", "index a list of beams by").column()
    else:
        beam, beam_of_pointing = chosen_beams(data, beam)
    given.setdefault("exact_beam", mosaic and beam is not None)

    w = columns.pop("w", mosaic and data.has_w)
    is_switch = isinstance(w, bool | np.bool_ | None)
    if not is_switch:
        columns["w"] = w
    elif w and not data.has_w:
        raise ValueError("w=True needs a w column, which these visibilities lack; replace(w=...) gives one")
    with_w = bool(not is_switch or w)
    if with_w and "w_centre" not in given:
        given["w_centre"] = _w_centre(data)

    return ObservationOptions(
        **given,
        beam=beam,
        spectral_response=response,
        channels=stated_channels(data, is_response_given="spectral_response" in keywords),
        with_w=with_w,
        beam_of_pointing=beam_of_pointing,
        is_beam_given="beam" in keywords,
        columns=columns,
    )


def _w_centre(data: Columns) -> tuple[float, float]:
    shift = data.geometry.shift
    if not np.any(shift):
        return 0.0, 0.0
    if isinstance(shift, np.ndarray):
        raise ValueError(
            "w has no one centre in parts that were shifted by different amounts; pass w=False, "
            "or join them with align=True and leave their offsets to a Calibration"
        )
    return -shift.real, -shift.imag


def column_of(data: Columns, options: ObservationOptions, name: str) -> Any:
    """The frequency, w, pointing or dataset that a plan gets, to be broadcast against its rows; or None."""
    if name in options.columns:
        return options.columns[name]
    if name in ("pointing", "dataset"):
        places = _places(data, options, name)
        return places and places.column()
    return data.frequency if name == "frequency" else data.w if options.with_w else None


def _places(data: Columns, options: ObservationOptions, name: str) -> Labels | None:
    """Each row's beam or dataset, unless all have the first."""
    if name == "dataset":
        return data.labels[name] if name in data.labels and data.labels[name].values.any() else None
    if options.beam_of_pointing is None:
        return None
    return data.labels[name].renamed(np.array(options.beam_of_pointing)[data.labels[name].values])


def _spectra(data: Columns, options: ObservationOptions, with_vis: bool) -> flat_rows.Rows:
    """The block as it is held."""
    block, frequencies = data.block, data.block.frequencies
    assert block.lengths is not None
    pointing, dataset = (_places(data, options, name) for name in ("pointing", "dataset"))
    return flat_rows.Rows(
        (data.size,),
        block.u,
        block.v,
        data.vis if with_vis else None,
        data.packed_weights,
        flat_rows.Coded(frequencies.values, frequencies.packed) if isinstance(frequencies, Labels) else frequencies,
        block.w if options.with_w else None,
        pointing and pointing.values.astype(np.uint32)[pointing.packed],
        dataset and dataset.values.astype(np.uint32)[dataset.packed],
        lengths=block.lengths.view(np.uintp),
    )


def plan_rows(data: Columns, options: ObservationOptions, with_vis: bool = True) -> flat_rows.Rows:
    if data.block.lengths is not None and not options.columns and options.spectral_response is None:
        return _spectra(data, options, with_vis)
    columns = {name: column_of(data, options, name) for name in ("frequency", "w", "pointing", "dataset")}
    columns |= options.columns
    if options.spectral_response is not None:
        columns |= spectrum_columns(data, options.columns)
    return flat_rows.rows(data.u, data.v, data.vis if with_vis else None, data.weights, **columns)


def plan_of(data: Columns, options: ObservationOptions, with_vis: bool = True) -> Plan:
    """Every plan of an observation is made here. One that only samples needs no visibilities."""
    return new_plan(plan_rows(data, options, with_vis), options)
