"""What pickles and npz files hold beyond the basic columns, as plain arrays that need no class to open."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .centres import Centre
from .columns import Columns
from .geometry import Geometry, Pointing
from .labels import NAMES, Labels
from .origin import Origin, Source
from .polarisation import checked_stokes
from .windows import Window

# Each format adds keys to the one before: 1.1 the mosaic, 1.2 the windows and 1.3 the Stokes parameter.
LATEST_FORMAT = 1.3
_LABELS = (*NAMES, "pointing", "window")
KEYS: tuple[str, ...] = ("w", "shift", "geometry", "windows", "stokes")
KEYS += tuple(f"{name}_{part}" for name in _LABELS for part in ("values", "codes"))


def extras(data: Columns) -> dict[str, NDArray[Any]]:
    """Those of `KEYS` that the data have."""
    arrays = {} if data.w is None else {"w": data.w}
    for name, labels in data.labels.items():
        arrays |= _label_arrays(name, labels)
    centre, shift, pointings, mosaic = data.geometry
    if np.any(shift):
        arrays["shift"] = np.asarray(shift)
    if centre or pointings or mosaic:
        listed = [pointing._asdict() for pointing in pointings]
        text = json.dumps({"centre": centre and centre._asdict(), "pointings": listed, "mosaic": mosaic})
        arrays["geometry"] = np.array(text.encode())
    if data.windows:
        arrays["windows"] = np.array(json.dumps([window._asdict() for window in data.windows]).encode())
    if data.stokes:
        arrays["stokes"] = np.array(data.stokes)
    return arrays


def with_extras(data: Columns, arrays: Mapping[str, NDArray[Any]]) -> Columns:
    rows = np.size(data.u)
    try:
        labels = {name: _labels(name, arrays, rows) for name in _LABELS if f"{name}_values" in arrays}
        shift = np.asarray(arrays.get("shift", 0j), np.complex128)
        geometry = Geometry(shift=shift.reshape(rows) if shift.ndim else complex(shift))
        if "geometry" in arrays:
            stored = json.loads(arrays["geometry"].item())
            geometry = geometry._replace(
                centre=stored["centre"] and Centre(**stored["centre"]),
                pointings=tuple(Pointing(**one | {"dishes": tuple(one["dishes"])}) for one in stored["pointings"]),
                mosaic=stored["mosaic"],
            )
        if ("pointing" in labels) != bool(geometry.pointings):
            raise ValueError("the pointings are incomplete")
        windows = _windows(arrays, labels.get("window"))
        stokes = checked_stokes(arrays["stokes"].item()) if "stokes" in arrays else None
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"the stored labels or pointings are damaged, or not those of these rows ({error})") from error
    return data._replace(w=arrays.get("w"), labels=labels, geometry=geometry, windows=windows, stokes=stokes)


def pickled(data: Columns) -> dict[str, Any]:
    state: dict[str, Any] = {"format": LATEST_FORMAT, "columns": data.basic(), "origin": None, "extras": extras(data)}
    if (origin := data.origin) is not None:
        sources = [(str(path), *rest) for path, *rest in origin.sources]
        state["origins"] = {"sources": sources, "cells": origin.cells, "rephased": origin.rephased}
        state["origins"] |= {"replaced": origin.replaced} | _label_arrays("source", origin.source)
    return state


def unpickled(state: dict[str, Any]) -> Columns:
    if state["format"] > LATEST_FORMAT:
        raise ValueError(f"this pickle has format {state['format']}, which needs a newer release of cittert")
    data = with_extras(Columns(**state["columns"]), state.get("extras") or {"shift": state.get("shift", 0j)})
    if stored := state.get("origins"):
        sources = tuple(Source(Path(path), *rest) for path, *rest in stored["sources"])
        source = _labels("source", stored, len(data.u))
        origin = Origin(sources, source, stored["cells"], stored["rephased"], stored.get("replaced", False))
        return data._replace(origin=origin)
    if stored := state["origin"]:  # as the first release wrote it, with the shift inside
        origin = Origin.in_one_set(
            Source(Path(stored["path"]), stored["column"], stored["polarisation"]), stored["cells"]
        )
        return data._replace(origin=origin, geometry=Geometry(shift=complex(stored["dra"], stored["ddec"])))
    return data


def _windows(arrays: Mapping[str, NDArray[Any]], labels: Labels | None) -> tuple[Window, ...]:
    windows = tuple(Window(**one) for one in json.loads(arrays["windows"].item())) if "windows" in arrays else ()
    if bool(windows) != (labels is not None) or (labels and not set(labels.values) <= set(range(len(windows)))):
        raise ValueError("the windows are incomplete")
    return windows


def _label_arrays(name: str, labels: Labels) -> dict[str, NDArray[Any]]:
    """One value for all rows needs no codes."""
    return {f"{name}_values": labels.values} | ({} if len(labels.values) == 1 else {f"{name}_codes": labels.codes})


def _labels(name: str, arrays: Mapping[str, NDArray[Any]], rows: int) -> Labels:
    values = arrays[f"{name}_values"]
    if len(values) == 1:
        return Labels.constant(values[0], rows)
    codes = arrays[f"{name}_codes"]
    if codes.shape != (rows,) or codes.dtype.kind != "u" or (codes >= len(values)).any():
        raise ValueError(f"{name} does not have one value a row")
    return Labels.coded(values, codes)
