"""What every writer keeps of the file that it replaces, and how far a file may unpack."""

import bz2
import io
import os
import tarfile
from pathlib import Path

import numpy as np
import pytest

import cittert as ct
from cittert._base import storage

from .support import noise

SAVED = Path(__file__).parents[1] / "fitting"
WRITERS = {
    "a.npz": lambda path: noise(50).write(path),
    "a.txt.gz": lambda path: noise(50).write(path),
    "a.fits": lambda path: noise(50).replace(frequency=1e11, phase_centre=(1.0, 0.5)).image().write(path),
    "fit.npz": lambda path: ct.load(SAVED / "fit-format-1.npz").save(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_writers_go_through_a_link_and_keep_the_mode(name, tmp_path):
    if name.endswith(".fits"):
        pytest.importorskip("astropy")
    link, target = tmp_path / name, tmp_path / "target"
    link.symlink_to("target")
    WRITERS[name](link)
    start = target.read_bytes()[:2]
    target.write_bytes(b"")
    target.chmod(0o600)
    WRITERS[name](link)
    assert target.read_bytes()[:2] == start == {".npz": b"PK", ".gz": b"\x1f\x8b", ".fits": b"SI"}[link.suffix]
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o600 and len(os.listdir(tmp_path)) == 2


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.txt")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        noise(5).write(pipe)
        assert len(np.loadtxt(reader)) == 5 and pipe.is_fifo()


def tarred(contents, **headers):
    member = tarfile.TarInfo("a.ms/table.dat")
    member.size, member.pax_headers = len(contents), headers
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        archive.addfile(member, io.BytesIO(contents))
    return file.getvalue()


def zipped(save):
    save(file := io.BytesIO(), u=np.zeros(500_000))
    return file.getvalue()


BOMBS = {
    "table.txt.bz2": lambda: bytes(2_000_000),
    "member.tar.bz2": lambda: tarred(bytes(2_000_000)),
    "tail.tar.bz2": lambda: tarred(b"") + bytes(2_000_000),
    "header.tar.bz2": lambda: tarred(b"", comment="a" * 2_000_000),
    "sparse.tar.bz2": lambda: tarred(b"a", **{"GNU.sparse.map": "0,1", "GNU.sparse.size": "2000000"}),
    "twice.npz.bz2": lambda: zipped(np.savez_compressed),
    "arrays.npz": lambda: zipped(np.savez_compressed),
}


@pytest.mark.parametrize("name", BOMBS)
def test_unpacking_has_a_limit(name, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "_ALWAYS_UNPACKED", 1_000_000)
    path, contents = tmp_path / name, BOMBS[name]()
    path.write_bytes(bz2.compress(contents) if name.endswith(".bz2") else contents)
    for read in [ct.read, ct.load] if name.endswith(".npz") else [ct.read]:
        with pytest.raises(ValueError, match=r"unpacks to over 1 MB and over 200 times its size.*(unpack it|savez)"):
            read(path)


def test_measurements_unpack_whatever_their_size(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "_ALWAYS_UNPACKED", 0)
    noise(500).write(tmp_path / "a.txt.xz")
    assert len(ct.read(tmp_path / "a.txt.xz")) == 500
