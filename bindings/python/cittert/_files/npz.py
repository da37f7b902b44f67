"""NumPy archives in the layouts of frank, uvplot and protomidpy."""

from __future__ import annotations

import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from .._base.notices import warn
from .._data import stored_form
from .._data.columns import SPEED_OF_LIGHT, Columns
from .units import LOWEST_BARE_FREQUENCY, BaselineUnit, same_wavelength, wavelength_in_metres

_LAYOUTS = {"frank": ("u", "v", "V", "weights"), "protomidpy": ("u_obs", "v_obs", "vis_obs", "wgt_obs")}


def read_npz(path: Path, units: str | None, wavelength: float | None) -> Columns:
    if units is not None and BaselineUnit.named(units) != BaselineUnit.named("lambda"):
        raise ValueError(f"an npz file holds u and v in wavelengths, which contradicts units={units!r}")
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            columns = [_numbers(archive, key) for key in _layout(archive.files)]
            # Other programs may mean anything by "frequency", in any unit.
            is_ours = "cittert_format" in archive.files
            if is_ours and _numbers(archive, "cittert_format") > stored_form.LATEST_FORMAT:
                raise ValueError("the file is from a later release of cittert; upgrade to read it")
            frequency = _numbers(archive, "frequency") if is_ours and "frequency" in archive.files else None
            if is_ours:
                extras = {key: _array(archive, key) for key in stored_form.KEYS if key in archive.files}
            else:
                extras = _foreign_w(archive, columns[0].shape)
            from_uvplot = not is_ours and {"freqs", "spws"} <= set(archive.files)
            if from_uvplot:
                frequency = _uvplot_frequencies(archive, columns[0].shape)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"the file is truncated or damaged ({error})") from error
    if not np.iscomplexobj(columns[2]):
        raise ValueError("the visibilities are not complex, so their imaginary part is missing")
    if (metres := wavelength_in_metres(wavelength)) is not None:
        if frequency is not None and not (from_uvplot and _is_in_band(metres, frequency)):
            raise ValueError("the file holds its own frequencies; leave wavelength= out")
        frequency = SPEED_OF_LIGHT / metres
    u, v, vis, weights = columns
    return stored_form.with_extras(Columns(u, v, vis, weights, frequency), extras)


def write_npz(path: Path, data: Columns) -> None:
    arrays: dict[str, Any] = {"u": data.u, "v": data.v, "V": data.vis, "weights": data.weights}
    if data.frequency is not None:
        arrays["frequency"] = data.frequency
    arrays |= stored_form.extras(data)
    with path.open("wb") as file:
        np.savez(file, cittert_format=stored_form.LATEST_FORMAT, **arrays)


def _layout(keys: list[str]) -> tuple[str, ...]:
    for layout in _LAYOUTS.values():
        if set(layout) <= set(keys):
            return layout
    expected = " or ".join(f"{', '.join(layout)} ({name})" for name, layout in _LAYOUTS.items())
    raise ValueError(
        f"expected the keys {expected}, but found {', '.join(keys)}; "
        "for another layout, load the arrays and pass them to Visibilities with u and v in wavelengths"
    )


def _uvplot_frequencies(archive: Any, shape: tuple[int, ...]) -> Any:
    """uvplot's header is a pickle, but it always states wavelengths, Jy and Hz."""
    try:
        frequency = archive["freqs"]
    except ValueError:  # a table without frequencies has a pickled None here
        return None
    in_hertz = frequency.dtype.kind in "iuf" and np.all(np.isfinite(frequency) & (frequency >= LOWEST_BARE_FREQUENCY))
    if in_hertz and frequency.shape in (shape, (), (1,)):
        return frequency
    warn("'freqs' is left out, as it is not one frequency in Hz a row; wavelength= gives one")
    return None


def _foreign_w(archive: Any, shape: tuple[int, ...]) -> dict[str, Any]:
    """w beside u and v, in their unit. Whatever else has that name is passed over."""
    for key in (key for key in ("w", "w_obs") if key in archive.files):
        with suppress(ValueError):
            w = _numbers(archive, key)
            if w.shape == shape and np.isrealobj(w) and np.isfinite(w).all():
                return {"w": w}
    return {}


def _is_in_band(wavelength: float, frequency: Any) -> bool:
    nearest = np.clip(SPEED_OF_LIGHT / wavelength, frequency.min(), frequency.max())
    return bool(same_wavelength(SPEED_OF_LIGHT / nearest, wavelength))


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
