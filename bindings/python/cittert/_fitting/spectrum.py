"""The one spectral index that a fit gives to a sky that states none."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .._base.convert import number_in
from .._base.in_words import FREQUENCIES, in_words
from .._base.tables import listed, rounded
from .._data.totals import Band
from .function import Function, SharedIndex, is_continuum
from .joint import Joint, keyed
from .parameters import Parameter, Space

INDEX_PRIOR_SIGMA = 4.0
# The highest frequency over the lowest, beyond which a spectrum matters.
_NARROW_BAND = 1.02
NO_FREQUENCIES = "spectral_index needs each row's frequency, which these data lack or, as closures, have no use for"


def is_wide(band: Band | None) -> bool:
    return band is not None and band.highest > _NARROW_BAND * band.lowest


def checked_index(given: Any) -> float | str | None:
    """A number, "auto" or None."""
    if given is None or given is False:
        return None
    if isinstance(given, str | bool) and given != "auto":
        raise ValueError(f'spectral_index is {given!r}, but must be a number, "auto" or None')
    return given if isinstance(given, str) else number_in("", "spectral_index", given)


def with_index(function: Function, data: Joint, given: Any) -> Function:
    """The function with one more parameter, if the data need one. `given` is the `spectral_index` of `fit`."""
    if (given := checked_index(given)) is None:
        return function
    space = function.space
    bands = {key: band for key, part in data.parts.items() if (band := part.band)}
    if isinstance(given, float):
        if not bands:
            raise ValueError(NO_FREQUENCIES)
        parameter = Parameter(given, fixed=True)
    else:
        if not (bands := {key: band for key, band in bands.items() if is_wide(band)}):
            return function
        skies = function.called(space.start[:, None] if function.vectorize else space.start)
        indices = {key: [x.spectral_index for x in skies[key].model.components if is_continuum(x)] for key in bands}
        bands = {key: bands[key] for key, own in indices.items() if own and all(index is None for index in own)}
        if not bands:
            return function
        from scipy.stats import norm

        parameter = Parameter(0.0, prior=norm(0, INDEX_PRIOR_SIGMA))
    name = "spectral_index"
    while name in space.parameters:
        name = f"shared_{name}"
    index = SharedIndex(name, {key: band.mean for key, band in bands.items()})
    return replace(function, space=Space(space.parameters | {name: parameter}), index=index)


def about_index(
    spectral_index: float | None = None, spectral_index_error: float | None = None, reference_frequency: Any = None
) -> list[str]:
    if spectral_index is None:
        return []
    value, error = rounded(spectral_index, spectral_index_error or 0.0)
    each = keyed(reference_frequency).values()
    where = listed(list(dict.fromkeys(in_words(FREQUENCIES, one, digits=6) for one in each)))
    state = f"{value} ± {error}" if spectral_index_error else f"held at {value}"
    return [f"the spectral index is {state}, with fluxes at {where}"]
