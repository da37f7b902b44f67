"""`cittert fit` on public data and on Measurement Sets."""

import numpy as np
import pytest
from command.support import fitted

from cittert import arcsec

from .support import AS209_GEOMETRY, GAUSSIAN, GAUSSIAN_GEOMETRY, public_data


def values_of(facts, key="value"):
    return {name: one[key] for name, one in facts["parameters"].items()}


@pytest.mark.parametrize("options", ["", "--model gaussian"])
def test_galarios_table_gives_its_known_answer(options, tmp_path):
    facts = fitted(public_data("galario_uvtable.txt"), f"--wavelength 1e-3 --trust-weights {options}", tmp_path)
    values, errors = values_of(facts), values_of(facts, "error")
    for name, (value, error) in (GAUSSIAN_GEOMETRY | {"sigma": GAUSSIAN["sigma"]}).items():
        assert (values[name], errors[name]) == pytest.approx((value, error), abs=0.05 * error)
    area = 2 * np.pi * (values["sigma"] * arcsec) ** 2 * np.cos(np.radians(values["inc"]))
    assert np.log10(values["flux"] / area) == pytest.approx(10.7084, abs=4e-4)
    assert (facts["model"], facts["chi2"]) == ("gaussian", pytest.approx(18012.5, abs=0.06))


def test_as_209_calls_for_a_profile_and_has_its_known_geometry(tmp_path):
    facts = fitted(public_data("as209.npz"), "", tmp_path)
    values = values_of(facts)
    assert facts["model"] == "profile" and values["flux"] == pytest.approx(0.262, abs=0.002)
    # The known answer is for eight rings, which is another model: within one error.
    for name, (value, error) in AS209_GEOMETRY.items():
        assert values[name] == pytest.approx(value, abs=error)


@pytest.mark.parametrize(
    ("options", "flux"),
    [("", 1), ("--field 0 --spw 0 --primary-beam", 1), ("--stokes U --data-column DATA", -0.3)],
    ids=["mosaic", "one field", "negative"],
)
def test_a_point_in_a_measurement_set(options, flux, tmp_path):
    from .mosaics import SOURCE, write_mosaic

    # Long tracks, for six baselines to place the source.
    path = write_mosaic(tmp_path / "mosaic.ms", stokes=(1, 0, -0.3, 0), dishes=(12.0,) * 3, times=10)
    values = values_of(fitted(path, f"--model point --within 12 {options}", tmp_path))
    place = SOURCE / arcsec - ([12, 0] if "--field" in options else 0)
    assert list(values.values()) == pytest.approx([flux, *place], abs=2e-3)
