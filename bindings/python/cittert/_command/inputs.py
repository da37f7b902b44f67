"""The files on the command line: which are the same, and what their folders may be called."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

SUMMARY = "summary.csv"
_ENDINGS = re.compile(r"(?<=.)\.[A-Za-z]\w*(\.tar)?(\.(gz|bz2|xz))?$")
# These would be the output folder, its parent, or what the command keeps there.
_RESERVED = re.compile(rf"\.*|\.cittert-.*|{re.escape(SUMMARY)}", re.IGNORECASE)


class Input(NamedTuple):
    path: Path
    """As it was given."""
    name: str
    """Of its folder, unless that is taken."""
    source: dict[str, Any]
    """What fit.json keeps, to know it again."""
    is_run_above_output: bool

    @classmethod
    def of(cls, path: Path, name: str, output: Path) -> Input:
        real, output = os.path.realpath(path), output.resolve()
        source = {"path": real, "from_output": os.path.relpath(real, output), **_state(Path(real))}
        return cls(path, name, source, output.is_relative_to(Path.cwd()))

    def is_that_of(self, facts: dict[str, Any]) -> bool:
        """Whether a fit.json is this file's, also after the data and the results have moved together."""
        if "source" not in facts:
            return self.is_called(facts["file"])
        return any(facts["source"].get(key) == self.source[key] for key in ("path", "from_output"))

    def is_called(self, name: str) -> bool:
        """For results that hold only the name as it was typed, in a working directory that they do not state."""
        is_placed = os.path.isabs(name) or self.is_run_above_output
        return is_placed and os.path.realpath(name) == self.source["path"]

    def is_unchanged_since(self, facts: dict[str, Any]) -> bool:
        return all(facts.get("source", {}).get(key) == self.source[key] for key in ("bytes", "modified"))

    def free_names(self) -> list[str]:
        """For a new folder, the best first."""
        parts = Path(os.path.abspath(self.path)).parts[1:]
        digest = hashlib.sha256(os.fsencode(self.source["path"])).hexdigest()[:8]
        return [self.name, _safe(_stem("_".join(parts[-2:]))), _safe(f"{_stem('_'.join(parts[-1:]))}_{digest}")]

    def earlier_names(self) -> list[str]:
        """All that a run beside other files may have given it. A folder that the user has renamed is not among them."""
        parts = Path(os.path.abspath(self.path)).parts[1:]
        tails = ["_".join(parts[start:]) for start in reversed(range(len(parts)))]
        return [*dict.fromkeys([*self.free_names(), *(_safe(name) for tail in tails for name in (_stem(tail), tail))])]


def each_once(paths: Sequence[Path]) -> list[Path]:
    """Without those that name an earlier one again, by any path or link."""
    first: dict[object, Path] = {}
    for path in paths:
        try:
            status = path.stat()
            first.setdefault((status.st_dev, status.st_ino), path)
        except OSError:  # reading it will say why
            first.setdefault(os.path.abspath(path), path)
    return list(first.values())


def folder_names(paths: Sequence[Path]) -> list[str]:
    """Each file's name without its ending; or where those clash, as much of the path as tells them apart."""
    whole = [Path(os.path.abspath(path)) for path in paths]
    shared = os.path.commonpath([path.parent for path in whole])
    distinct = ["_".join(path.relative_to(shared).parts) for path in whole]
    for names in [_stem(path.name) for path in whole], [_stem(name) for name in distinct], distinct:
        if len({name.casefold() for name in names}) == len(names):
            break
    return [_safe(name) for name in names]


def legible(text: str) -> str:
    r"""With the bytes of a file's name that are not UTF-8 written as \xe9 and so on."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _stem(name: str) -> str:
    return _ENDINGS.sub("", name)


def _safe(name: str) -> str:
    return f"_{name}" if _RESERVED.fullmatch(name) else name


def _state(path: Path) -> dict[str, Any]:
    """The size and the time of the last change. Merely reading a Measurement Set changes its locks."""
    try:
        is_table = (path / "table.dat").exists()
        files = [one for one in path.rglob("*") if one.is_file() and one.name != "table.lock"] if is_table else [path]
        found = [one.stat() for one in files]
    except OSError:  # reading it will say why
        found = []
    return {"bytes": sum(one.st_size for one in found), "modified": max((one.st_mtime for one in found), default=0.0)}
