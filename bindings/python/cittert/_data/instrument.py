"""From an observation and a caller's keywords to its options, and from those to its plan."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._engine import flat_rows
from .._engine.options import COLUMNS, Options
from .._engine.plan import Plan, new_plan
from . import exposure
from .columns import Columns
from .doppler import epochs_of
from .gain_columns import gain_columns
from .labels import Labels
from .primary_beams import chosen_beams
from .rephasing import common_shift
from .response_options import chosen_response, is_auto, spectrum_columns, warn_of_contradiction
from .windows import correlations_in


@dataclass(frozen=True, kw_only=True)
class ObservationOptions(Options):
    """A plan's options with nothing left to choose, and how its columns and setups follow from the observation's."""

    with_w: bool = False
    with_smearing: bool = False
    with_correlations: bool = False
    beam_of_pointing: tuple[int, ...] | None = None
    """For each of the observation's pointings, a place in `beams`."""
    columns: dict[str, Any] = field(default_factory=dict)
    """The caller's own, which replace the observation's."""


def _is_on(name: str, value: Any) -> bool:
    if isinstance(value, str) and value != "auto":
        raise ValueError(f'{name} is {value!r}, but must be "auto", None or False, or as for a Plan')
    return isinstance(value, str) or (isinstance(value, bool | np.bool_) and bool(value))


def resolve_options(data: Columns, keywords: dict[str, Any], gains: Any = None) -> ObservationOptions:
    """Makes every choice that the keywords of `Visibilities.plan` leave to the data. Only χ² sees any `gains`."""
    if "keep_channels" in keywords:
        raise TypeError("keep_channels is an option of Plan.from_pieces alone; a plan with rows takes cubes anyway")
    columns = {name: keywords[name] for name in COLUMNS if name in keywords}
    given = {name: value for name, value in keywords.items() if name not in COLUMNS}

    if given.pop("gains", None) is not None:
        raise TypeError("gains= is for plans and fits; to correct the data, use fit.gains.apply(data)")

    asked = given.pop("spectral_response", "auto")
    response = chosen_response(data, asked)
    if response is not None and not is_auto(asked):
        warn_of_contradiction(data, response)

    beam, beam_of_pointing = given.pop("beam", "auto"), None
    if columns.get("pointing") is None:
        beam, places = chosen_beams(data, beam)
        if places is not None and (beam_of_pointing := _by_pointing(data, places)) is None:
            columns["pointing"] = places.column()
    elif isinstance(beam, str):
        raise ValueError("pointing= gives each row's place in a list of beams; pass that list as beam=")

    w = columns.pop("w", "auto")
    if not isinstance(w, str | bool | np.bool_ | None):
        columns["w"] = w
    elif w is True and not data.has_w:
        raise ValueError("w=True needs a w column, which these visibilities lack; replace(w=...) gives one")
    with_w = "w" in columns or (_is_on("w", w) and data.has_w)
    if with_w and "w_centre" not in given:
        shift = common_shift(data)
        given["w_centre"] = (0.0 - shift.real, 0.0 - shift.imag)

    with_smearing = _is_on("smearing", smearing := given.pop("smearing", "auto"))
    return ObservationOptions(
        **given,
        gains=gains or None,
        beam=beam,
        smearing=() if with_smearing else smearing,
        spectral_response=response,
        frames=tuple(sorted({window.frame for window in data.live_windows() if window.frame})),
        with_w=with_w,
        with_smearing=with_smearing,
        with_correlations=is_auto(asked) and data.shares_noise(),
        beam_of_pointing=beam_of_pointing,
        columns=columns,
    )


def _by_pointing(data: Columns, places: Labels) -> tuple[int, ...] | None:
    """The place of each of the data's pointings, if the rows of each share one."""
    if (labels := data.labels.get("pointing")) is None:
        return None
    own, theirs = (one.packed if labels.lengths is places.lengths else one.codes for one in (labels, places))
    table = np.zeros(len(labels.values), np.intp)
    table[own] = theirs
    if (table[own] != theirs).any():
        return None
    listed = np.zeros(len(data.geometry.pointings), np.intp)
    listed[labels.values] = places.values[table]
    return tuple(listed.tolist())


def column_of(data: Columns, options: ObservationOptions, name: str) -> Any:
    """The frequency, w, pointing or dataset that a plan gets, to be broadcast against its rows; or None."""
    if name in options.columns:
        return options.columns[name]
    if name in ("pointing", "dataset"):
        places = _places(data, options, name)
        return places and places.column()
    return data.frequency if name == "frequency" else data.w if options.with_w else None


