"""The command's options, and the library's advice in their terms."""

from __future__ import annotations

import argparse
import math
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .._core import DEG, VERSION
from .._engine.gains import Gains
from .inputs import each_once
from .lines.discs import LINE_MODELS, fields_of
from .recipe import FIELDS, GEOMETRY, KINDS, Recipe, check_fixed

READING = ("units", "wavelength", "columns", "field", "spw", "polarisation", "stokes", "data_column")
_NOT_OPTIONS = ("command", "files", "output", "recipes", "skip_done")
_OF_LINES = ("rest_frequency", "velocities", "own_frame", "distance")
_HERTZ = {"ghz": 1e9, "mhz": 1e6, "hz": 1.0}

_KEYWORD = re.compile(rf"\b({'|'.join(READING)}|spectral_index)=(?=(['\"\w])?)|\bouter_radius\b|\bsample\(\)")
# The library's remedies, and the command's own.
_REMEDIES = {
    r"with beam=AiryBeam\(metres\) or the command's --dish": "with --dish",
    r"pass beam=AiryBeam\(\.\.\.\).*": "give --dish, or --apparent for apparent fluxes",
    r", or pass beams with their own.*": ", or give --apparent",
    r"average\(channels=\.\.\.\) them.*": "give --average-channels",
    r'; pass beam="auto".*': "; leave out --dish",
    r", or take the beam at its centre with exact_beam=False": ", or give --apparent",
    r"; [^;]*\. With frame=None nothing is shifted": "; give --own-frame to leave them as they are",
    r"trust_weights=True": "--trust-weights",
    r"look at data\.image\(model\)": "look at dirty_images",
    r"see peaks, or use": "hold the parameter with --fix, or use",
    r"; check the bound": "; check --within, and whether the model suits the source",
    r"subtract (it|what lies outside) with data\.residuals\(model\)": "have neighbours taken out with --within",
    r"fit the asymmetry with cittert\.fit and subtract it": "fit a sum of components",
    r"so hold one component's (.*) fixed": r"so hold one component's \1 with --fix",
    r"(of a profile); give dra and ddec": r"\1; give --fix dra=0,ddec=0",
    r", or turn smearing off": ", or average fewer channels",
}


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    """Exits with status 2 if they make no sense. Those of `fit` gain `recipes`, of which a free profile has none."""
    parser = argparse.ArgumentParser(
        prog="cittert",
        description="Describe and fit interferometer visibilities. With no arguments, describe this build.",
    )
    parser.add_argument("--version", action="version", version=f"cittert {VERSION}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    info = commands.add_parser("info", help="describe observations", description="Describe each observation.")
    fit = commands.add_parser(
        "fit",
        help="fit a model, with no starting values",
        description="Fit a model to each file, and save tables and figures. Angles are in arcsec and degrees.",
    )
    _add_fitting(fit)
    spectrum = commands.add_parser(
        "spectrum",
        help="find the brightest line, and save its spectrum",
        description="Find the brightest line in each file, and save its spectrum as a table and a figure.",
    )
    _add_spectrum(spectrum)
    for command in info, fit, spectrum:
        _add_reading(command)
    given = parser.parse_args(_with_pairs_joined(sys.argv[1:] if words is None else words))
    if given.command == "spectrum" and given.rest_frequency is None and (given.velocities or given.width):
        spectrum.exit(2, "cittert spectrum: --velocities and --width need --rest-frequency\n")
    if given.command is not None:
        given.files = each_once(given.files)
    if given.command == "fit":
        given.fix = dict(given.fix)
        try:
            models = list(dict.fromkeys(given.model or ["auto"]))
            given.recipes, given.model = _recipes(given, models), models if len(models) > 1 else models[0]
        except ValueError as error:
            fit.exit(2, f"cittert fit: {error}\n")
    return given


def options_of(given: argparse.Namespace) -> dict[str, Any]:
    left_out = _NOT_OPTIONS + (() if given.model in LINE_MODELS else _OF_LINES)
    return {name: value for name, value in vars(given).items() if name not in left_out}


def as_options(message: str) -> str:
    """A message of the library's, with its remedies as this command's options."""
    if "column to fit gains with" in message or "column to cut into intervals" in message:
        return "--gains needs each row's antennas, and for seconds its time, which this file lacks"
    if "column to average by" in message:
        return "--average-channels needs each row's time, antennas and channel, which this file lacks"
    for pattern, remedy in _REMEDIES.items():
        message = re.sub(pattern, remedy, message)
    # A value follows its option after a space.
    return _KEYWORD.sub(lambda word: f"--{word[0].replace('_', '-').rstrip('=()')}{' ' if word[2] else ''}", message)


def _with_pairs_joined(words: Sequence[str]) -> list[str]:
    """argparse would take the -5,10 of `--velocities -5,10` for an option."""
    joined: list[str] = []
    for word in words:
        if joined[-1:] in (["--velocities"], ["--at"]):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _add_line(parser: argparse.ArgumentParser) -> Callable[..., Any]:
    add = parser.add_argument_group("the line").add_argument
    add("--rest-frequency", type=frequency, metavar="GHZ", help="as in 230.538, or 1420.406MHz")
    add("--velocities", type=interval, metavar="LOW,HIGH", help="use only these channels, in km/s")
    add("--own-frame", action="store_true", default=None, help="keep the file's frequencies (default: shift to LSRK)")
    return add


def _add_spectrum(parser: argparse.ArgumentParser) -> None:
    add = _add_line(parser)
    add("--width", type=positive, metavar="KM/S", help="of the spectrum's channels (default: the file's)")
    add("--at", type=pair, metavar="DRA,DDEC", help="take a point at these offsets in arcsec, and do not search")
    add("--within", type=positive, metavar="ARCSEC", help="search this far from the phase centre")
    _add_beam(parser)
    add = parser.add_argument_group("the output").add_argument
    add("--trust-weights", dest="scale_weights", action="store_false", help="take errors from the file's weights")
    add("-o", "--output", type=Path, default=Path(), metavar="FOLDER", help="(default: the present one)")
    add("--no-figures", dest="figures", action="store_false", help="write the table only")
    parser.set_defaults(device="cpu", average_channels=None, spectral_index=None)


def _add_beam(parser: argparse.ArgumentParser) -> None:
    beams = parser.add_argument_group("the primary beam, which is by default that of the file's dishes")
    add = beams.add_mutually_exclusive_group().add_argument
    add("--dish", type=positive, metavar="METRES", help="the diameter of an evenly lit dish that has the same beam")
    add("--apparent", action="store_true", help="give apparent fluxes, with no correction for the beam")
    add("--primary-beam", action="store_true", help="fail if the file states no dishes")


def _add_reading(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="text, npz, UVFITS or a Measurement Set")
    add = parser.add_argument_group("reading").add_argument
    add("--units", help="of u and v, if a table does not state them: m, km, lambda, klambda, Mlambda or Glambda")
    add("--wavelength", type=positive, metavar="METRES", help="if a table in metres does not state it")
    add("--columns", metavar="NAMES", help='for all of a table\'s columns, as in "u v w re im weight"')
    add("--field", type=fields, metavar="A,B", help="the names or numbers of the fields to read (default: targets)")
    add("--spw", type=numbers, metavar="0,1", help="the spectral windows to read (default: all but ALMA's raw ones)")
    add("--polarisation", metavar="XX", help="one correlation, in place of Stokes I")
    add("--stokes", type=str.upper, choices=list("IQUV"), help="(default: I)")
    add("--data-column", metavar="NAME", help="of a Measurement Set (default: CORRECTED_DATA, or else DATA)")


def _add_fitting(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the model").add_argument
    add(
        "--model",
        type=str.lower,
        action="append",
        help=f"a sum such as ring+point, of: {', '.join(KINDS)}; profile, for a free radial profile; "
        "or rotating or keplerian, for the line of a galaxy or of a disc round a star. "
        "Give several sums to compare them "
        "(default: auto, which is a gaussian unless the data call for a profile)",
    )
    add("--concentric", action="store_true", help="all components but points share a centre, inc and pa")
    add("--fix", type=settings, action="extend", default=[], metavar="NAME=VALUE,...", help="hold parameters")
    add(
        "--within",
        type=positive,
        metavar="ARCSEC",
        help="keep components this near the phase centre, and take out others",
    )
    add("--outer-radius", type=positive, metavar="ARCSEC", help="of a profile (default: found from the data)")
    add("--positive", action="store_true", help="keep a profile from being negative")
    add("--spectral-index", type=number, metavar="INDEX", help="of the whole sky (default: fitted, over a wide band)")
    _add_line(parser)("--distance", type=positive, metavar="PARSECS", help="for a mass")
    _add_beam(parser)
    fitting = parser.add_argument_group("the fit")
    add = fitting.add_argument
    weights = fitting.add_mutually_exclusive_group().add_argument
    weights(
        "--scale-weights",
        action="store_true",
        default=True,
        help="scale each dataset's weights to its scatter (the default)",
    )
    weights("--trust-weights", dest="scale_weights", action="store_false", help="keep the file's weights")
    add(
        "--gains",
        type=gains,
        metavar="DEG[,PERCENT[,SECONDS]]",
        help="fit antenna gains under priors of these widths in phase and amplitude, of which inf is free, for each "
        "scan or so many seconds; or none (default: auto, which fits them if the residuals hold any)",
    )
    add("--average-channels", type=_at_least(1), metavar="N", help="first average N channels at a time")
    add("--sample", action="store_true", help="also sample the posterior")
    add("--effective", type=_at_least(1), default=1000, metavar="N", help="independent samples (default: 1000)")
    add("--seed", type=_at_least(0), default=0, metavar="N", help="of the sampler (default: 0)")
    add("--device", default="cpu", help="cpu, cuda, cuda:N or auto (default: cpu)")
    add = parser.add_argument_group("the output").add_argument
    add("-o", "--output", type=Path, default=Path("cittert-fit"), metavar="FOLDER", help="(default: cittert-fit)")
    add("--skip-done", action="store_true", help="pass over unchanged files that were fitted with these options")
    add("--robust", type=robust, metavar="R", help="Briggs weights for the images (default: 0.5, or natural if faint)")
    add("--no-figures", dest="figures", action="store_false", help="write the tables only")


def _recipes(given: argparse.Namespace, models: list[str]) -> list[Recipe]:
    if not set(LINE_MODELS).isdisjoint(models):
        _check_line(given, models)
        return []
    if any(getattr(given, name) is not None for name in _OF_LINES):
        raise ValueError(
            "--rest-frequency, --velocities, --own-frame and --distance apply to --model rotating and keplerian"
        )
    if {"auto", "profile"}.isdisjoint(models):
        if given.outer_radius is not None or given.positive:
            raise ValueError("--outer-radius and --positive apply to --model profile")
        recipes = {recipe.name: recipe for recipe in (Recipe.parse(one, given.fix, given.concentric) for one in models)}
        check_fixed(
            given.fix, {full: FIELDS[name] for recipe in recipes.values() for full, name in recipe.fields.items()}
        )
        return list(recipes.values())
    if len(models) > 1:
        raise ValueError("only sums of components can be compared; --model auto compares a profile with a Gaussian")
    if given.sample:
        raise ValueError("--sample needs a --model of components; a free profile comes with its whole covariance")
    if given.concentric:
        raise ValueError("--concentric needs a --model of several components, such as ring+ring")
    check_fixed(given.fix, {name: FIELDS[name] for name in GEOMETRY})
    return []


def _check_line(given: argparse.Namespace, models: list[str]) -> None:
    if len(models) > 1:
        raise ValueError("only sums of components can be compared; fit a line with one --model")
    if given.rest_frequency is None:
        raise ValueError(f"--model {models[0]} needs --rest-frequency, in GHz")
    if given.concentric or given.positive or given.outer_radius is not None or given.spectral_index is not None:
        raise ValueError("--concentric, --outer-radius, --positive and --spectral-index do not apply to a line")
    if given.gains not in (None, "none"):
        raise ValueError("--gains does not apply to a line, whose gains are better solved on its continuum")
    check_fixed(given.fix, fields := fields_of(models[0], given.distance is not None))
    if len(given.fix) == len(fields):
        raise ValueError("--fix leaves no parameter to fit")


# argparse names these in its errors, as in "invalid positive value".


def number(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError
    return value


def positive(text: str) -> float:
    if not (value := number(text)) > 0:
        raise argparse.ArgumentTypeError(f"must be above 0, not {text}")
    return value


def frequency(text: str) -> float:
    """In Hz. A bare number is in GHz, unless only Hz makes sense of it."""
    for unit, size in _HERTZ.items():
        if text.lower().endswith(unit):
            return size * positive(text[: -len(unit)])
    return value if (value := positive(text)) >= 1e6 else 1e9 * value


def pair(text: str) -> list[float]:
    first, second = map(number, text.split(","))
    return [first, second]


def interval(text: str) -> list[float]:
    return sorted(pair(text))


def gains(text: str) -> str | None:
    """As typed, since JSON has no inf. None is "auto"."""
    return None if priors_in(text := text.lower()) == "auto" else text


def priors_in(text: str | None) -> Gains | str | None:
    """The `gains` of a fit."""
    if text is None or text in ("auto", "none"):
        return None if text == "none" else "auto"
    try:
        phase, amplitude, interval = (words := text.split(",")) + ["0", "scan"][len(words) - 1 :]
        return Gains(float(phase) * DEG, float(amplitude) / 100, "scan" if interval == "scan" else float(interval))
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not auto, none, or of the form 20 or 20,5 or inf,10,60"
        ) from None


def robust(text: str) -> float:
    if abs(value := number(text)) > 2:
        raise argparse.ArgumentTypeError(f"must be from -2 to 2, not {text}")
    return value


def numbers(text: str) -> list[int]:
    return [int(word) for word in text.split(",")]


def fields(text: str) -> list[str]:
    return text.split(",")


def settings(text: str) -> list[tuple[str, float]]:
    try:
        return [(name.strip(), number(value)) for name, value in (word.split("=") for word in text.split(","))]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form inc=30 or dra=0,ddec=0") from None


def _at_least(least: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}, not {text}")
        return int(text)

    return integer
