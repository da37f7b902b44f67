"""The work on one file of many, whose failure must not stop the others."""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path

from .._base.notices import collected
from .._observation.read import read
from .._observation.visibilities import Visibilities
from .arguments import READING, as_options
from .inputs import legible

# What bad input, a missing library or a full disk raises. The message says it all.
EXPLAINED = (ValueError, OSError, ImportError, RuntimeError, MemoryError)


def read_file(path: Path, given: Namespace) -> Visibilities:
    return read(path, **{name: getattr(given, name) for name in READING})


class Attempt:
    """A block whose error, and any warnings that it does not take, go to stderr in the command's terms."""

    def __init__(self, path: Path) -> None:
        self._path, self._catcher = path, collected()
        self.error = ""

    def __enter__(self) -> Attempt:
        self._caught = self._catcher.__enter__()
        return self

    def take_warnings(self) -> list[str]:
        """Those since the last call, each once."""
        messages = list(dict.fromkeys(map(as_options, self._caught)))
        self._caught.clear()
        return messages

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        self._catcher.__exit__(None, None, None)
        for message in self.take_warnings():
            self._say(f"warning: {message}")
        if not isinstance(error, Exception):
            return False
        message = str(error) if isinstance(error, EXPLAINED) and str(error) else repr(error)
        if isinstance(error, OSError) and str(error.filename) == str(self._path):
            message = str(error.strerror)
        self.error = as_options(message.removeprefix(f"{self._path}: "))
        self._say(self.error)
        return True

    def _say(self, message: str) -> None:
        print(legible(f"cittert: {self._path}: {message}"), file=sys.stderr, flush=True)
