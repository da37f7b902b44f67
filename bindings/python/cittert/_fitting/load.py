"""`load`: any saved result."""

from __future__ import annotations

import os
from typing import Any

from .archive import Reader, read_archive
from .posterior import Posterior
from .result import Fit

_READERS: dict[str, Reader] = {"Fit": Fit._from_archive, "Posterior": Posterior._from_archive}


def load(path: str | os.PathLike[str]) -> Any:
    """The `Fit` or the `Posterior` that was saved at `path`. No code in the file can run."""
    return read_archive(path, _READERS)
