"""Doppler shifts: against astropy's own, and in everything that takes a model."""

import pickle

import numpy as np
import pytest
from isolation import run_python
from lines import ALMA, CENTRE, DAY, REST, hertz, topo_to_lsrk
from references import LIGHT, channel_response

import cittert as ct
from cittert import arcsec

pytest.importorskip("astropy")

WIDTH = 300.0  # m/s
FIRST, SECOND = np.triu_indices(6, 1)


def spectrum(velocity, peak=0.5, centre=50.0, width=200.0):
    return peak * np.exp(-0.5 * ((velocity - centre) / width) ** 2)


def line(planes=np.linspace(-6e3, 6e3, 201), frame="LSRK", **shape):  # noqa: B008
    pixels = spectrum(planes, **shape)[:, None, None]
    return ct.Cube(pixels, 0.05 * arcsec, hertz(planes), frame=frame, dra=0.3 * arcsec)


def execution(day=57960.0, offset=0.0, times=12, **changes):
    """A line with no noise, in Hanning-smoothed TOPO channels, over six hours in which it drifts by two of them."""
    time = (day + np.linspace(0, 0.25, times)) * DAY
    factor = topo_to_lsrk(time)[:, None, None]
    frequency = hertz(WIDTH * (np.arange(21) - 10 + offset)) / factor.mean()
    fine = np.arange(-2e3, 2e3, 10.0)
    seen = LIGHT * (1 - frequency * factor / REST)
    spectra = channel_response((seen[..., None] - fine) / WIDTH) @ spectrum(fine) * 10 / WIDTH
    u, v = np.random.default_rng(0).normal(0, 1e5, (2, times, len(FIRST), 1)) * frequency / REST
    given = {"time": time[:, None, None], "antenna1": FIRST[:, None], "antenna2": SECOND[:, None]}
    given |= {"channel": np.arange(21), "phase_centre": CENTRE, "frame": "TOPO", "site": ALMA}
    vis = spectra * np.exp(2j * np.pi * u * 0.3 * arcsec)
    return ct.Visibilities(u, v, vis, 100.0, frequency, spectral_response=ct.Hanning(), **given | changes)


@pytest.fixture(scope="module")
def data():
    return execution().join(execution(58050.0, 0.37))


def assert_is_the_line(found, data):
    """A shift of 1% of a channel would change it by this much."""
    np.testing.assert_allclose(found, data.vis, atol=2.5e-3)


@pytest.mark.parametrize("seed", range(3))
def test_velocities_are_astropys(seed):
    rng = np.random.default_rng(seed)
    centre, time = (rng.uniform(0, 6), rng.uniform(-1.5, 1.5)), rng.uniform(45000, 59000, 20) * DAY
    data = ct.Visibilities(time, time, time, 1, REST, time=time, phase_centre=centre, frame="TOPO", site="alma")
    np.testing.assert_allclose(data.velocity(REST), LIGHT * (1 - topo_to_lsrk(time, centre=centre)), atol=0.2)
    np.testing.assert_allclose(data.replace(frame="LSRK").velocity(REST, "TOPO"), -data.velocity(REST), atol=10)
    for same in data.velocity(REST, "TOPO"), data.velocity(REST, None), data.replace(frame=None).velocity(REST):
        assert not same.any()


def test_a_continuum_needs_no_astropy_and_a_future_date_no_tables():
    script = f"""
import sys, cittert as ct
data = ct.Visibilities([1e5], [0], [1], 1, 1e11, time=70000 * 86400, phase_centre=(1, 0), frame="TOPO", site={ALMA})
data.plan().chi2(ct.Point(1.0))
assert not {{"astropy", "erfa"}} & set(sys.modules)
assert 1e3 < abs(data.velocity(1e11)[0]) < 5e4 and "astropy.utils.iers" not in sys.modules
"""
    run_python("-W", "error", "-c", script)


