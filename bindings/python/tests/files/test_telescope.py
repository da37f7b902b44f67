"""What a file states of the telescope is modelled by default. The sets are direct sums over sub-samples of each row."""

import pickle

import numpy as np
import pytest
from clouds import EARTH, voltage
from command.support import fitted
from gains.support import blob
from references import LIGHT

import cittert as ct
from cittert import arcsec
from cittert._command.main import main

from .measurement_sets import create
from .mosaics import CENTRE, axes, ra_and_dec, vector

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

APERTURES = {("ALMA", 12): (10.7, 0.75), ("ALMA", 7): (6.25, 0.75), ("EVLA", 25): (25.2, 0), ("ATCA", 22): (19.8, 0)}
FLUX, SIGMA = 0.01, 1e-3


def write_set(path, place, *, telescope="ALMA", dishes=(12,) * 8, frequency=230e9, width=2e6, channels=8, seconds=2.0,
              extent=100.0, fields=(((0, 0), (0, 0)),), noise=None, aperture=None, window=()):  # fmt: skip
    """A point at `place`. Each field is where it was pointed and correlated, and where it is phased now."""
    places = np.random.default_rng(0).normal(0, extent, (len(dishes), 3))
    first, second = np.triu_indices(len(dishes), 1)
    frequencies, (nodes, weights) = frequency + width * np.arange(channels), np.polynomial.legendre.leggauss(4)
    apertures = np.array([aperture or APERTURES[telescope, dish] for dish in dishes]).T[:, :, None]
    columns = {name: [] for name in ("UVW", "DATA", "TIME", "FIELD_ID")}

    def baselines(time):
        # The sky turns to the west, so the baselines turn to the east.
        cos, sin = np.cos(EARTH * time), np.sin(EARTH * time)
        return (places[second] - places[first]) @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])

    def fringes(time, towards, hertz):
        return np.exp(2j * np.pi * np.outer(baselines(time) @ towards, hertz / LIGHT))

    for field, (pointed, phased) in enumerate(fields):
        towards = vector(*place) - vector(*pointed)
        for time in 3000.0 * np.repeat(np.arange(2), 6) + seconds * (np.tile(np.arange(6), 2) + 10 * field):
            vis = 0
            for across, during in np.ndindex(4, 4):
                hertz = frequencies + nodes[across] * width / 2
                voltages = voltage(np.linalg.norm(towards), hertz, *apertures)
                seen = voltages[first] * voltages[second] * fringes(time + nodes[during] * seconds / 2, towards, hertz)
                vis = vis + FLUX * weights[across] * weights[during] / 4 * seen
            columns["DATA"].extend(vis * fringes(time, vector(*pointed) - vector(*phased), frequencies))
            columns["UVW"].extend(baselines(time) @ axes(*ra_and_dec(*phased)).T)
            columns["TIME"].extend(5e9 + time + 0 * first)
            columns["FIELD_ID"].extend(field + 0 * first)
    count = len(columns["TIME"])
    vis = np.array(columns["DATA"]) + (0 if noise is None else SIGMA * noise((count, channels)))
    columns |= {"DATA": np.repeat(vis[..., None], 2, -1), "INTERVAL": np.full(count, seconds)}
    columns |= {"ANTENNA1": np.resize(first, count), "ANTENNA2": np.resize(second, count)}
    columns |= {"FLAG": np.zeros((count, channels, 2), bool), "WEIGHT": np.full((count, 2), 0.5 / SIGMA**2)}

    factors = {"CHAN_WIDTH": 1, "EFFECTIVE_BW": 1, "RESOLUTION": 1} | dict(window)
    widths = {name: [np.full(channels, width * factor)] for name, factor in factors.items()}
    directions = [np.array([[ra_and_dec(*field[which])] for field in fields]) for which in (0, 1)]
    subtables = {
        "SPECTRAL_WINDOW": {"CHAN_FREQ": [frequencies], **widths},
        "POLARIZATION": {"CORR_TYPE": np.array([[9, 12]])},
        "FIELD": {"NAME": ["target"] * len(fields), "REFERENCE_DIR": directions[0], "PHASE_DIR": directions[1]},
        "OBSERVATION": {"TELESCOPE_NAME": [telescope]},
        "ANTENNA": {"DISH_DIAMETER": np.array(dishes, float)},
    }
    return create(path, columns, subtables, "dcomplex")


