"""The entry point of `cittert` and of `python -m cittert`."""

from __future__ import annotations

import io
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress

from .. import _core
from .arguments import parse
from .attempt import EXPLAINED, Attempt, read_file
from .info import describe
from .inputs import legible
from .lines.spectrum import measure_files
from .stopping import Stop
from .survey import fit_files

_FAILED, _BY_SIGNAL = 1, 128


def main(words: Sequence[str] | None = None) -> int:
    """Returns the exit status."""
    given = parse(words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Notes hold letters such as χ, which not every terminal's encoding has.
        sys.stdout.reconfigure(errors="replace")
    if given.command is None:
        print(_core.describe())
        return 0
    # Each returns how many files failed.
    commands, stop = {"fit": fit_files, "spectrum": measure_files, "info": _describe_files}, Stop()
    try:
        with stop:
            return _FAILED if commands[given.command](given, stop) else 0
    except (KeyboardInterrupt, *EXPLAINED) as error:
        if stop.signal is None and not isinstance(error, KeyboardInterrupt):
            print(legible(f"cittert: {error}"), file=sys.stderr)
            return _FAILED
    with suppress(OSError):  # the signal may have ended the reader of stderr too
        print("cittert: interrupted", file=sys.stderr)
    return _BY_SIGNAL + (stop.signal or signal.SIGINT)


def _describe_files(given: Namespace, stop: Stop) -> int:
    """Returns how many failed."""
    failures = 0
    for number, path in enumerate(given.files):
        with Attempt(path) as attempt:
            text = describe(read_file(path, given))
            print("\n" * bool(number) + legible(f"{path}\n{text}"), flush=True)
        stop.check()
        failures += bool(attempt.error)
    return failures