def _places(data: Columns, options: ObservationOptions, name: str) -> Labels | None:
    """Each row's beam or dataset, unless all have the first."""
    if name == "dataset":
        return data.labels[name] if name in data.labels and data.labels[name].values.any() else None
    if options.beam_of_pointing is None:
        return None
    return data.labels[name].renamed(np.array(options.beam_of_pointing)[data.labels[name].values])


def _with_setups(data: Columns, options: ObservationOptions) -> tuple[ObservationOptions, Labels | None]:
    """The options with the setups that they leave to the data, and each row's place among those, if several."""
    has_widths = "channel_width" in data.labels or any(window.width for window in data.windows)
    if not (data.size and (options.with_smearing or options.with_correlations or has_widths)):
        return options, None
    # Each row's own shift, and any setup that the caller gave it, set it apart as labels do.
    own: dict[str, Any] = dict(shift=options.with_smearing and data.geometry.shift, setup=options.columns.get("setup"))
    others = {name: Labels.of(np.asarray(column).ravel()) for name, column in own.items() if np.ndim(column)}
    names = (*(exposure.NAMES if options.with_smearing else ["channel_width"]), "window", *others)
    data = data.with_labels(**others)
    starts = data.runs(*names)
    first, setup = data.groups_among(starts, *names)
    each = data.take(starts[first])
    windows, places = each.window_labels()
    windows = tuple(windows[place] for place in places.column())
    widths = exposure.label(each, "channel_width").column().tolist()
    channels = tuple(
        (width or window.width or 0.0, window.binning if options.with_correlations else None)
        for width, window in zip(widths, windows, strict=True)
    )
    correlations = tuple(map(correlations_in, windows)) if options.with_correlations else ()
    smearing = tuple(exposure.smearings(each)) if options.with_smearing else options.smearing
    if options.with_smearing and not any(one.channel_width or one.integration_time for one in smearing):
        smearing = ()
    elif smearing and not options.with_smearing:
        smearing = tuple(smearing[place] for place in each.label_or_0("setup").column())
    if not (smearing or correlations) and len(set(channels)) == 1:
        return replace(options, channels=channels[:1] if channels[0][0] else ()), None
    columns = {name: column for name, column in options.columns.items() if name != "setup"}
    options = replace(options, smearing=smearing, correlations=correlations, channels=channels, columns=columns)
    return options, None if len(first) == 1 else data.spread(Labels.of(setup), starts)


def _spectra(
    data: Columns, options: ObservationOptions, with_vis: bool, own: dict[str, Labels | None]
) -> flat_rows.Rows:
    """The block as it is held."""
    block, frequencies = data.block, data.block.frequencies
    assert block.lengths is not None
    places = {name: _places(data, options, name) for name in ("pointing", "dataset")} | own
    columns: dict[str, Any] = {name: one and one.values.astype(np.uint32)[one.packed] for name, one in places.items()}
    return flat_rows.Rows(
        (data.size,),
        block.u,
        block.v,
        data.vis if with_vis else None,
        data.packed_weights,
        flat_rows.Coded(frequencies.values, frequencies.packed) if isinstance(frequencies, Labels) else frequencies,
        block.w if options.with_w else None,
        lengths=block.lengths.view(np.uintp),
        **columns,
    )


def plan_inputs(data: Columns, options: ObservationOptions, with_vis: bool = True) -> tuple[flat_rows.Rows, Options]:
    options, setup = _with_setups(data, options)
    own = {"setup": setup}
    if options.gains:
        of_gains, legend = gain_columns(data, options.gains, "interval" in options.columns)
        own, options = own | of_gains, replace(options, legend=legend)
    is_whitened = options.spectral_response is not None and not options.with_correlations
    spectra = spectrum_columns(data, options.columns) if is_whitened or (with_vis and options.with_correlations) else {}
    if data.block.lengths is not None and not options.columns and not is_whitened:
        rows = _spectra(data, options, with_vis, own)
        return rows._replace(**{name: column.astype(np.uint32) for name, column in spectra.items()}), options
    columns = {name: column_of(data, options, name) for name in ("frequency", "w", "pointing", "dataset")}
    columns |= {name: labels and labels.column() for name, labels in own.items()} | options.columns | spectra
    return flat_rows.rows(data.u, data.v, data.vis if with_vis else None, data.weights, **columns), options


def plan_of(data: Columns, options: ObservationOptions, with_vis: bool = True) -> Plan:
    """Every plan of an observation is made here. One that only samples needs no visibilities."""
    return new_plan(*plan_inputs(data, options, with_vis), epochs_of(data) if options.frame else None)


def sampling_plan(data: Columns, keywords: dict[str, Any], without: Iterable[str] = ()) -> Plan:
    """One with no visibilities, from the keywords of `Visibilities.plan` with some of them turned off."""
    return plan_of(data, resolve_options(data, keywords | dict.fromkeys(without)), with_vis=False)
