"""Data know their Stokes parameter, so that unlike ones are not taken for one sky."""

import pickle

import pytest

import cittert as ct

from .support import noise


@pytest.mark.parametrize(("options", "name"), [({}, "I"), ({"stokes": "q"}, "Q"), ({"polarisation": "xy"}, "XY")])
def test_it_is_read_and_kept(mosaic_path, tmp_path, options, name):
    data = ct.read(mosaic_path, **options)
    data.write(tmp_path / "a.npz")
    changed = data.select(field=0).shift(dra=ct.arcsec).average(time=1).deproject(inc=1, pa=0)
    kept = [data, changed, pickle.loads(pickle.dumps(data)), ct.read(tmp_path / "a.npz")]
    assert {one.stokes for one in [*kept, *ct.read_pieces(mosaic_path, rows=99, **options)]} == {name}


def test_unlike_ones_are_not_joined(tmp_path):
    total, linear = noise(20).replace(stokes="I"), noise(20, 1).replace(stokes="Q")
    total.write(tmp_path / "i.npz")
    linear.write(tmp_path / "q.npz")
    for join in (
        lambda: total.join(linear),
        lambda: ct.read([tmp_path / "i.npz", tmp_path / "q.npz"]),
        lambda: ct.Plan.from_pieces([total, linear], field_radius=ct.arcsec),
    ):
        with pytest.raises(ValueError, match=r"different Stokes parameters \(I, Q\)"):
            join()
    assert total.join(linear.replace(stokes="XX")).stokes == "I"
    assert linear.join(total.replace(stokes=None)).stokes == "Q"
    with pytest.raises(ValueError, match="stokes is 'P'"):
        total.replace(stokes="P")
