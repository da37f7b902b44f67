"""What `spectral_response=` means for an observation, which may state a response of its own."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.notices import warn
from .._engine.instrument import Hanning
from .columns import Columns
from .extra_columns import with_columns
from .spectra import Spectra
from .windows import correlations, correlations_in, is_smoothed_otherwise, smoothing_in_words

# Responses that correlate neighbours within this of each other give the same errors to about 1%.
_NEGLIGIBLE_CORRELATION = 0.01


def stated_response(data: Columns) -> Hanning | None:
    """The one that all the live rows have, if there is one."""
    responses = {window.spectral_response for window in data.live_windows()}
    return responses.pop() if len(responses) == 1 else None


def is_auto(given: Any) -> bool:
    return given is True or (isinstance(given, str) and given == "auto")


def chosen_response(data: Columns, given: Any) -> Hanning | None:
    """The response that smooths a cube. With "auto" there is none if the windows differ in it, or it is negligible."""
    if given is None or given is False or isinstance(given, Hanning):
        return given or None
    if not is_auto(given):
        raise ValueError(f'spectral_response is {given!r}, but must be "auto", None or a cittert.Hanning')
    if any(is_smoothed_otherwise(window) and not any(correlations_in(window)) for window in data.live_windows()):
        raise ValueError(
            "some of these channels share their noise with more than two neighbours on each side, which cannot be "
            "modelled; average(channels=...) them, or pass spectral_response=None to take them as independent"
        )
    return stated_response(data) if data.shares_noise() else None


def with_chosen_response(data: Columns, options: dict[str, Any]) -> Columns:
    """The data, stating whatever response a caller's options name outright."""
    if is_auto(given := options.get("spectral_response", "auto")):
        return data
    response = chosen_response(data, given)
    if response is None and not data.shares_noise():
        return data
    return data.with_windows(binning=response.binning if response else 0)


def spectrum_columns(data: Columns, given: dict[str, Any]) -> dict[str, Any]:
    """Each row's `spectrum` and `channel`, unless the caller has given them."""
    columns = {}
    if given.get("spectrum") is None:
        labelled = with_given_spectra(data, given)
        spectra = Spectra.of(labelled)
        _warn_of_lone_channels(labelled, spectra)
        columns["spectrum"] = spectra.numbers(data.size)
    if given.get("channel") is None:
        columns["channel"] = data.needed("channel", "order their spectra by").column()
    return columns


def with_given_spectra(data: Columns, given: dict[str, Any]) -> Columns:
    """The data, labelled so that `Spectra.of` finds any `spectrum` and `channel` that the caller has given."""
    if given.get("channel") is not None:
        data = with_columns(data, {"channel": given["channel"]}, (data.size,))
    if given.get("spectrum") is None:
        return data
    kept = {"channel": data.needed("channel", "order their spectra by")}
    kept |= {"window": data.labels["window"]} if data.windows else {}
    one_baseline = {"time": given["spectrum"], "antenna1": 0, "antenna2": 1}
    return with_columns(data._replace(labels=kept), one_baseline, (data.size,))


def warn_of_contradiction(data: Columns, response: Hanning) -> None:
    for window in data.live_windows():
        if window.binning is None:
            differs = is_smoothed_otherwise(window)
        else:
            differs = abs(correlations(window.binning)[0] - correlations(response.binning)[0]) > _NEGLIGIBLE_CORRELATION
        if differs:
            warn(
                f"spectral_response is {response}, but the data say that channels of theirs are "
                f'{smoothing_in_words(window)}; pass "auto" to follow them or, if they are wrong, correct them with '
                f"data.replace(spectral_response=cittert.{response})"
            )
            return


def _warn_of_lone_channels(data: Columns, spectra: Spectra) -> None:
    has_channels = len(np.unique(data.labels["channel"].codes[spectra.rows])) > 1
    if has_channels and (spectra.lengths == 1).all():
        warn(
            "no two channels have the same time, antennas and window, so their noise is taken as independent. If an "
            "average left each channel its own mean time, give them a common one with replace(time=...)"
        )
