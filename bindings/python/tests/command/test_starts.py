"""`cittert fit` finds a sky with no guess. tests/statistics tries it on many random ones."""

import re
import sys

import numpy as np
import pytest
from isolation import with_peak_memory
from scipy import stats

from cittert._command import progress

from .skies_by_hand import EMPTY, NOISE, assert_recovered, observed, visibilities
from .support import fitted, summary

TILTED = {"inc": 55, "pa": 125, "dra": 1.7, "ddec": -2.4}
RING = {"flux": 0.8, "radius": 0.7, "sigma": 0.08, **TILTED}
POINT = {"flux": 0.02, "dra": -3.1, "ddec": 4.2}
SKIES = {
    "a far point": {"point": {"flux": 0.009, "dra": -7.3, "ddec": 6.1}},
    "a ring": {"ring": RING},
    "a wide ring that is nearly edge-on": {"ring": RING | {"radius": 2.0, "inc": 80, "pa": 10}},
    "a Gaussian smaller than the beam": {"gaussian": {"flux": 0.5, "sigma": 0.04, **TILTED}},
    "a disk": {"disk": {"flux": 0.5, "radius": 0.5, **TILTED}},
    "a sphere": {"sphere": {"flux": 0.5, "radius": 0.5, **TILTED}},
    "a Sersic galaxy": {"sersic": {"flux": 0.3, "radius": 0.3, "index": 1, **TILTED}},
    "a Spergel galaxy": {"spergel": {"flux": 0.3, "radius": 0.3, "nu": 0.5, **TILTED}},
    "a ring and a faint companion": {"ring": RING, "point": POINT},
    "a ring around a far brighter point": {"ring": RING, "point": {"flux": 3.0, "dra": 1.7, "ddec": -2.4}},
    "two points": {"point1": POINT | {"flux": 1.0, "dra": -2.8}, "point2": POINT},
    "two galaxies that overlap": {
        "gaussian1": {"flux": 0.6, "sigma": 0.3, **TILTED},
        "gaussian2": {"flux": 0.2, "sigma": 0.15, "inc": 60, "pa": 40, "dra": 2.1, "ddec": -2.2},
    },
}


@pytest.mark.parametrize("sky", SKIES.values(), ids=SKIES)
def test_a_sky_is_recovered(sky):
    facts = fitted(observed(**sky), "--model " + "+".join(label.rstrip("12") for label in sky))
    prefixes = {label: f"{label}_" if len(sky) > 1 else "" for label in sky}
    assert_recovered(facts, {prefixes[label] + name: x for label in sky for name, x in sky[label].items()})
    assert facts["notes"] == [] and facts["reduced_chi2"] == pytest.approx(1, abs=0.08)


def test_on_each_device(device):
    assert_recovered(fitted(observed(ring=RING), f"--model ring --device {device}"), RING)


def test_a_ring_is_found_with_no_baseline_short_enough_for_its_flux():
    data = observed(ring=RING | {"inc": 30})
    assert_recovered(fitted(data.select(baseline=(2e5, None)), "--model ring"), RING | {"inc": 30})


def test_concentric_rings_share_a_geometry_and_are_numbered_outwards():
    inner, outer = {"flux": 0.2, "radius": 0.35, "sigma": 0.05}, {"flux": 0.9, "radius": 0.9, "sigma": 0.1}
    facts = fitted(observed(ring1=inner | TILTED, ring2=outer | TILTED), "--model ring+ring --concentric")
    rings = {f"ring{k}_{name}": x for k, ring in enumerate([inner, outer], 1) for name, x in ring.items()}
    assert_recovered(facts, rings | TILTED)


def test_fixed_values_tell_equal_components_apart():
    data = observed(point1=POINT, point2={"flux": 0.5, "dra": 1, "ddec": 0})
    facts = fitted(data, "--model point+point --fix point1_dra=-3.1,point1_ddec=4.2")
    truth = {f"point1_{name}": value for name, value in POINT.items()}
    assert_recovered(facts, truth | {"point2_flux": 0.5, "point2_dra": 1, "point2_ddec": 0})
    assert facts["covariance"]["parameters"] == ["point1_flux", "point2_flux", "point2_dra", "point2_ddec"]


