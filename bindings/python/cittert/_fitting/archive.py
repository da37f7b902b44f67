"""Results on disk: an npz file with a kind, facts as JSON, and named arrays. Nothing in it is a pickle."""

from __future__ import annotations

import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._base.storage import naming_errors, require_modest_zip, staged

_FORMAT = 2
_HEADER = "cittert_result"

Arrays = Mapping[str, Any]
Reader = Callable[[dict[str, Any], Arrays], Any]


def write_archive(path: str | os.PathLike[str], kind: str, facts: Mapping[str, Any], arrays: Arrays) -> None:
    """Any old file at `path` stays until the new one is whole."""
    header = json.dumps({"format": _FORMAT, "kind": kind, "facts": facts}, allow_nan=False)
    with staged(Path(path).expanduser()) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **{_HEADER: np.array(header), **arrays})


def read_archive(path: str | os.PathLike[str], readers: Mapping[str, Reader]) -> Any:
    """What the reader for the file's kind makes of its facts and arrays."""
    path = Path(path).expanduser()
    with path.open("rb") as file, naming_errors(path):
        require_modest_zip(path)
        is_zip = file.read(2) == b"PK"
        file.seek(0)
        try:
            arrays = dict(np.load(file, allow_pickle=False)) if is_zip else {}
            header = json.loads(arrays.pop(_HEADER).item()) if _HEADER in arrays else None
            if header is not None and header["format"] <= _FORMAT and header["kind"] in readers:
                return readers[header["kind"]](header["facts"], arrays)
        except _DAMAGE as error:
            raise ValueError(f"the file is truncated or damaged ({error!r})") from error
        if header is None:
            raise ValueError("this is not a saved result of cittert; for visibilities, use cittert.read")
        if header["kind"] == "Checkpoint" and header["format"] <= _FORMAT:
            raise ValueError("this is the checkpoint of a sampling; go on from it with fit.sample(checkpoint=...)")
        raise ValueError("the file is from a later release of cittert; upgrade to read it")


_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, LookupError, TypeError, ValueError)


def plain(value: Any) -> Any:
    """Dictionaries, lists and numbers that strict JSON can hold: None stands for inf and NaN."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {name: plain(one) for name, one in value.items()}
    if isinstance(value, list | tuple):
        return [plain(one) for one in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def restored(facts: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """These facts, with tuples where JSON made lists of them. One that an earlier format lacks keeps its default."""
    held = {name: facts[name] for name in names if name in facts}
    return {name: tuple(value) if isinstance(value, list) else value for name, value in held.items()}
