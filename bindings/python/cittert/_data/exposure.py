"""The band and the time that each row is a mean over, and the centre about which that mean was taken.

They are labels, of which a missing one takes its default. A centre is east + i north of the phase centre before any
shift. The *first* three are those of the rows that went into an average about another centre.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine.instrument import Smearing
from .block import Floats
from .columns import Columns
from .labels import Labels

SPANS = ("channel_width", "integration_time")
FIRST_SPANS = ("first_channel_width", "first_integration_time")
CENTRES = ("centre", "first_centre")
NAMES = (*SPANS, *FIRST_SPANS, *CENTRES, "declination")
# Spans are rounded to so many bits, so that a few setups serve all the rows.
_BITS = 10


def label(data: Columns, name: str) -> Labels:
    if name in data.labels:
        return data.labels[name]
    windows, labels = data.window_labels()
    if name == "channel_width":
        return labels.renamed([windows[place].width or 0.0 for place in labels.values])
    centre = data.geometry.centre
    declination = centre.dec if centre and centre.is_fixed_ra_and_dec else np.nan
    return data.for_all(declination if name == "declination" else 0j if name in CENTRES else 0.0)


def with_labels(data: Columns, *names: str) -> Columns:
    return data.with_labels(**{name: label(data, name) for name in names})


def rounded(spans: NDArray[Any]) -> Floats:
    """What is not a positive number becomes 0."""
    fraction, exponent = np.frexp(np.where(np.isfinite(spans) & (spans > 0), spans, 0.0).astype(np.float64))
    return np.asarray(np.ldexp(np.round(fraction * 2**_BITS), exponent - _BITS))


def with_centres_moved(data: Columns, move: Callable[[complex], complex]) -> Columns:
    data = with_labels(data, "centre")
    centres = {name: data.labels[name] for name in CENTRES if name in data.labels}
    moved = {name: own.renamed([move(complex(value)) for value in own.values]) for name, own in centres.items()}
    return data.with_labels(**moved)


def before_averaging(data: Columns) -> Columns:
    """The data with the centres that their averages will have, which is the present phase centre."""
    shift, centre = data.geometry.shift, label(data, "centre")
    if not np.any(shift != (centre.values if np.ndim(shift) == 0 else centre.column())):
        return data
    first = {f"first_{name}": label(data, name) for name in (*SPANS, "centre")}
    present = Labels.of(shift) if isinstance(shift, np.ndarray) else centre.renamed([shift] * len(centre.values))
    return data.with_labels(**first, centre=present)


def without_smearing(data: Columns) -> Columns:
    labels = {name: column for name, column in data.labels.items() if name not in NAMES}
    return data._replace(labels=labels | {"channel_width": Labels.of(np.zeros(data.size))})


def smearings(data: Columns) -> list[Smearing]:
    """One for each row. The Earth's turning is left out where the pole is not known."""
    columns = {name: label(data, name).column().tolist() for name in NAMES}
    found = []
    for row, shift in enumerate(np.broadcast_to(data.geometry.shift, data.size).tolist()):
        own = {name: column[row] for name, column in columns.items()}
        declination = own["declination"] if np.isfinite(own["declination"]) else None
        is_known = data.has_frequency, declination is not None
        spans = [own[name] * known for name, known in zip(SPANS, is_known, strict=True)]
        first = [min(own[name], span) for name, span in zip(FIRST_SPANS, spans, strict=True)]
        centre, first_centre = (own[name] - shift for name in CENTRES)
        earlier = Smearing(first[0], first[1], None, first_centre.real, first_centre.imag) if any(first) else None
        found.append(Smearing(spans[0], spans[1], declination, centre.real, centre.imag, earlier))
    return found