@pytest.mark.parametrize("options", [{}, {"frame": "LSRK"}, {"field_radius": arcsec}], ids=str)
def test_a_plan_and_its_pickle_shift_for_each_time(data, options):
    plan = data.plan(**options)
    for one in plan, pickle.loads(pickle.dumps(plan)):
        assert_is_the_line(one.sample(line()), data)
        assert one.chi2(line()) == pytest.approx(one.gradient(line())[0], abs=1e-4)
        assert one.chi2(line()) < 1e-4 * one.chi2(line(peak=0))
        matrix, vector = one.normal_equations(line() * [1.0])
        assert vector / matrix[0] == pytest.approx(1, abs=1e-3)
        assert abs(one.dirty_image(16, 0.1 * arcsec, line())).max() < 1e-4
    assert plan.stats().calls >= 6


def test_so_do_the_datas_own_methods(data):
    assert_is_the_line(data.vis + data.residuals(line()).vis, data)
    assert_is_the_line(data.replace(weights=1e12).simulate(line(), seed=0).vis, data)
    assert abs(data.image(line()).pixels).max() < 1e-4


def test_jax_does(data):
    jax = pytest.importorskip("jax")
    from cittert.jax import chi2

    plan, cube = data.plan(), line(peak=0.4)
    value, slope = jax.jit(jax.value_and_grad(lambda scale: chi2(plan, cube * scale)))(1.0)
    assert (value, slope) == pytest.approx((plan.chi2(cube), -8 * plan.chi2(cube)), rel=0.01)


@pytest.mark.filterwarnings("ignore::cittert.FitWarning")
@pytest.mark.parametrize("as_plan", [False, True])
def test_a_fit_of_two_executions_whose_channels_interleave(data, as_plan):
    start = {"peak": 0.3, "centre": 150.0, "width": 300.0}
    fit = ct.fit(line, data.plan() if as_plan else data, start, starts=1, trust_weights=True)
    assert fit.values == pytest.approx({"peak": 0.5, "centre": 50, "width": 200}, abs=0.5, rel=2e-3)


def test_pieces_are_in_lsrk_unless_told(data):
    pieces = [data.select(rows) for rows in np.split(np.arange(len(data)), 8)]
    plan = ct.Plan.from_pieces(pieces, field_radius=arcsec, keep_channels=True)
    assert plan.chi2(line(centre=200)) == pytest.approx(data.plan().chi2(line(centre=200)), rel=0.01)
    with pytest.raises(ValueError, match="make it again with frame='BARY'"):
        plan.chi2(line(frame="BARY"))
    with pytest.raises(ValueError, match="a line has no frame.*pass frame=None"):
        plan.chi2(line(frame=None))


def test_the_shifts_are_few_and_within_a_hundredth_of_a_channel():
    data = execution(times=400).select(antenna=0).select(antenna=1)
    planes = np.linspace(-6e3, 6e3, 401)
    ramp = ct.Cube(planes[:, None, None], 1e-9, hertz(planes), frame="LSRK")
    seen = data.plan().sample(ramp).real
    assert abs(seen - data.velocity(REST)).max() < 0.01 * WIDTH
    assert len(np.unique(seen[data.channel == 10].round(3))) < 200


def test_baselines_keep_the_observed_wavelength(data):
    plan = data.plan(smearing=None)
    moved = plan.sample(line()) * np.exp(2j * np.pi * data.v * 1000 * arcsec)
    np.testing.assert_allclose(plan.sample(line().shift(0, 1000 * arcsec)), moved, atol=1e-5)


def test_a_cube_is_continued_past_its_ends_only_where_its_line_has_faded(data):
    planes = np.linspace(-2e3, 2e3, 81)
    assert_is_the_line(data.plan().sample(line(planes)), data)
    for cube in line(planes, width=1e3), line(planes + 2e4):
        with pytest.raises(ValueError, match="no planes about their channel"):
            data.plan().chi2(cube)


def test_selecting_keeps_the_same_channels_through_an_execution(data):
    assert set(data.select(channel=(8, 11)).channel) == {8, 9, 10, 11}
    chosen = data.select(velocity=(-500, 700), rest_frequency=REST)
    is_within = abs(data.velocity(REST) - 100) <= 600
    for dataset in 0, 1:
        counts = np.bincount(chosen.select(dataset=dataset).channel)
        assert set(counts) == {0, 12 * len(FIRST)}
        assert set(np.flatnonzero(counts)) == set(data.channel[is_within & (data.dataset == dataset)])
    with pytest.raises(ValueError, match="needs the line's rest_frequency"):
        data.select(velocity=(0, 1))
    with pytest.raises(ValueError, match="must be in Hz"):
        data.velocity(230.538)
    with pytest.warns(UserWarning, match="no row has a velocity in that range; they run from -3.* m/s"):
        data.select(velocity=(1e4, 2e4), rest_frequency=REST)


