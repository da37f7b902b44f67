"""What `spectral_response=` means for an observation, which may state a response of its own."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.notices import warn
from .._engine.channels import Channels
from .._engine.instrument import Hanning
from .columns import Columns
from .extra_columns import with_columns
from .spectra import Spectra
from .windows import correlations, error_factor, is_smoothed_otherwise, smoothing_in_words

# Responses that correlate neighbours within this of each other give the same errors to about 1%.
_NEGLIGIBLE_CORRELATION = 0.01


def stated_response(data: Columns) -> Hanning | None:
    """The one that all the live rows have, if there is one."""
    responses = {window.spectral_response for window in data.live_windows()}
    return responses.pop() if len(responses) == 1 else None


def chosen_response(data: Columns, given: Any) -> Hanning | None:
    if given is None or isinstance(given, Hanning):
        return given
    if not (isinstance(given, str) and given == "auto"):
        raise ValueError(f'spectral_response is {given!r}, but must be "auto", None or a cittert.Hanning')
    windows = data.live_windows()
    if any(window.binning is None for window in windows):
        is_other = any(map(is_smoothed_otherwise, windows))
        cause = "are smoothed, but not as by Hanning" if is_other else "do not say whether they are smoothed"
        raise ValueError(
            f'spectral_response="auto" needs a known response, but some of these channels {cause}; '
            "pass a cittert.Hanning, or None for independent channels"
        )
    if len({window.binning for window in windows}) > 1:
        kinds = " and others ".join(dict.fromkeys(map(smoothing_in_words, windows)))
        raise ValueError(
            f"a plan has one spectral response, but some of these channels are {kinds}; select(spw=...) windows that "
            "agree, or average(channels=...) some until they do. data.windows lists them"
        )
    return stated_response(data)


def with_chosen_response(data: Columns, options: dict[str, Any]) -> Columns:
    """The data, stating whatever response a caller's options name outright."""
    given = options.get("spectral_response", "auto")
    if isinstance(given, str) and given == "auto":
        return data
    response = chosen_response(data, given)
    if response is None and not data.shares_noise():
        return data
    return data.with_windows(binning=response.binning if response else 0)


def stated_channels(data: Columns, is_response_given: bool) -> Channels | None:
    """None if no cube or fit could go against them, which spares a plan's calls the look at their models."""
    windows = data.live_windows()
    frames = tuple(sorted({window.frame for window in windows if window.frame}))
    smoothed = [
        window
        for window in ([] if is_response_given else windows)
        if correlations(window.binning or 0)[0] > _NEGLIGIBLE_CORRELATION or is_smoothed_otherwise(window)
    ]
    if not smoothed:
        return Channels(frames) if frames else None
    places = sorted(range(len(data.windows)), key=lambda place: -error_factor(data.windows[place]))
    worst = next((data.windows[k] for k in places if data.windows[k] in smoothed and _has_neighbours(data, k)), None)
    window = worst or smoothed[-1]
    return Channels(frames, smoothing_in_words(window), bool(window.binning), error_factor(worst) if worst else 1.0)


def _has_neighbours(data: Columns, window: int) -> bool:
    """Whether the live rows of the window at this place may hold two channels side by side."""
    rows = np.flatnonzero((data.labels["window"].column() == window) & (data.weights > 0))
    if "channel" not in data.labels:
        return len(rows) > 1
    return bool((np.diff(data.labels["channel"].take(rows).present()) == 1).any())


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
    only_channel = {"channel": data.needed("channel", "order their spectra by")}
    one_baseline = {"time": given["spectrum"], "antenna1": 0, "antenna2": 1}
    return with_columns(data._replace(labels=only_channel), one_baseline, (data.size,))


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
