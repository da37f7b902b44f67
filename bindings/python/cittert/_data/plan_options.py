"""The keywords of `Plan` that follow from an observation's columns and from the caller's own."""

from __future__ import annotations

from typing import Any

import numpy as np

from .columns import Columns
from .primary_beams import beam_options
from .response_options import response_options


def plan_options(data: Columns, given: dict[str, Any]) -> dict[str, Any]:
    mosaic, shift = data.geometry.mosaic, data.geometry.shift
    options = {"frequency": data.frequency, **given, **response_options(data, given)}
    if "pointing" not in given:
        options |= beam_options(data, given.get("beam", "auto" if mosaic else None))
    elif isinstance(given.get("beam", "auto"), str):
        raise ValueError("pointing= gives each row's place in a list of beams; pass that list as beam=")
    if mosaic and options["beam"] is not None:
        options.setdefault("exact_beam", True)
    if "dataset" in data.labels and data.labels["dataset"].values.any():
        options.setdefault("dataset", data.labels["dataset"].column())

    w = options.pop("w", mosaic and data.w is not None)
    if isinstance(w, bool | np.bool_):
        if w and data.w is None:
            raise ValueError("w=True needs a w column, which these visibilities lack; replace(w=...) gives one")
        w = data.w if w else None
    if w is not None:
        options["w"] = w
        if "w_centre" not in given and np.any(shift):
            if isinstance(shift, np.ndarray):
                raise ValueError(
                    "w has no one centre in parts that were shifted by different amounts; pass w=False, "
                    "or join them with align=True and leave their offsets to a Calibration"
                )
            options["w_centre"] = (-shift.real, -shift.imag)
    return options
