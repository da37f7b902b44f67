"""One line on a terminal that says what the work on a file has come to."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

# Work that ends within so many seconds shows nothing.
_DELAY = 1.0
_line: ContextVar[Any] = ContextVar("line", default=None)


@contextmanager
def shown(heading: str) -> Iterator[None]:
    """A block whose `report`s appear after this heading. The line is wiped at its end."""
    if not sys.stderr.isatty():
        yield
        return
    from tqdm import tqdm

    layout = "{desc} [{elapsed}{postfix}]"
    with tqdm(desc=heading, bar_format=layout, leave=False, delay=_DELAY, miniters=0, mininterval=0) as line:
        token = _line.set(line)
        try:
            yield
        finally:
            _line.reset(token)


def report(step: str) -> None:
    if (line := _line.get()) is not None:
        line.set_postfix_str(step, refresh=False)
        line.update()
