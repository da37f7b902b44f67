"""Getting at a file's contents, and putting new files in place whole."""

from __future__ import annotations

import bz2
import gzip
import lzma
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

COMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".tgz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@contextmanager
def naming_errors(path: Path) -> Iterator[None]:
    """Start the message of every ValueError with the file that it is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error.__cause__


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """`path` itself or, if it is compressed or a tar archive, a temporary plain copy of what it holds."""
    suffix = path.suffix.lower()
    is_archive = suffix == ".tgz" or ".tar" in [part.lower() for part in path.suffixes[-2:]]
    if path.is_dir() or not (is_archive or suffix in COMPRESSORS):
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="cittert-") as folder, COMPRESSORS.get(suffix, open)(path, "rb") as packed:
        plain = Path(folder, "contents")
        try:
            if is_archive:
                _extract(packed, plain)
            else:
                with plain.open("wb") as file:
                    shutil.copyfileobj(packed, file)
        except (EOFError, OSError, zlib.error, lzma.LZMAError, tarfile.TarError) as error:
            if getattr(error, "errno", None):  # a full disk, say, which is no fault of the file
                raise
            raise ValueError(f"the file is truncated or damaged ({error})") from error
        yield _only_table(plain) if is_archive else plain


def _extract(packed: Any, folder: Path) -> None:
    with tarfile.open(fileobj=packed, mode="r:") as archive:
        archive.extractall(folder, filter="data")
        packed.seek(archive.offset)
    # tarfile takes a cut between two members for the end, and stops short of the compressor's checksum.
    if len(packed.read()) < 2 * tarfile.BLOCKSIZE:
        raise EOFError("the archive has no end marker")


def _only_table(folder: Path) -> Path:
    tables = {marker.parent for marker in folder.rglob("table.dat")}
    outermost = [table for table in tables if tables.isdisjoint(table.parents)]
    if len(outermost) != 1:
        raise ValueError(f"the archive holds {len(outermost)} Measurement Sets, not one; unpack it and name a file")
    return outermost[0]


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A place to write a file or folder, which becomes `path` only if the block succeeds."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {path.parent}")
    with tempfile.TemporaryDirectory(prefix=".cittert-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        yield draft
        draft.replace(path)
