"""The plans that a process has unpickled, kept so that a pool's worker prepares each only once."""

import os
from collections.abc import Callable

from .. import _core
from .options import Options

Prepared = tuple[_core.Plan, Options]

# Least recently used first, each with the bytes it held when new.
# Single dictionary operations need no lock, which a fork could leave held.
_received: dict[tuple[int, bytes], tuple[Prepared, int]] = {}
_MOST_RECEIVED = 16
_MOST_RECEIVED_BYTES = 4 << 30


def prepared_once(identity: bytes, prepare: Callable[[], Prepared]) -> Prepared:
    # A forked child does not take over its parent's entries: it chooses its own device.
    key = os.getpid(), identity
    entry = _received.pop(key, None)
    if entry is None:
        prepared = prepare()
        stats = prepared[0].stats()
        entry = prepared, stats["host_memory"] + stats["device_memory"]
    _received[key] = entry
    held = 0
    for newer, (other, (_, size)) in enumerate(reversed(_received.copy().items())):
        held += size
        if newer and (newer >= _MOST_RECEIVED or held > _MOST_RECEIVED_BYTES):
            _received.pop(other, None)
    return entry[0]
