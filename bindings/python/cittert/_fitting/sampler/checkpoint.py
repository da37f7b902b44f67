"""A sampling on disk, from which it can go on."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..archive import Arrays, plain, read_archive, write_archive
from ..likelihood import Likelihood
from .walkers import Step

# It is written at most so often, in seconds, and so as to take at most this share of the time.
_INTERVAL, _MOST_SHARE = 10.0, 0.02
# Another plan of the same data may give a log-likelihood that differs by so much.
_SAME_LIKELIHOOD = 0.2


class Progress(NamedTuple):
    steps: list[Step]
    calls: int
    is_chain: bool


class Checkpoint:
    def __init__(self, path: str | os.PathLike[str], likelihood: Likelihood) -> None:
        self._path, self._likelihood = Path(path).expanduser(), likelihood
        space = likelihood.space
        self._space = plain({"free": space.free, "fixed": space.fixed, "low": space.low, "high": space.high})
        self._due = 0.0

    def read(self) -> Progress | None:
        """None if there is no file yet. Raises for that of another fit, which is left as it is."""
        if not self._path.exists():
            return None
        readers = dict.fromkeys(["Fit", "Posterior"], lambda *_: (None, None)) | {"Checkpoint": _restored}
        space, progress = read_archive(self._path, readers)
        if progress is None:
            raise ValueError(f"{self._path} is a saved result, not a checkpoint; give checkpoint= a file of its own")
        if space != self._space:
            raise self._foreign("other parameters or bounds")
        last = progress.steps[-1]
        if not np.allclose(self._likelihood.log_posteriors(last.points), last.values, 1e-9, _SAME_LIKELIHOOD):
            raise self._foreign("other data, priors or another model")
        return progress  # type: ignore[no-any-return]

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def write(self, progress: Progress) -> None:
        start = time.monotonic()
        facts = {"space": self._space, "calls": progress.calls, "is_chain": progress.is_chain}
        columns = map(np.array, zip(*progress.steps, strict=True))
        write_archive(self._path, "Checkpoint", facts, dict(zip(Step._fields, columns, strict=True)))
        self._due = start + max(_INTERVAL, (time.monotonic() - start) / _MOST_SHARE)

    def _foreign(self, difference: str) -> ValueError:
        return ValueError(f"the checkpoint {self._path} is of a fit with {difference}; delete it, or name another file")


def _restored(facts: dict[str, Any], arrays: Arrays) -> tuple[Any, Progress]:
    steps = [Step(*columns) for columns in zip(*(arrays[name] for name in Step._fields), strict=True)]
    return facts["space"], Progress(steps, facts["calls"], facts["is_chain"])