def test_a_face_on_component_has_no_position_angle_to_fit():
    ring = RING | {"inc": 0, "pa": 0}
    facts = fitted(observed(ring=ring), "--model ring --fix inc=0 --fix radius=0.7")
    assert_recovered(facts, ring)
    assert facts["notes"] == []


def test_the_flux_at_a_fixed_place_is_a_direct_sum_of_either_sign():
    data = observed(point={"flux": -0.005, "dra": 0.5, "ddec": 1})
    flux = fitted(data, "--model point --fix dra=0.5,ddec=1")["parameters"]["flux"]
    expected = np.mean(data.vis / visibilities("point", 1, 0.5, 1)).real
    assert (flux["value"], flux["error"]) == pytest.approx((expected, NOISE), rel=1e-3)


def test_within_passes_over_a_brighter_source_and_reaches_a_far_one():
    near, far = {"flux": 0.015, "dra": 0.2, "ddec": 0.1}, {"flux": 0.04, "dra": 30, "ddec": -8}
    assert_recovered(fitted(observed(point1=near, point2=POINT), "--model point --within 1"), near)
    assert_recovered(fitted(observed(point1=near, point2=far), "--model point --within 35"), far)


@pytest.mark.parametrize("options", ["--within 1", "--model gaussian --fix dra=0,ddec=0"])
def test_a_far_brighter_neighbour_is_taken_out(options):
    target = {"flux": 0.05, "sigma": 0.15, "inc": 50, "pa": 60, "dra": 0, "ddec": 0}
    neighbour = {"flux": 2.0, "sigma": 0.2, "inc": 40, "pa": 100, "dra": 1.8, "ddec": -0.7}
    facts = fitted(observed(gaussian1=target, gaussian2=neighbour, point=POINT), options)
    assert_recovered(facts, target)
    assert facts["notes"] == [] and "taken out" in facts["remarks"][-1]
    assert facts["neighbours"][0] == pytest.approx(neighbour, rel=0.02)
    assert facts["neighbours"][1]["flux"] == pytest.approx(POINT["flux"], abs=5 * NOISE)


def test_within_binds_a_profile():
    ring = RING | {"dra": 0.1, "ddec": 0}
    facts = fitted(observed(ring=ring, point=POINT | {"flux": 3.0}), "--model profile --within 0.3 --outer-radius 1.2")
    assert len(facts["neighbours"]) == 1 and facts["notes"] == []
    del facts["parameters"]["outer_radius"]
    assert_recovered(facts, {name: ring[name] for name in ("flux", *TILTED)})


def test_within_binds_and_a_poor_shape_is_no_neighbour():
    facts = fitted(observed(gaussian={"flux": 0.5, "sigma": 0.3, **TILTED}), "--model gaussian --within 2.8")
    assert np.hypot(*(facts["parameters"][name]["value"] for name in ("dra", "ddec"))) <= 2.8
    assert not facts["detected"] and len(facts["neighbours"]) == 1
    facts = fitted(observed(ring=RING | {"dra": 0, "ddec": 0}), "--model disk --within 0.2")
    assert "residuals hold structure" in facts["notes"][-1] and not facts["neighbours"]


@pytest.mark.parametrize("options", ["point", "gaussian --within 2", "auto --within 2", "profile --outer-radius 1"])
def test_noise_is_no_detection(options):
    facts = fitted(observed(), f"--model {options}")
    (note,) = facts["notes"]
    assert not facts["detected"] and "nothing is detected" in note
    assert "any point within " + "2 arcsec" * ("within" in options) in note
    assert 5 * NOISE < facts["upper_limits"]["flux"] == float(summary()[0]["flux_limit"]) < 9 * NOISE


def test_limits_in_a_given_place_and_beside_a_source():
    data = observed()
    flux = np.mean(data.vis).real
    known = stats.truncnorm(-flux / NOISE, np.inf, flux, NOISE).ppf(stats.norm.cdf(3))
    for model in "point", "gaussian":
        facts = fitted(data, f"--model {model} --fix dra=0,ddec=0")
        assert facts["upper_limits"]["flux"] == pytest.approx(known, rel=0.01)
    facts = fitted(observed(ring=RING), "--model ring+point --within 4")
    assert facts["detected"] and "point is not detected" in facts["notes"][-1]
    assert facts["upper_limits"] == {"point_flux": pytest.approx(7 * NOISE, rel=0.3)}


