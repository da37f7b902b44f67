"""What pickles and npz files hold beyond the basic columns, as plain arrays that need no class to open."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base import pickling
from . import exposure, sight_lines
from .antenna_names import checked_names
from .block import Block
from .centres import Centre
from .columns import Columns
from .geometry import Geometry, Pointing
from .given_columns import checked_table
from .labels import NAMES, Labels
from .origin import Origin, Source
from .polarisation import checked_stokes
from .windows import Window

# Each format adds keys to the one before: 1.1 the mosaic, 1.2 the windows, and 1.5 the Stokes parameter, the
# antennas' names, the labels of the scans, the exposure and the sight lines, and a pickle's spectra.
_MOST_CHANNELS = 1 << 24  # before format 1.5, a cell of a Measurement Set is its row times this, plus its channel
_LABELS = (*NAMES, *exposure.NAMES, *sight_lines.NAMES, "pointing", "window")
KEYS: tuple[str, ...] = ("shift", "geometry", "windows", "stokes", "antenna_names")
KEYS += tuple(f"{name}_{part}" for name in _LABELS for part in ("values", "codes"))


def extras(data: Columns) -> dict[str, NDArray[Any]]:
    """The arrays of `KEYS` that the data have."""
    arrays: dict[str, NDArray[Any]] = {}
    for name, labels in data.labels.items():
        arrays |= _label_arrays(name, labels)
    centre, shift, pointings, mosaic = data.geometry
    if np.any(shift):
        arrays["shift"] = np.asarray(shift)
    if centre or pointings or mosaic:
        listed = [pointing._asdict() for pointing in pointings]
        arrays["geometry"] = _as_json({"centre": centre and centre._asdict(), "pointings": listed, "mosaic": mosaic})
    if data.windows:
        arrays["windows"] = _as_json([window._asdict() for window in data.windows])
    if data.antenna_names:
        arrays["antenna_names"] = _as_json([[*key, name] for key, name in data.antenna_names.items()])
    if data.stokes:
        arrays["stokes"] = np.array(data.stokes)
    return arrays


def with_extras(data: Columns, arrays: Mapping[str, NDArray[Any]]) -> Columns:
    rows = data.size
    try:
        labels = {name: _labels(name, arrays, data) for name in _LABELS if f"{name}_values" in arrays}
        shift = np.asarray(arrays.get("shift", 0j), np.complex128)
        geometry = Geometry(shift=shift.reshape(rows) if shift.ndim else complex(shift))
        if "geometry" in arrays:
            stored = json.loads(arrays["geometry"].item())
            geometry = geometry._replace(
                centre=stored["centre"] and Centre(**stored["centre"]),
                pointings=tuple(map(_pointing, stored["pointings"])),
                mosaic=stored["mosaic"],
            )
        if ("pointing" in labels) != bool(geometry.pointings):
            raise ValueError("the pointings are incomplete")
        windows = _windows(arrays, labels.get("window"))
        stokes = checked_stokes(arrays["stokes"].item()) if "stokes" in arrays else None
        named = json.loads(arrays["antenna_names"].item()) if "antenna_names" in arrays else []
        names = checked_names({(dataset, number): name for dataset, number, name in named})
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"the stored labels or pointings are damaged, or not those of these rows ({error})") from error
    return data._replace(labels=labels, geometry=geometry, windows=windows, stokes=stokes, antenna_names=names)


def pickled(data: Columns) -> dict[str, Any]:
    if data.block.lengths is None:
        data = data.flat()
    block = data.block._asdict()
    if isinstance(data.block.frequencies, Labels):
        block |= {"frequencies": None} | _label_arrays("frequency", data.block.frequencies)
    state = {"block": block, "vis": data.vis, "weights": data.packed_weights, "extras": extras(data)}
    if (origin := data.origin) is not None:
        stored: dict[str, Any] = {"sources": [(str(path), *rest) for path, *rest in origin.sources]}
        stored |= {name: getattr(origin, name) for name in ("rephased", "replaced")}
        for name in ("source", "row", "channel"):
            labels = getattr(origin, name)
            stored |= _label_arrays(name, labels.unpacked() if data.block.lengths is None else labels)
        state["origins"] = stored
    return pickling.versioned(state)


def unpickled(state: dict[str, Any]) -> Columns:
    state = pickling.unversioned(state)
    arrays = state.get("extras") or {"shift": state.get("shift", 0j)}
    if stored := state.get("block"):
        data = Columns(Block(*(stored[name] for name in Block._fields)), state["vis"], state["weights"])
        if "frequency_values" in stored:
            data = data._replace(block=data.block._replace(frequencies=_labels("frequency", stored, data).unpacked()))
    else:
        data = checked_table(**state["columns"], w=arrays.get("w"), stored=True)
    data = with_extras(data, arrays)
    if stored := state.get("origins"):
        sources = tuple(Source(Path(path), *rest) for path, *rest in stored["sources"])
        origin = Origin(sources, _labels("source", stored, data), *_cells(stored, data), stored["rephased"])
        return data._replace(origin=origin._replace(replaced=stored.get("replaced", False)))
    if stored := state.get("origin"):  # format 1, with the shift inside
        source = Source(Path(stored["path"]), stored["column"], stored["polarisation"])
        origin = Origin.in_one_set(source, *_cells(stored, data))
        return data._replace(origin=origin, geometry=Geometry(shift=complex(stored["dra"], stored["ddec"])))
    return data


def _as_json(facts: Any) -> NDArray[Any]:
    return np.array(json.dumps(facts).encode())


def _pointing(stored: dict[str, Any]) -> Pointing:
    pairs: dict[str, Any] = {name: tuple(value) for name, value in stored.items() if isinstance(value, list)}
    return Pointing(**stored | pairs)


def _cells(stored: Mapping[str, Any], data: Columns) -> tuple[Labels, Labels]:
    """Each visibility's row and channel in its Measurement Set."""
    if "cells" in stored:
        return Labels.of(stored["cells"] // _MOST_CHANNELS), Labels.of(stored["cells"] % _MOST_CHANNELS)
    return _labels("row", stored, data), _labels("channel", stored, data)


def _windows(arrays: Mapping[str, NDArray[Any]], labels: Labels | None) -> tuple[Window, ...]:
    windows = tuple(Window(**one) for one in json.loads(arrays["windows"].item())) if "windows" in arrays else ()
    if bool(windows) != (labels is not None) or (labels and not set(labels.values) <= set(range(len(windows)))):
        raise ValueError("the windows are incomplete")
    return windows


def _label_arrays(name: str, labels: Labels) -> dict[str, NDArray[Any]]:
    """One value for all rows needs no codes."""
    return {f"{name}_values": labels.values} | ({} if len(labels.values) == 1 else {f"{name}_codes": labels.packed})


def _labels(name: str, arrays: Mapping[str, NDArray[Any]], data: Columns) -> Labels:
    values, spectra = arrays[f"{name}_values"], len(data.block.u)
    codes = np.zeros(spectra, np.uint8) if len(values) == 1 else arrays[f"{name}_codes"]
    if codes.shape not in [(spectra,), (data.size,)] or codes.dtype.kind != "u" or (codes >= len(values)).any():
        raise ValueError(f"{name} does not have one value a row")
    return Labels.coded(values, codes, data.block.lengths if len(codes) == spectra else None)
