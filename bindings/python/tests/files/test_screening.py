"""Dropouts, copies of rows and files that are named twice are no measurements."""

import shutil

import numpy as np
import pytest

import cittert as ct
from cittert._files import ms_read

from .measurement_sets import column, opened, put
from .mosaics import OFFSETS, write_mosaic
from .support import assert_same, noise


def write_table(path, u, v, vis, weights):
    if path.suffix == ".npz":
        np.savez(path, u=u, v=v, V=vis, weights=weights)
    else:
        rows = np.column_stack([u, v, vis.real, vis.imag, weights])
        np.savetxt(path, rows, header="u[lambda] v[lambda] re im weight")
    return path


def in_pieces(path, **options):
    return ct.Visibilities.join(*ct.read_pieces(path, **options))


@pytest.mark.parametrize("name", ["a.npz", "a.txt"])
def test_in_a_table_they_have_no_weight(tmp_path, name):
    data = noise(50)
    u, v = np.concatenate([[data.u, data.v], [-data.u, -data.v], [data.u[:5], data.v[:5]], [[1e4], [0]]], axis=1)
    vis = np.concatenate([data.vis, data.vis.conj(), data.vis[:5], [0]])
    weights = np.concatenate([data.weights, data.weights, np.ones(6)])
    found = ct.read(write_table(tmp_path / name, u, v, vis, weights))
    assert len(found) == 106
    assert_same(found.select(found.weights > 0), data)

    ours = ct.Visibilities(u, v, vis, weights)
    ours.write(tmp_path / name)
    assert_same(ct.read(tmp_path / name), ours)
    assert ct.read(write_table(tmp_path / name, u, v, 0 * vis, weights)).weights.all()


def test_a_dropout_in_one_hand_leaves_the_other(tmp_path):
    path = write_mosaic(tmp_path / "a.ms", OFFSETS[:1])
    whole = ct.read(path)
    cells = column(path, "DATA")
    cells[:6] = cells[7, 2] = cells[8, :, 0] = 0
    put(path, DATA=cells)
    row = np.arange(len(whole)) // 4
    expected = whole.replace(weights=np.where(row == 8, 4e3, 5e3)).select((row >= 6) & (np.arange(len(whole)) != 30))
    for found in ct.read(path), in_pieces(path, rows=8):
        assert_same(found, expected)


def test_a_set_of_zeros_is_a_template(tmp_path):
    path = write_mosaic(tmp_path / "a.ms", OFFSETS[:1], stokes=(0, 0, 0, 0))
    assert len(ct.read(path)) == len(in_pieces(path, rows=8)) == 96


@pytest.mark.parametrize("stokes", ["I", "U"])
def test_a_set_with_each_baseline_both_ways_round(tmp_path, monkeypatch, stokes):
    monkeypatch.setattr(ms_read, "ROWS_IN_RUN", 10)
    path = write_mosaic(tmp_path / "a.ms", OFFSETS[:1], stokes=(1, 0, 0.2, 0.1))
    expected = ct.read(path, stokes=stokes)
    with opened(path, readonly=False) as table:
        mirrored = {"UVW": -table.getcol("UVW"), "DATA": table.getcol("DATA")[..., [0, 2, 1, 3]].conj()}
        mirrored |= {"ANTENNA1": table.getcol("ANTENNA2"), "ANTENNA2": table.getcol("ANTENNA1")}
        table.copyrows(table)
        for name, values in mirrored.items():
            table.putcol(name, values, len(values))
    for found in ct.read(path, stokes=stokes), in_pieces(path, rows=20, stokes=stokes):
        assert_same(found, expected)


@pytest.mark.parametrize("read", [ct.read, ct.read_pieces])
def test_a_file_counts_once(tmp_path, mosaic_path, read):
    noise(30).write(tmp_path / "a.npz")
    noise(30, 1).write(tmp_path / "b.npz")
    (tmp_path / "link.npz").symlink_to("a.npz")
    with pytest.raises(ValueError, match="a.npz and .*link.npz are the same file"):
        read([tmp_path / "a.npz", tmp_path / "b.npz", tmp_path / "link.npz"])
    noise(30).write(tmp_path / "a.txt")
    shutil.copytree(mosaic_path, tmp_path / "copy.ms")
    for paths in [tmp_path / "a.npz", tmp_path / "b.npz", tmp_path / "a.txt"], [mosaic_path, tmp_path / "copy.ms"]:
        with pytest.raises(ValueError, match="repeats visibilities of"):
            read(paths)


def test_a_file_that_holds_another(tmp_path):
    noise(30).write(tmp_path / "one.npz")
    noise(30, 1).join(noise(30)).write(tmp_path / "both.npz")
    with pytest.raises(ValueError, match="both.npz repeats visibilities of .*one.npz"):
        ct.read([tmp_path / "both.npz", tmp_path / "one.npz"])
