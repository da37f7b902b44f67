"""The optional columns and the Stokes parameter: giving them, selecting, joining and averaging by them, and noise."""

import pickle

import numpy as np
import pytest

import cittert as ct
from cittert import arcsec

from .support import LABELS, assert_same, fringe, noise

pytestmark = pytest.mark.filterwarnings("error")


def track(times=6, channels=4, gap=0.0):
    """Noise as (times, 3 baselines, channels), at intervals of 10 s and with a gap after the third."""
    rng = np.random.default_rng(0)
    time, baseline, channel = np.meshgrid(np.arange(times), range(3), range(channels), indexing="ij")
    seconds, frequency = 10.0 * time + gap * (time > 2), 1e11 + 1e8 * channel
    uv = 1e-5 * frequency * (1 + baseline) * np.exp(1j * (7.29e-5 * seconds + baseline))
    return ct.Visibilities(
        uv.real,
        uv.imag,
        rng.normal(size=uv.shape) + 1j * rng.normal(size=uv.shape),
        rng.uniform(1, 2, uv.shape),
        frequency,
        w=0.5 * uv.real,
        time=5e9 + seconds,
        antenna1=[[0], [0], [1]],
        antenna2=[[1], [2], [2]],
        spw=3,
        channel=np.arange(channels),
    )


DATA = track()


def test_columns_are_broadcast_fixed_and_none_when_unknown():
    assert list(DATA.antenna2[:9]) == [1] * 4 + [2] * 5
    assert (DATA.field, DATA.phase_centre, DATA.replace(spw=None).spw, DATA.pointings) == (None, None, None, ())
    assert all(getattr(noise(2), name) is None for name in ("w", *LABELS))
    for column in DATA.w, DATA.spw, DATA.time:
        with pytest.raises(ValueError, match="read-only"):
            column[0] = 1
    assert DATA.replace(antenna1=70_000).antenna1[0] * 70_000 == 70_000**2


def test_selections():
    assert len(DATA.select(antenna=2)) == 48
    assert len(DATA.select(antenna=[0, 1], spw=3)) == 72
    late = DATA.select(time=(5e9 + 25, None), antenna=0)
    assert_same(late, DATA.select((DATA.time > 5e9 + 25) & (DATA.antenna1 == 0)), rtol=0)
    assert np.array_equal(late.w, 0.5 * late.u)


def test_fields_by_name(mosaic):
    assert_same(mosaic.select(field="part 1"), mosaic.select(mosaic.field == 1), rtol=0)
    with pytest.raises(ValueError, match="no row has field 'moon'; there are part 0, part 1, part 2"):
        mosaic.select(field="moon")


def test_join_numbers_datasets_and_keeps_the_columns_that_all_have():
    two = DATA.replace(dataset=4 + 3 * DATA.antenna1, field=0)
    joined = two.join(DATA.select([]), DATA.replace(w=None), two)
    assert np.array_equal(joined.dataset, np.concatenate([DATA.antenna1, np.full(72, 2), 3 + DATA.antenna1]))
    assert np.array_equal(joined.time, np.tile(DATA.time, 3))
    assert joined.field is None
    assert np.array_equal(joined.w, np.concatenate([DATA.w, np.zeros(72), DATA.w]))


def test_centres_given_by_hand_are_aligned():
    here, there = DATA.replace(w=None, vis=np.ones(72), phase_centre=(1, 0)), (1 + 2 * arcsec, 0)
    joined = here.join(here.replace(vis=fringe(DATA, -2 * arcsec, 0), phase_centre=there))
    np.testing.assert_allclose(joined.vis, 1, atol=1e-6)
    assert [one.dra for one in joined.pointings] == pytest.approx([0, 2 * arcsec])


def test_averages_are_weighted_means():
    averaged = DATA.average(time=30, channels=2)
    weights = DATA.weights.reshape(2, 3, 3, 2, 2)
    for name in ("u", "v", "w", "vis"):
        mean = np.average(getattr(DATA, name).reshape(weights.shape), (1, 4), weights)
        np.testing.assert_allclose(getattr(averaged, name), mean.ravel(), rtol=1e-12, err_msg=name)
    np.testing.assert_allclose(averaged.weights, weights.sum((1, 4)).ravel())
    of_intervals = np.average(DATA.time.reshape(2, -1), 1, DATA.weights.reshape(2, -1))
    np.testing.assert_allclose(averaged.time, np.repeat(of_intervals, 6), rtol=1e-14)
    assert (list(averaged.channel), len(set(averaged.frequency))) == ([0, 1] * 6, 2)
    assert set(DATA.average(time=30).frequency) == set(DATA.frequency)
    assert set(DATA.average(channels=4).time) == set(DATA.time)


def test_averages_cross_no_gap_dataset_or_field_and_skip_dead_rows():
    assert len(track(gap=500).average(time=100)) == len(DATA.join(DATA).average(time=100)) == 24
    assert len(DATA.replace(field=DATA.time > 5e9).average(time=100)) == 24
    dead = DATA.replace(vis=np.ma.masked_where(DATA.time > 5e9, DATA.vis))
    assert_same(dead.average(time=100), DATA.select(slice(12)))