def test_two_components_that_share_one_source_are_not_both_detected():
    facts = fitted(observed(gaussian={"flux": 0.5, "sigma": 0.3, **TILTED}), "--model gaussian+gaussian --concentric")
    assert facts["detected"] and len(facts["upper_limits"]) == 1 and "is not detected" in facts["notes"][-1]


@pytest.mark.parametrize("factor", [1e-4, 1e4])
def test_weights_that_are_only_relative_are_scaled(factor):
    data = observed(ring=RING)
    right = fitted(data, "--model ring")["parameters"]
    data = data.replace(weights=factor * data.weights)
    facts = fitted(data, "--model ring")
    assert facts["notes"] == [] and facts["weight_scale"] == pytest.approx(1 / factor, rel=0.08)
    for name, one in right.items():
        found = facts["parameters"][name]
        assert [found["value"], found["error"]] == pytest.approx([one["value"], one["error"]], rel=0.04)
    if factor > 1:
        assert "leave out --trust-weights" in fitted(data, "--model ring --trust-weights")["notes"][0]


def test_several_models_are_compared(capsys):
    facts = fitted(observed(ring=RING), "--model disk --model ring --model ring+point --fix inc=55")
    assert facts["model"] == facts["comparison"]["best"] == "ring" and facts["notes"] == []
    assert facts["comparison"]["parameters"] == {"disk": 5, "ring": 6, "ring+point": 10}
    assert_recovered(facts, RING)
    assert "ring is best" in capsys.readouterr().out


@pytest.mark.parametrize(("factor", "unit"), [(1, "arcsec"), (1e-3, "mas"), (1e-4, "uas")])
def test_angles_are_printed_in_a_unit_that_suits_them(factor, unit, capsys):
    data = observed(ring=RING)
    facts = fitted(data.replace(u=data.u / factor, v=data.v / factor), "--model ring")
    assert facts["parameters"]["radius"]["value"] == pytest.approx(0.7 * factor, rel=0.01)
    (row,) = (line.split() for line in capsys.readouterr().out.splitlines() if line.startswith("  radius"))
    assert (float(row[1]), row[-1]) == (pytest.approx(70 if unit == "uas" else 0.7, rel=0.01), unit)


def test_a_terminal_shows_progress(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_DELAY", 0)
    fitted(observed(point=POINT), "--model point")
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    fitted(observed(point=POINT), "--model point")
    assert re.search("File 1 of 1.*looking for a point.*trial 1.*checking", capsys.readouterr().err)


def test_a_spectral_index_gives_the_flux_at_the_mean_frequency():
    frequency = np.resize([100e9, 300e9], len(EMPTY))
    sky = visibilities("point", **POINT) * (frequency / 200e9) ** 3
    data = EMPTY.replace(frequency=frequency).simulate(sky, seed=0)
    facts = fitted(data, "--model point --spectral-index 3")
    assert_recovered(facts, POINT)
    assert facts["reference_frequency"] == pytest.approx(200e9)
    assert_recovered(fitted(data, "--model point"), POINT | {"spectral_index": 3})


def test_by_default_a_profile_is_free_only_if_a_gaussian_will_not_do():
    assert fitted(observed(gaussian={"flux": 0.5, "sigma": 0.3, **TILTED}), "")["model"] == "gaussian"
    facts = fitted(observed(ring=RING), "")
    assert facts["model"] == "profile" and facts["notes"] == []
    assert 0.95 < facts["parameters"].pop("outer_radius")["value"] < 3
    assert_recovered(facts, {"flux": 0.8, **TILTED})
    profile = facts["profile"]
    assert profile["radius_arcsec"][np.argmax(profile["intensity_jy_per_sr"])] == pytest.approx(0.7, abs=0.03)


def test_a_wide_search_takes_no_more_memory():
    far = {"flux": 0.05, "dra": -52.0, "ddec": 31.0}
    _, narrow = with_peak_memory(fitted, observed(point=far), "--model point --within 20")
    facts, wide = with_peak_memory(fitted, observed(point=far), "--model point --within 65")
    assert_recovered(facts, far)
    assert wide < 2 * narrow


def test_a_file_of_stokes_q_may_hold_a_negative_source():
    negative = {"flux": -0.05, "dra": 0.5, "ddec": -1.0}
    assert_recovered(fitted(observed(point=negative).replace(stokes="Q"), "--model point"), negative)
