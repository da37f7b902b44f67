"""One file's folder: which of its files are results, and how new results take their place.

New results are written to a draft, which then changes places with the folder in one step. A folder that also holds the
user's files stays where it is, as do all on a file system that has no such step. There the finished draft is moved in
file by file, and the next run completes that if the process is killed meanwhile. fit.json leaves first and comes last,
so it never stands beside the files of another fit.
"""

from __future__ import annotations

import ctypes
import json
import os
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from .._base.storage import copy_access, flush
from .outcome import FORMAT

Writers = Mapping[str, Callable[[Path], object]]

RECORD = "fit.json"
_DRAFT, _READY, _OLD_RECORD = ".cittert-draft", ".cittert-ready", "old.json"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def result_names(
    figures: bool = True, profile: bool = True, posterior: bool = True, line: bool = False, gains: bool = True
) -> set[str]:
    own = ["channel_maps", "spectrum"] if line else ["visibility_profile", "dirty_images"]
    drawn = ["uv_coverage", *own, *["gains"] * gains, *["profile"] * profile, *["corner"] * posterior]
    tables = ["fit.txt", RECORD, *["profile.csv", "profile_covariance.npy"] * profile, *["posterior.npz"] * posterior]
    return {*tables, *(f"{name}.{kind}" for name in drawn * figures for kind in ("png", "pdf"))}


def read_record(path: Path) -> dict[str, Any] | None:
    """The facts of a fit.json, with the `files` of its fit; None unless it is one that this release can replace."""
    try:
        facts: dict[str, Any] = json.loads(path.read_bytes())
        if facts["format"] != FORMAT or not {"cittert", "file", "parameters"} <= facts.keys():
            return None
        implied = result_names(
            bool(facts["options"]["figures"]), "profile" in facts, "posterior" in facts, gains="gains" in facts
        )
        return facts | {"files": (result_names() | result_names(line=True)).intersection(facts.get("files", implied))}
    except (OSError, ValueError, LookupError, TypeError):
        return None


def users_files(folder: Path) -> set[str]:
    record = read_record(folder / RECORD)
    return set(os.listdir(folder)) - {_DRAFT, _READY} - (record["files"] if record else set())


def replace_results(folder: Path, writers: Writers) -> None:
    """The caller holds the output folder's lock, and has seen that none of these names is a file of the user's."""
    is_new = not folder.exists()
    draft = (folder.parent if is_new or _can_move(folder) else folder) / _DRAFT
    shutil.rmtree(draft, ignore_errors=True)
    try:
        draft.mkdir()
        copy_access(folder, draft)
        for name, write in writers.items():
            write(draft / name)
            flush(draft / name)
            copy_access(folder / name, draft / name)
        if is_new:
            draft.rename(folder)
        elif not (draft.parent != folder and _can_move(folder) and _exchange(draft, folder)):
            draft.rename(folder / _READY)
            finish_moving_in(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def finish_moving_in(folder: Path) -> None:
    """It can be cut short at any point, and called again."""
    ready = folder / _READY
    if not os.path.isdir(ready):
        return
    if (ready / RECORD).exists() and (folder / RECORD).exists():
        (folder / RECORD).rename(ready / _OLD_RECORD)
    if old := read_record(ready / _OLD_RECORD):
        for name in old["files"]:
            (folder / name).unlink(missing_ok=True)
    (ready / _OLD_RECORD).unlink(missing_ok=True)
    for name in sorted(os.listdir(ready), key=RECORD.__eq__):
        (ready / name).rename(folder / name)
    ready.rmdir()


def _can_move(folder: Path) -> bool:
    return not (folder.is_symlink() or os.path.ismount(folder) or folder.samefile(".") or users_files(folder))


def _exchange(one: Path, other: Path) -> bool:
    """Returns whether the system could. Python has no call of its own for this."""
    call = getattr(ctypes.CDLL(None), "renameat2", None)
    return call is not None and not call(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE)