@pytest.mark.filterwarnings("ignore:the parts")
def test_the_site_and_the_direction_survive(tmp_path):
    parts = execution(), execution(site="NOEMA").shift(dra=arcsec), execution(phase_centre=(1.0, 0.2))
    data, expected = ct.Visibilities.join(*parts, align=False), np.concatenate([one.velocity(REST) for one in parts])
    data.write(tmp_path / "a.npz")
    for other in data, ct.read(tmp_path / "a.npz"), pickle.loads(pickle.dumps(data)), data.average(time=1):
        np.testing.assert_allclose(other.velocity(REST), expected, atol=1e-3)
    np.testing.assert_allclose(data.select(dataset=1).velocity(REST), parts[1].velocity(REST), atol=0.05)
    assert abs(parts[0].velocity(REST) - parts[1].velocity(REST)).max() > 100


@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        ({"site": None}, r"replace\(site="),
        ({"phase_centre": None}, r"replace\(phase_centre="),
        ({"time": None}, r"replace\(time="),
        ({"time": 1.7e9}, "in seconds from MJD 0"),
        ({"frame": "REST"}, "give the model the data's frame"),
        ({"channel": None}, r"replace\(channel_width="),
    ],
)
def test_what_a_shift_lacks_is_named(change, remedy):
    plan = execution().replace(spectral_response=None, **change).plan()
    assert plan.chi2(ct.Point(1.0)) > 0
    with pytest.raises(ValueError, match=remedy):
        plan.chi2(line())


def test_frames_that_disagree_are_refused(data):
    with pytest.raises(ValueError, match="lines in the frames BARY and LSRK"):
        data.plan().chi2(line() + line(frame="BARY"))
    with pytest.raises(ValueError, match="the plan was made with frame='LSRK'"):
        data.plan(frame="lsrk").chi2(line(frame="BARY"))
    with pytest.raises(ValueError, match="site is .* but must be an EarthLocation"):
        data.replace(site=(-67.75, -23.02, 5000))


def test_rows_of_weight_zero_need_no_time():
    data = execution()
    is_live = np.arange(len(data)) >= 21
    flagged = data.replace(weights=data.weights * is_live, time=data.time * is_live)
    assert flagged.plan().chi2(line()) < 1e-4 * flagged.plan().chi2(line(peak=0))


@pytest.mark.parametrize("listed", [True, False])
def test_a_measurement_set_gives_its_antennas_place_or_else_its_telescopes(listed, tmp_path):
    from .measurement_sets import column, put
    from .mosaics import write_mosaic

    path, site = write_mosaic(tmp_path / "a.ms", [(0, 0)]), (4524e3, 468e3, 4460e3) if listed else ALMA
    put(path / "ANTENNA", POSITION=[np.multiply(site, listed)] * 4)
    put(path / "SPECTRAL_WINDOW", MEAS_FREQ_REF=[5], CHAN_WIDTH=[np.full(4, 1e6)])
    put(path, TIME=column(path, "TIME") % DAY + 57960 * DAY)
    data = ct.read(path)
    expected = LIGHT * (1 - data.frequency * topo_to_lsrk(data.time, site, data.phase_centre) / REST)
    np.testing.assert_allclose(data.velocity(REST), expected, atol=0.3)


def test_uvfits_gives_its_arrays_centre(tmp_path):
    from .test_uvfits import extension, fits, uvfits, with_cards

    table = extension("AIPS AN", {"NOSTA": [1]})
    table.header.update(zip(["ARRAYX", "ARRAYY", "ARRAYZ"], ALMA, strict=True))
    fits.HDUList([*with_cards(uvfits(), SPECSYS="TOPOCENT"), table]).writeto(tmp_path / "a.uvfits")
    data = ct.read(tmp_path / "a.uvfits").replace(time=57960 * DAY, phase_centre=CENTRE)
    assert np.array_equal(data.velocity(REST), data.replace(site=ALMA).velocity(REST))
