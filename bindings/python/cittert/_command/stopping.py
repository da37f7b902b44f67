"""Ctrl-C, and a scheduler's SIGTERM, as an orderly stop."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# Shells and schedulers often send a signal twice, and the second must not cut the tidying short.
_GRACE_SECONDS = 10


class Stop:
    """A block in which those signals raise KeyboardInterrupt, and are remembered by whatever catches that."""

    def __init__(self) -> None:
        self.signal: int | None = None
        self._since, self._is_held = 0.0, False
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> Stop:
        if threading.current_thread() is threading.main_thread():
            heeded = [number for number in _SIGNALS if signal.getsignal(number) not in (signal.SIG_IGN, None)]
            self._handlers = {number: signal.signal(number, self._receive) for number in heeded}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def check(self) -> None:
        if self.signal is not None:
            raise KeyboardInterrupt

    @contextmanager
    def held(self) -> Iterator[None]:
        """A block that runs to its end. A signal waits for the next `check`."""
        self._is_held = True
        try:
            yield
        finally:
            self._is_held = False

    def _receive(self, number: int, _: object) -> None:
        if self.signal is None:
            self.signal, self._since = number, time.monotonic()
        elif time.monotonic() < self._since + _GRACE_SECONDS:
            return
        if not self._is_held:
            raise KeyboardInterrupt