def test_the_warning_of_smearing_states_the_true_loss():
    radius = 3 * arcsec
    losses = [
        1 - abs(DATA.replace(vis=fringe(DATA, radius * np.sin(angle), radius * np.cos(angle))).average(time=60).vis)
        for angle in np.linspace(0, np.pi, 40)
    ]
    with pytest.warns(UserWarning, match=r"smearing takes up to (\S+)% from a source 3 arcsec") as caught:
        DATA.average(time=60, field_radius=radius)
    assert float(str(caught[0].message).split()[4][:-1]) == pytest.approx(100 * np.max(losses), rel=0.1)
    assert len(DATA.average(time=60, field_radius=radius / 3)) == 12


def test_simulated_noise_agrees_with_the_weights_of_each_window():
    rows = noise(20_000).replace(spw=np.arange(20_000) % 2 * 5, dataset=0)
    simulated = rows.simulate(ct.Point(0.5), seed=1)
    assert_same(rows.simulate(ct.Point(0.5), seed=1), simulated, rtol=0)
    assert np.std((simulated.vis - 0.5) * np.sqrt(rows.weights)) == pytest.approx(np.sqrt(2), rel=0.02)
    wrong = simulated.replace(weights=rows.weights * np.where(rows.spw, 4, 1))
    assert wrong.weight_scale(ct.Point(0.5), by="spw") == pytest.approx({0: 1, 5: 0.25}, rel=0.03)
    assert wrong.weight_scale(by=("dataset", "spw")) == pytest.approx({(0, 0): 1, (0, 5): 0.25}, rel=0.08)


@pytest.mark.parametrize(
    ("header", "w"),
    [("u[m] v[m] w", 3000), ("u[m] v[m] w[km]", 3e6), ("Uwave Vwave Wwave", 3), ("u[m] v[m] w[furlong]", None)],
)
def test_w_from_a_text_table(read, header, w):
    data = read(f"# {header} re im weight\n1 2 3 4 5 6\n", wavelength=1e-3)
    assert data.w is None if w is None else list(data.w) == [pytest.approx(w)]


def test_a_w_that_cannot_be_used_does_not_stop_a_table(read, tmp_path):
    assert read("# u v w re im weight\n1.5 2 3 4 5 6\n1 2 none 4 5 6\n", units="lambda").w is None
    for w, is_read in [(DATA.w, True), (DATA.w[1:], False)]:
        np.savez(tmp_path / "a.npz", u=DATA.u, v=DATA.v, V=DATA.vis, weights=DATA.weights, w=w)
        assert np.array_equal(ct.read(tmp_path / "a.npz").w, DATA.w if is_read else None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DATA.replace(w=[1, 2]), r"w has shape \(2,\), but u has shape \(72,\)"),
        (lambda: DATA.replace(time=np.where(np.arange(72) == 5, np.nan, 0)), r"time\[5\] is masked, NaN or inf"),
        (lambda: DATA.replace(field=1.5), r"field\[0\] is not a whole number"),
        (lambda: DATA.replace(dataset=3 - np.arange(72)), r"dataset\[4\] is not a whole number from 0 up"),
        (lambda: DATA.select(field=0), "no field column to select by"),
        (lambda: DATA.select(spw=[3, 4]), "no row has spw 4; there are 3"),
        (lambda: DATA.select(time=5), r"time must be \(lowest, highest\)"),
        (lambda: DATA.average(), "needs time="),
        (lambda: DATA.average(time=-1), "positive number of seconds"),
        (lambda: DATA.average(time=10, field_radius=3), "multiply it by cittert.arcsec"),
        (lambda: noise(5).average(channels=2), "no time column to average by"),
        (lambda: DATA.replace(channel=DATA.channel % 2).average(channels=2), "a channel has several frequencies"),
        (lambda: DATA.weight_scale(by="colour"), "by is 'colour'"),
        (lambda: DATA.weight_scale(by="spw"), "in spw 3: too few rows"),
        (lambda: DATA.residuals(DATA.vis, calibration=object()), "applies to a model"),
        (lambda: noise(5).plan(w=True), "needs a w column"),
        (lambda: DATA.plan(beam="ALMA"), 'must be "auto"'),
        (lambda: ct.read([]), "list of files to read is empty"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(("options", "name"), [({}, "I"), ({"stokes": "q"}, "Q"), ({"polarisation": "xy"}, "XY")])
def test_the_stokes_parameter_is_read_and_kept(mosaic_path, tmp_path, options, name):
    data = ct.read(mosaic_path, **options)
    data.write(tmp_path / "a.npz")
    changed = data.select(field=0).shift(dra=ct.arcsec).average(time=1).deproject(inc=1, pa=0)
    kept = [data, changed, pickle.loads(pickle.dumps(data)), ct.read(tmp_path / "a.npz")]
    assert {one.stokes for one in [*kept, *ct.read_pieces(mosaic_path, rows=99, **options)]} == {name}


def test_unlike_stokes_parameters_are_not_joined(tmp_path):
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