def white(shape, seed=1):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *shape))
    return real + 1j * imaginary


def smoothed(shape, binning=1, seed=1):
    raw = white((shape[0], binning * shape[1] + 2), seed)
    binned = (raw[:, :-2] + 2 * raw[:, 1:-1] + raw[:, 2:]).reshape(*shape, binning).sum(axis=-1)
    return binned / np.sqrt(6 if binning == 1 else 16 * binning - 12)


def point(place, flux=FLUX):
    return ct.Point(flux, dra=place[0], ddec=place[1])


def fit_flux(data, place):
    return ct.fit(lambda flux: point(place, flux), data, {"flux": 0.005})


def error(data, place, **options):
    return np.abs(data.residuals(point(place), **options).vis).max() / FLUX


FAR = np.array([9.0, -5.0]) * arcsec
VLA = {"telescope": "EVLA", "dishes": (25,) * 8, "frequency": 1.5e9, "width": 1e6, "extent": 6000, "seconds": 10.0}
MEERKAT = {"telescope": "MeerKAT", "dishes": (13.5,) * 8, "extent": 1000}
THREE = [(np.array([0, step]) * arcsec,) * 2 for step in (-12, 0, 12)]
CASES = {
    "ALMA": (FAR, {}),
    "wide channels": (FAR, {"width": 1e9, "extent": 500}),
    "long integrations": (FAR, {"seconds": 40.0, "extent": 1000}),
    "unlike dishes": (FAR, {"dishes": (12,) * 5 + (7,) * 3, "width": 5e8, "extent": 500}),
    "VLA": (50 * FAR, VLA),
    "MeerKAT L": (150 * FAR, MEERKAT | {"frequency": 1.3e9, "aperture": (12.05, 0)}),
    "MeerKAT S": (80 * FAR, MEERKAT | {"frequency": 2.5e9, "aperture": (10.9, 0)}),
    "mosaic": (FAR, {"fields": THREE, "width": 2e8, "extent": 500, "seconds": 20.0}),
    "rephased mosaic": (FAR, {"fields": [(pointed, (0, 0)) for pointed, _ in THREE], "width": 2e8, "extent": 500}),
    "rephased field": (FAR, {"fields": [((0, 0), FAR)], "width": 4e8, "extent": 500}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_default_is_what_the_telescope_saw(tmp_path, case, device):
    place, setup = CASES[case]
    path = write_set(tmp_path / "a.ms", place, **setup)
    data = ct.read(path, phase_centre=CENTRE)
    assert error(data, place, device=device) < 1e-3
    assert error(data, place, beam=None) > 0.1
    assert error(data, place, smearing=None) > 2e-3 or case == "ALMA"

    step = 0.97 * place
    shifted = data.shift(dra=step[0], ddec=step[1])
    assert error(shifted, place - step, device=device) < 1e-3
    if "width" not in setup or setup["width"] < 5e8:
        interval = 3 * setup.get("seconds", 2.0)
        assert error(data.average(channels=2, time=interval), place, device=device) < 1e-3
        assert error(shifted.average(channels=4, time=interval), place - step, device=device) < 1e-3

    data.write(tmp_path / "a.npz")
    for copy in ct.read(tmp_path / "a.npz"), pickle.loads(pickle.dumps(data)):
        assert copy.plan().chi2(point(place)) == pytest.approx(data.plan().chi2(point(place)), abs=1e-9)
    pieces = ct.read_pieces(path, phase_centre=CENTRE, rows=700)
    plan = ct.Plan.from_pieces(pieces, field_radius=np.hypot(*place) / 50, field_centre=place, device=device)
    assert plan.chi2(point(place)) < 1e-6 * FLUX**2 * data.weights.sum()


def test_a_given_beam_goes_where_the_dishes_point(tmp_path):
    data = ct.read(write_set(tmp_path / "a.ms", FAR)).shift(dra=FAR[0], ddec=FAR[1])
    bare = ct.Visibilities(data.u, data.v, data.vis, 1.0, data.frequency)
    bare = bare.shift(dra=-FAR[0], ddec=-FAR[1]).shift(dra=FAR[0], ddec=FAR[1])
    assert error(data, (0, 0), beam=ct.AiryBeam(10.7, blockage=0.75)) < 1e-3
    assert error(bare, (0, 0), beam=ct.AiryBeam(10.7, -FAR[0], -FAR[1], 0.75)) < 3e-3
    assert bare.plan().effects == []


def test_targets_that_were_shifted_far_stack_with_their_own_beams_and_w(tmp_path):
    parts = []
    for number, place in enumerate([50 * FAR, -20 * FAR[::-1]]):
        parts.append(ct.read(write_set(tmp_path / f"{number}.ms", place, **VLA)).shift(dra=place[0], ddec=place[1]))
    assert error(parts[0].join(parts[1], align=False), (0, 0)) < 1e-3


def test_every_way_to_a_flux_gives_the_true_one(tmp_path, capsys):
    path = write_set(tmp_path / "a.ms", FAR, noise=white)
    data = ct.read(path)
    data.write(tmp_path / "a.txt")
    fit, flat = fit_flux(data, FAR), data.deproject(inc=0.5, pa=1.0, dra=FAR[0], ddec=FAR[1])

    def command(options=""):
        return fitted(path, f"--model point {options}", tmp_path / "fit")["parameters"]["flux"]["value"]

    fluxes = [
        fit.values["flux"],
        fit_flux(ct.read(tmp_path / "a.txt"), FAR).values["flux"],
        data.image(field_of_view=24 * arcsec).search().sources[0].flux,
        data.image(dra=FAR[0], ddec=FAR[1], field_of_view=3 * arcsec).pixels.max(),
        np.average(flat.vis.real, weights=flat.weights),
    ]
    np.testing.assert_allclose([*fluxes, command(), command("--dish 10.75")], FLUX, atol=4 * fit.errors["flux"])
    assert command("--apparent") == pytest.approx(0.64 * FLUX, rel=0.03)
    assert "the primary beam, w and smearing" in repr(data.plan())
    assert main(["info", str(path)]) == 0
    assert "the primary beam takes 1% from 1.6 arcsec" in capsys.readouterr().out


def test_an_unknown_dish_is_trusted_only_near_its_axis(tmp_path, capsys):
    setup = {"telescope": "ATCA", "dishes": (22,) * 8, "frequency": 5e9, "noise": white, "extent": 300}
    near, far = (write_set(tmp_path / f"{factor}.ms", factor * FAR, **setup) for factor in (8, 20))
    assert fit_flux(ct.read(near), 8 * FAR).values["flux"] == pytest.approx(FLUX, rel=0.01)
    with pytest.raises(ValueError, match="beam=.*--dish"):
        fit_flux(ct.read(far), 20 * FAR)
    with pytest.raises(ValueError, match="beam=.*--dish"):
        ct.read(far).image(field_of_view=500 * arcsec)
    assert main(["fit", str(far), "--model", "point", "--no-figures", "-o", str(tmp_path / "fit")]) == 1
    message = capsys.readouterr().err
    assert "with --dish" in message
    assert "beam=" not in message


def test_a_fit_that_runs_into_the_edge_of_a_guessed_beam_is_refused():
    u, v = np.random.default_rng(0).normal(0, 300, (2, 500))
    data = ct.Visibilities(u, v, 0 * u, 1e4, 3e9).simulate(blob(1.0, 150), beam=ct.AiryBeam(20.0), seed=0)
    with pytest.raises(ValueError, match="only a guess"):
        ct.fit(blob, data, {"flux": 1, "sigma": 30}, beam=ct.AiryBeam(20.0, trusted_above=0.9))


def line(shape):
    """A bright line, a few channels wide, on independent noise."""
    return white(shape) + 300 * white((shape[0], 1), 2) * np.exp(-0.5 * ((np.arange(shape[1]) - 9) / 1.5) ** 2)


@pytest.mark.parametrize(
    ("window", "noise", "binning"),
    [
        ({"EFFECTIVE_BW": 8 / 3, "RESOLUTION": 2}, None, 1),
        ({"RESOLUTION": 2}, None, 1),
        ({"EFFECTIVE_BW": 1.156, "RESOLUTION": 1.156}, None, 2),
        ({"EFFECTIVE_BW": 0.992, "RESOLUTION": 0.992}, None, 4),
        ({}, None, 0),
        ({}, smoothed, 1),
        ({}, lambda shape: smoothed(shape, 2), 2),
        ({"EFFECTIVE_BW": 8 / 3, "RESOLUTION": 2}, white, 0),
        ({}, line, 0),
    ],
)
def test_the_noise_overrules_the_file(tmp_path, window, noise, binning):
    data = ct.read(write_set(tmp_path / "a.ms", FAR, channels=32, width=5e7, window=window, noise=noise))
    assert data.windows[0, 0].binning == binning


def spectra(binning, channels, seed, wander=0.0):
    rng, (first, second) = np.random.default_rng(seed), np.triu_indices(5, 1)
    u, v = rng.normal(0, 1e5, (2, len(first), 1)) * np.ones(channels)
    labels = {"time": 0, "antenna1": first[:, None], "antenna2": second[:, None], "channel": np.arange(channels)}
    hertz = 230e9 + 1e3 * np.arange(channels)
    weights = (1 + wander * rng.normal(size=u.shape)) * (rng.random(u.shape) > 0.02)
    vis = 5 + smoothed(u.shape, binning, seed)
    return ct.Visibilities(u, v, vis, weights, hertz, spectral_response=ct.Hanning(binning), **labels)


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize(("binning", "channels", "wander"), [(1, 16, 0), (2, 16, 0), (1, 480, 0.02), (2, 480, 0.02)])
def test_a_continuum_has_its_true_errors(binning, channels, wander, is_named):
    options, pulls, reduced = {"spectral_response": ct.Hanning(binning)} if is_named else {}, [], []
    for seed in range(300):
        plan = spectra(binning, channels, seed, wander).plan(**options)
        matrix, vector = plan.normal_equations(ct.Point([1.0]), ct.Point(5.0))
        pulls.append(vector.item() / np.sqrt(matrix.item()))
        # The slope of the likelihood in ln weight_scale is 0 where χ² is twice the number of independent rows.
        scales = plan.log_likelihood(ct.Point(5.0), ct.Calibration(weight_scale=[[1.0], [np.e]]))
        chi2 = plan.chi2(ct.Point(5.0))
        reduced.append(chi2 / 2 / (scales[1] - scales[0] + (np.e - 1) * chi2 / 2))
    assert abs(np.mean(pulls)) < 0.2
    assert np.std(pulls) == pytest.approx(1, abs=0.11)
    assert np.mean(reduced) == pytest.approx(1, abs=0.02)


def test_windows_of_unlike_smoothing_fit_together_and_compress(device):
    parts = [spectra(binning, 3000, seed) for seed, binning in enumerate([1, 4])]
    both, model = parts[0].join(parts[1]), ct.Gaussian(5.0, 0.01 * arcsec)
    expected = [sum(call(part.plan(), model) for part in parts) for call in (ct.Plan.chi2, ct.Plan.log_likelihood)]
    field = {"field_radius": 0.1 * arcsec, "device": device}
    for plan in both.plan(device=device), both.plan(**field), ct.Plan.from_pieces(parts, **field):
        for copy in plan, pickle.loads(pickle.dumps(plan)):
            assert [copy.chi2(model), copy.log_likelihood(model)] == pytest.approx(expected, rel=1e-6)
    assert plan.nodes < len(both) / 10


def test_a_fit_leaves_out_only_what_moves_no_parameter():
    u, v, w = np.random.default_rng(0).normal(0, 3e5, (3, 30_000))
    empty = ct.Visibilities(u, v, 0 * u, 1e4, 230e9, w=w, channel_width=2e9)

    for place, effects in (0.01 * arcsec, []), (10 * arcsec, ["w", "smearing"]):

        def sky(flux, sigma, place=place):
            return ct.Gaussian(flux, sigma * arcsec, dra=place)

        data = empty.simulate(sky(0.1, 0.1), seed=0)
        quick, full = (ct.fit(sky, rows, {"flux": 1e-6, "sigma": 0.12}) for rows in (data, data.plan()))
        assert list(quick.effects) == effects
        for name, value in full.values.items():
            assert quick.values[name] == pytest.approx(value, abs=0.05 * full.errors[name])
