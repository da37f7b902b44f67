"""`cittert spectrum`: each file's spectrum, at its brightest line."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..._base.in_words import ANGLES, FLUXES, in_words
from ..._base.plot_style import _TWO_COLUMNS, _axes
from ..._base.storage import staged
from ..._base.tables import rounded
from ..._core import ARCSEC
from ..._data.columns import SPEED_OF_LIGHT
from ..._data.doppler import frequency_in
from ..._engine.models import Model, Point
from ..._observation.visibilities import Visibilities
from ..._spectra.curves import Spectrum, gaps_in
from .. import progress
from ..attempt import Attempt, read_file
from ..figures import rendered, require_libraries
from ..fitting import sight_of
from ..inputs import folder_names, legible
from ..sight import Sight
from ..stopping import Stop
from .finding import DETECTED_LINE, Line, find_line, scatter_of, searched_channels

_MOST_PANELS = 8


def measure_files(given: Namespace, stop: Stop) -> int:
    """Returns how many failed."""
    if given.figures:
        require_libraries()
    try:
        given.output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OSError(f"cannot write to {given.output}: {error.strerror}; give another --output") from error
    failures = 0
    for path, name in zip(given.files, folder_names(given.files), strict=True):
        print(legible(str(path)), flush=True)
        with Attempt(path) as attempt:
            data = read_file(path, given)
            with progress.shown(name):
                spectrum, lines = _measured(data, given)
            saved = _save(spectrum, given.output, f"{name}_spectrum", given.figures)
            print(legible("\n".join([*lines, f"Saved in {saved}\n"])), flush=True)
        stop.check()
        failures += bool(attempt.error)
    return failures


def _measured(data: Visibilities, given: Namespace) -> tuple[Spectrum, list[str]]:
    """The spectrum, and what is said of it."""
    sight, rest = searched_channels(sight_of(data, given), given), given.rest_frequency
    shape: Model
    if given.at is not None:
        shape, line = Point(1.0, dra=given.at[0] * ARCSEC, ddec=given.at[1] * ARCSEC), None
        lines = [f"The spectrum is that of a point at {given.at[0]:g}, {given.at[1]:g} arcsec."]
    elif (line := find_line(sight, given)) is None:
        shape = Point(1.0)
        lines = [f"No line reaches {DETECTED_LINE:g} sigma, so the spectrum is that of a point at the phase centre."]
    else:
        shape, place = line.gaussian, (line.shape["dra"] * ARCSEC, line.shape["ddec"] * ARCSEC)
        size = in_words(ANGLES, line.shape["sigma"] * ARCSEC, digits=2)
        where = in_words(ANGLES, *place, between=", ")
        lines = [f"The spectrum is that of the Gaussian that fits the brightest line: sigma {size}, at {where}."]
    settings = {"rest_frequency": rest, "width": given.width and 1e3 * given.width, **sight.options}
    spectrum, scatter = sight.data.spectrum(shape, **settings), 1.0
    if given.scale_weights:
        scatter = scatter_of(_noise(sight, line, shape, spectrum)._data)
        spectrum = replace(spectrum, error=scatter * spectrum.error)
    lines += _about(line, rest, scatter) if line else []
    scaled = f", which is {scatter:.2f} times what the weights imply" if abs(scatter - 1) > 0.05 else ""
    noise = in_words(FLUXES, float(np.median(spectrum.error)), digits=2)
    return spectrum, [*lines, f"Its {len(spectrum.flux)} channels have a noise of {noise}{scaled}."]


def _noise(sight: Sight, line: Line | None, shape: Model, spectrum: Spectrum) -> Visibilities:
    """Rows with as little of the sky in them as is known."""
    if line is not None:
        free = line.beside()
        return (free if line.continuum is None else free.less(line.continuum.model)).data
    fluxes = np.interp(-frequency_in(sight.data._data, spectrum.frame), -spectrum.frequency, spectrum.flux)
    return sight.data.residuals(fluxes * sight.data._sample(shape, sight.options))


def _about(line: Line, rest: float | None, scatter: float) -> list[str]:
    sight, frame = line.alone(line.low, line.high), f" ({line.frame})" if line.frame else ""
    span = f"{line.low / 1e9:.6f} to {line.high / 1e9:.6f} GHz"
    if rest is not None:
        span = "{:.4g} to {:.4g} km/s".format(*line.velocities(rest))
    # One channel as wide as the line has the error of their sum.
    rest = rest or (line.low + line.high) / 2
    width = SPEED_OF_LIGHT * (line.high - line.low) / rest
    whole = sight.data.spectrum(line.gaussian, rest_frequency=rest, width=2 * width, **sight.options)
    flux, error = rounded(whole.flux[0] * width / 1e3, scatter * whole.error[0] * width / 1e3)
    lines = [f"The line runs from {span}{frame}, and in that shape has {flux} +- {error} Jy km/s."]
    if line.continuum is not None:
        continuum = in_words(FLUXES, line.continuum.parameters["flux"].value)
        lines.append(f"That leaves out the {continuum} of the channels beside it, which the spectrum keeps.")
    return lines


def _figure(spectrum: Spectrum) -> Any:
    """With a panel for each run of channels, unless they are many."""
    runs = np.split(np.arange(len(spectrum.flux)), gaps_in(spectrum.frequency))
    if not 1 < len(runs) <= _MOST_PANELS or min(map(len, runs)) < 2:
        return spectrum.plot().figure
    axes = _axes(None, (_TWO_COLUMNS, 2.2 * len(runs)), len(runs))
    for ax, run in zip(axes, runs[::-1], strict=True):
        columns: dict[str, Any] = {name: x[run] for name, x in vars(spectrum).items() if isinstance(x, np.ndarray)}
        replace(spectrum, **columns).plot(ax=ax)
    return axes[0].figure


def _save(spectrum: Spectrum, folder: Path, name: str, with_figures: bool) -> Path:
    spectrum.write(table := folder / f"{name}.csv")
    for file, contents in (rendered(name, _figure(spectrum)) if with_figures else {}).items():
        with staged(folder / file) as draft:
            draft.write_bytes(contents)
    return table
