"""NumPy archives: cittert's own, and those in the layouts of frank, uvplot and protomidpy."""

from __future__ import annotations

import pickletools
import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from .._base import pickling
from .._data import stored_form
from .._data.columns import BASIC, SPEED_OF_LIGHT, Columns
from .._data.given_columns import checked_table
from .._data.polarisation import checked_stokes
from . import units as known
from .column_names import labelled_column
from .screening import screened
from .units import BaselineUnit, canonical

_LAYOUTS = {"frank": ("u", "v", "V", "weights"), "protomidpy": ("u_obs", "v_obs", "vis_obs", "wgt_obs")}
_REMEDY = "load the arrays and pass them to Visibilities, in wavelengths, Jy and Hz"
_WAVELENGTHS = BaselineUnit.named("lambda")
# The units that go without saying.
_USUAL = ("lambda", "jy", "jy-2", "1/jy2", "hz")


def read_npz(path: Path, units: str | None, wavelength: float | None) -> Columns:
    given = None if units is None else BaselineUnit.named(units)
    metres = known.wavelength_in_metres(wavelength)
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            u, v, vis, weights = (_numbers(archive, key) for key in _layout(archive.files))
            if not np.iscomplexobj(vis):
                raise ValueError("the visibilities are not complex, so their imaginary part is missing")
            is_ours = "cittert_format" in archive.files
            stated = {} if is_ours else _stated_units(archive)
            unit = BaselineUnit.named(stated.get("u", "lambda"))
            if given not in (None, unit):
                raise ValueError(f"the file holds u and v in {stated.get('u', 'lambda')}, which contradicts {units=}")
            columns = {"u": u, "v": v, "vis": vis, "weights": weights}
            return _ours(archive, columns, metres) if is_ours else _foreign(archive, columns, stated, metres)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"the file is truncated or damaged ({error})") from error


def write_npz(path: Path, data: Columns) -> None:
    data = data.flat()
    columns = {"V" if name == "vis" else name: getattr(data, name) for name in (*BASIC, "w")}
    arrays: dict[str, Any] = {name: column for name, column in columns.items() if column is not None}
    arrays |= stored_form.extras(data)
    with path.open("wb") as file:
        np.savez(file, cittert_format=pickling.FORMAT, **arrays)


def _layout(keys: list[str]) -> tuple[str, ...]:
    for layout in _LAYOUTS.values():
        if set(layout) <= set(keys):
            return layout
    expected = " or ".join(f"{', '.join(layout)} ({name})" for name, layout in _LAYOUTS.items())
    raise ValueError(f"expected the keys {expected}, but found {', '.join(keys)}; for another layout, {_REMEDY}")


def _ours(archive: Any, columns: dict[str, Any], wavelength: float | None) -> Columns:
    if _numbers(archive, "cittert_format") > pickling.FORMAT:
        raise ValueError("the file is from a later release of cittert; upgrade to read it")
    frequency = None if wavelength is None else SPEED_OF_LIGHT / wavelength
    if "frequency" in archive.files:
        if wavelength is not None:
            raise ValueError("the file holds its own frequencies; leave wavelength= out")
        frequency = _numbers(archive, "frequency")
    extras = {key: _array(archive, key) for key in stored_form.KEYS if key in archive.files}
    w = _numbers(archive, "w") if "w" in archive.files else None
    return stored_form.with_extras(checked_table(**columns, frequency=frequency, w=w, stored=True), extras)


def _foreign(archive: Any, columns: dict[str, Any], units: dict[str, str], wavelength: float | None) -> Columns:
    """Apply the keys that another program has put beside the four arrays."""
    shape, stokes = columns["u"].shape, None
    frequency = _frequency(archive, units, shape, wavelength)
    unit = BaselineUnit.named(units.get("u", "lambda"))
    if unit.in_metres and frequency is None:
        raise ValueError("u and v are lengths, and the file omits the wavelength; pass wavelength= in metres")
    columns = columns | {"w": _w(archive, shape)}
    if unit != _WAVELENGTHS:
        columns |= {name: unit.to_wavelengths(columns[name], frequency) for name in "uvw" if columns[name] is not None}
    for key in archive.files:
        name = key.casefold()
        if labelled_column(key).role == "flag":
            flags = _one_a_row(key, _array(archive, key), shape)
            if flags.dtype.kind not in "biuf" or not np.isin(flags, (0, 1)).all():
                raise ValueError(f"{key!r} must be 0 (good) or 1 (flagged), or False or True")
            columns["weights"] = np.where(flags, 0.0, columns["weights"])
        elif name in ("stokes", "pol", "polarisation", "polarization"):
            names = np.unique(_array(archive, key).astype(str))
            stokes = checked_stokes(", ".join(names))
        elif name in ("mask", "masks", "good", "valid"):
            raise ValueError(f"{key!r} may mark the good rows or the bad; save it as flag, which is True for the bad")
        elif name in ("field", "fields", "field_id") and np.unique(_array(archive, key)).size > 1:
            raise ValueError(f"{key!r} names several fields, but not where they point; read the Measurement Set")
    frequency = frequency if wavelength is None else SPEED_OF_LIGHT / wavelength
    return screened(checked_table(**columns, frequency=frequency, stored=True)._replace(stokes=stokes))


