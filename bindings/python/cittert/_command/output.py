"""The output folder, which earlier runs, other commands and the user's own files may share."""

from __future__ import annotations

import errno
import fcntl
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .._base.storage import flush, staged
from .._core import VERSION
from .folder import RECORD, Writers, finish_moving_in, read_record, replace_results, users_files
from .inputs import SUMMARY, Input
from .summary import read_rows, with_failure, with_fit, write_rows

_LOCK, _CHAIN = ".cittert-lock", ".cittert-chain-"
_NOT_OF_THE_CHAIN = ("effective", "figures", "robust", "device")
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


class Output:
    """Making one checks that it can be used."""

    def __init__(self, path: Path) -> None:
        self.path, self.summary = path, path / SUMMARY
        try:
            path.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=path, buffering=0) as probe:
                probe.write(b"\n")
        except OSError as error:
            cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
            raise OSError(f"cannot write to {path}: {cause}; give another --output") from error
        read_rows(self.summary)
        with self._locked():
            with suppress(OSError):  # whoever may write in the folder may take its lock
                (path / _LOCK).chmod(path.stat().st_mode & 0o666)
            for draft in path.glob(f".cittert-*/{SUMMARY}"):  # of a run that was killed
                shutil.rmtree(draft.parent, ignore_errors=True)

    def check(self, given: Input, names: Collection[str]) -> None:
        """Raises now what would keep results of these names from being saved."""
        with self._locked():
            self._folder(given, names)

    def keep_if_done(self, given: Input, options: dict[str, Any]) -> Path | None:
        """The folder of a finished fit of the file as it now is, with these options, if there is one."""
        with self._locked():
            folder = self._earlier(given)
            if folder is None or (facts := read_record(folder / RECORD)) is None:
                return None
            is_whole = facts.get("finished") and all((folder / name).exists() for name in facts["files"])
            if not (is_whole and facts["options"] == options and given.is_unchanged_since(facts)):
                return None
            # The run that saved it may have been killed before it came to the summary.
            with staged(self.summary) as draft:
                write_rows(draft, with_fit(read_rows(self.summary), given, folder.name, facts))
            return folder

    def save(self, given: Input, facts: dict[str, Any], writers: Writers) -> Path:
        """Nothing changes until both the results and the summary are on the disk."""
        with self._locked(), staged(self.summary) as draft:
            folder = self._folder(given, writers)
            write_rows(draft, with_fit(read_rows(self.summary), given, folder.name, facts))
            flush(draft)
            replace_results(folder, writers)
        return folder

    def save_failure(self, given: Input, error: str) -> None:
        with self._locked(), staged(self.summary) as draft:
            folder = self._earlier(given)
            write_rows(draft, with_failure(read_rows(self.summary), given, folder.name if folder else None, error))

    def checkpoint(self, given: Input, options: dict[str, Any]) -> Path:
        """Where a sampling of the file as it now is, with these options, keeps its chain. Its other chains go."""
        deciding = {name: value for name, value in options.items() if name not in _NOT_OF_THE_CHAIN}
        path = self.path / f"{_CHAIN}{_digest(given.source['path'])}-{_digest([VERSION, given.source, deciding])}.npz"
        self.forget_checkpoints(given, but=path)
        return path

    def forget_checkpoints(self, given: Input, but: Path | None = None) -> None:
        for path in set(self.path.glob(f"{_CHAIN}{_digest(given.source['path'])}-*.npz")) - {but}:
            path.unlink(missing_ok=True)

    def _earlier(self, given: Input) -> Path | None:
        for folder in (self.path / name for name in given.earlier_names()):
            finish_moving_in(folder)
            if (facts := read_record(folder / RECORD)) and given.is_that_of(facts):
                return folder
        return None

    def _folder(self, given: Input, names: Collection[str]) -> Path:
        if folder := self._earlier(given):
            if clashes := sorted(users_files(folder).intersection(names)):
                raise FileExistsError(f"{folder / clashes[0]} is not cittert's; move it, or give another --output")
            if not os.access(folder, os.W_OK):
                raise PermissionError(f"cannot write to {folder}; give another --output")
            return folder
        for folder in (self.path / name for name in given.free_names()):
            if not os.path.lexists(folder) or _has_room(folder, names):
                return folder
        raise FileExistsError(f"{self.path / given.name} holds other files; move it, or give another --output")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        # A lock on the folder itself would not reach the other machines of a cluster.
        with (self.path / _LOCK).open("ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX)
            except OSError as error:
                if error.errno not in _NO_LOCKS:
                    raise
            yield


def _digest(facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:12]


def _has_room(folder: Path, names: Collection[str]) -> bool:
    """A Measurement Set has none, nor has the folder of another file's results."""
    is_open = folder.is_dir() and os.access(folder, os.R_OK | os.W_OK)
    return is_open and {*names, RECORD, "table.dat"}.isdisjoint(os.listdir(folder))
