"""Getting at a file's contents, and putting new files in place whole."""

from __future__ import annotations

import bz2
import gzip
import lzma
import os
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

COMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".tgz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# A file may unpack to this many bytes, or to this many times its own size if that is more.
_ALWAYS_UNPACKED, _MOST_EXPANSION = 256_000_000, 200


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
        require_modest_zip(path)
        yield path
        return
    size = path.stat().st_size
    with tempfile.TemporaryDirectory(prefix="cittert-") as folder, COMPRESSORS.get(suffix, open)(path, "rb") as packed:
        plain = Path(folder, "contents")
        try:
            if is_archive:
                _extract(_Limited(packed, size), plain, size)
            else:
                with plain.open("wb") as file:
                    shutil.copyfileobj(_Limited(packed, size), file)
                require_modest_zip(plain, size)
        except (EOFError, OSError, zlib.error, lzma.LZMAError, tarfile.TarError) as error:
            if getattr(error, "errno", None):  # a full disk, say, which is no fault of the file
                raise
            raise ValueError(f"the file is truncated or damaged ({error})") from error
        yield _only_table(plain) if is_archive else plain


def require_modest_zip(path: Path, packed_size: int | None = None) -> None:
    """An npz file is a zip archive, whose members are read whole. Its reader names any damage."""
    if path.is_file():
        with suppress(zipfile.BadZipFile, NotImplementedError, UnicodeError), zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            _require_modest(size, packed_size or path.stat().st_size, "save its arrays uncompressed, with numpy.savez")


def _require_modest(size: int, packed_size: int, remedy: str = "unpack it yourself, and name what it holds") -> None:
    if size > max(_ALWAYS_UNPACKED, _MOST_EXPANSION * packed_size):
        raise ValueError(
            f"the file unpacks to over {_ALWAYS_UNPACKED / 1e6:g} MB and over {_MOST_EXPANSION} times its size; "
            f"if that is as it should be, {remedy}"
        )


class _Limited:
    """The contents of a packed file of this size, which refuse to be read beyond the limit."""

    def __init__(self, file: Any, packed_size: int) -> None:
        self._file, self._packed_size, self.tell = file, packed_size, file.tell

    def read(self, size: int = tarfile.RECORDSIZE, /) -> Any:
        _require_modest(self.tell() + size, self._packed_size)
        return self._file.read(size)

    def seek(self, position: int) -> Any:
        _require_modest(position, self._packed_size)
        return self._file.seek(position)


def _extract(packed: Any, folder: Path, packed_size: int) -> None:
    total = 0

    def counted(member: tarfile.TarInfo, destination: str) -> tarfile.TarInfo:
        # A sparse member is larger than what the archive holds of it.
        nonlocal total
        total += member.size
        _require_modest(total, packed_size)
        return tarfile.data_filter(member, destination)

    with tarfile.open(fileobj=packed, mode="r:") as archive:
        archive.extractall(folder, filter=counted)
        packed.seek(archive.offset)
    # tarfile takes a cut between two members for the end, and stops short of the compressor's checksum.
    if sum(map(len, iter(lambda: packed.read(tarfile.RECORDSIZE), b""))) < 2 * tarfile.BLOCKSIZE:
        raise EOFError("the archive has no end marker")


def _only_table(folder: Path) -> Path:
    tables = {marker.parent for marker in folder.rglob("table.dat")}
    outermost = [table for table in tables if tables.isdisjoint(table.parents)]
    if len(outermost) != 1:
        raise ValueError(f"the archive holds {len(outermost)} Measurement Sets, not one; unpack it and name a file")
    return outermost[0]


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A place to write a file or folder, which becomes `path` only if the block succeeds.

    As with `open`, a symbolic link is written through, and a file keeps its mode.
    """
    if path.exists() and not (path.is_file() or path.is_dir()):  # a pipe, or a device such as /dev/stdout
        with tempfile.TemporaryDirectory(prefix="cittert-") as folder:
            yield (draft := Path(folder, path.name))
            with draft.open("rb") as contents, path.open("wb") as stream:
                shutil.copyfileobj(contents, stream)
        return
    target = Path(os.path.realpath(path)) if path.is_symlink() else path
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    with tempfile.TemporaryDirectory(prefix=".cittert-", dir=target.parent) as folder:
        # The ending that the caller gave chooses the format.
        yield (draft := Path(folder, path.name))
        if draft.is_file():
            flush(draft)
        copy_access(target, draft)
        draft.replace(target)


def flush(path: Path) -> None:
    """Some file systems say only now that they are full."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


def copy_access(old: Path, new: Path) -> None:
    """Gives `new` the group and the mode of `old`, if that exists and as far as the file system lets it."""
    if old.exists():
        with suppress(OSError):
            os.chown(new, -1, old.stat().st_gid)
        with suppress(OSError):
            shutil.copymode(old, new)
