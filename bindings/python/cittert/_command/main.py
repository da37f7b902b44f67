"""The entry point of `cittert` and of `python -m cittert`."""

from __future__ import annotations

import io
import sys
from argparse import Namespace
from collections.abc import Sequence

from .. import _core
from .arguments import parse
from .attempt import EXPLAINED, Attempt, read_file
from .info import describe
from .survey import fit_files

_FAILED, _INTERRUPTED = 1, 130


def main(words: Sequence[str] | None = None) -> int:
    """Returns the exit status."""
    given = parse(words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Notes hold letters such as χ, which not every terminal's encoding has.
        sys.stdout.reconfigure(errors="replace")
    if given.command is None:
        print(_core.describe())
        return 0
    try:
        failures = fit_files(given) if given.command == "fit" else _describe_files(given)
    except EXPLAINED as error:
        print(f"cittert: {error}", file=sys.stderr)
        return _FAILED
    except KeyboardInterrupt:
        print("cittert: interrupted", file=sys.stderr)
        return _INTERRUPTED
    return _FAILED if failures else 0


def _describe_files(given: Namespace) -> int:
    """Returns how many failed."""
    failures = 0
    for number, path in enumerate(given.files):
        with Attempt(path) as attempt:
            text = describe(read_file(path, given))
            print("\n" * bool(number) + f"{path}\n{text}", flush=True)
        failures += bool(attempt.error)
    return failures