def _stated_units(archive: Any) -> dict[str, str]:
    """The units of "u", "frequency" and "wavelength", from keys such as `units` and `freq_unit`."""
    stated: dict[str, str] = {}
    for key in archive.files:
        subject = re.sub(r"_?units?_?", "", key.casefold())
        role = labelled_column(subject).role
        is_general = subject in ("", "b", "uv", "uvw", "baseline", "flux", "vis", "data")
        if key != "header" and (subject == key.casefold() or not (role or is_general)):
            continue
        try:
            texts = np.unique(_array(archive, key).astype(str)).tolist()
        except ValueError:
            _refuse_pickled_units(archive, key)
            continue
        for unit in texts if key != "header" else ():
            if role in ("frequency", "wavelength"):
                stated[role] = unit
            elif known.is_baseline_unit(unit):
                if not known.same_unit(stated.setdefault("u", unit), unit):
                    raise ValueError(f"the file gives the units {stated['u']} and {unit} for u and v; {_REMEDY}")
            elif canonical(unit) not in _USUAL:
                raise ValueError(f"{key!r} gives the unit {unit!r}, which is not converted; {_REMEDY}")
    return stated


def _refuse_pickled_units(archive: Any, key: str) -> None:
    """frank and uvplot pickle their units. Listing a pickle's strings runs none of it."""
    pickled = archive.zip.read(f"{key}.npy").partition(b"\n")[2]
    for text in (text for _, text, _ in pickletools.genops(pickled) if isinstance(text, str)):
        if canonical(text) not in _USUAL and (known.is_baseline_unit(text) or canonical(text) in known.FLUX_SCALES):
            raise ValueError(f"{key!r} names the unit {text!r} in a pickle, which is never loaded; {_REMEDY}")


def _frequency(archive: Any, units: dict[str, str], shape: tuple[int, ...], wavelength: float | None) -> Any:
    """In Hz, from keys such as `freqs` and `wavelength_mm`, or else from the caller's wavelength."""
    found = []
    for key in archive.files:
        role, unit = labelled_column(key)
        is_unit = not unit or canonical(unit) in known.HERTZ | known.METRES
        if role not in ("frequency", "wavelength") or not is_unit:
            continue
        try:
            values = _numbers(archive, key)
        except ValueError:
            if key == "freqs" or wavelength is not None:  # uvplot pickles None for a table without frequencies
                continue
            raise
        hertz = known.in_hertz(role, values, unit or units.get(role, ""))
        if hertz is not None:
            found.append(_one_a_row(key, hertz, shape))
        elif wavelength is None:
            raise ValueError(f"{key!r} is in no clear unit; pass wavelength= in metres, or name the key as in freq_GHz")
    if not found:
        return None if wavelength is None else SPEED_OF_LIGHT / wavelength
    frequency = max(found, key=np.ptp)
    if not all(_is_in_band(other, frequency) for other in found):
        raise ValueError(f"the file's frequencies and wavelengths contradict each other; {_REMEDY}")
    if wavelength is not None and not _is_in_band(SPEED_OF_LIGHT / wavelength, frequency):
        raise ValueError("the file holds its own frequencies; leave wavelength= out")
    return frequency


def _is_in_band(frequency: Any, band: Any) -> bool:
    return bool(known.same_frequency(np.clip(frequency, band.min(), band.max()), frequency).all())


def _w(archive: Any, shape: tuple[int, ...]) -> Any:
    """w beside u and v, in their unit. Anything else of that name is passed over."""
    for key in (key for key in ("w", "w_obs") if key in archive.files):
        with suppress(ValueError):
            w = _numbers(archive, key)
            if w.shape == shape and np.isrealobj(w) and np.isfinite(w).all():
                return w
    return None


def _one_a_row(key: str, values: Any, shape: tuple[int, ...]) -> Any:
    try:
        return np.broadcast_to(values, shape)
    except ValueError:
        raise ValueError(f"{key!r} has shape {np.shape(values)}, but u has shape {shape}; {_REMEDY}") from None


def _array(archive: Any, key: str) -> Any:
    try:
        return np.asarray(archive[key])
    except ValueError as error:
        raise ValueError(f"{key!r} is damaged or pickled, and a pickle is never loaded") from error


def _numbers(archive: Any, key: str) -> Any:
    array = _array(archive, key)
    if array.dtype.kind not in "iufc":
        raise ValueError(f"{key!r} does not hold numbers")
    return array
