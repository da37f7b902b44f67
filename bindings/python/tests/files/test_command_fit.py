"""`cittert fit` on public data and on Measurement Sets."""

import json

import numpy as np
import pytest

from cittert import arcsec
from cittert._command.main import main

from .support import public_data


def fitted(path, options, folder):
    assert main(["fit", str(path), *options.split(), "--no-figures", "--output", str(folder)]) == 0
    facts = json.loads((folder / path.stem / "fit.json").read_text())
    values, errors = ({name: one[key] for name, one in facts["parameters"].items()} for key in ("value", "error"))
    return facts, values, errors


@pytest.mark.parametrize("options", ["", "--model gaussian"])
def test_galarios_table_gives_its_known_answer(options, tmp_path):
    facts, values, errors = fitted(
        public_data("galario_uvtable.txt"), f"--wavelength 1e-3 --trust-weights {options}", tmp_path
    )
    known = {"sigma": (0.2850, 0.0022), "inc": (73.21, 0.36), "pa": (59.17, 0.30)}
    for name, (value, error) in (known | {"dra": (-0.3427, 0.0017), "ddec": (-0.0806, 0.0013)}).items():
        assert (values[name], errors[name]) == pytest.approx((value, error), abs=0.05 * error)
    area = 2 * np.pi * (values["sigma"] * arcsec) ** 2 * np.cos(np.radians(values["inc"]))
    assert np.log10(values["flux"] / area) == pytest.approx(10.7084, abs=4e-4)
    assert (facts["model"], facts["chi2"]) == ("gaussian", pytest.approx(18012.5, abs=0.06))


def test_as_209_calls_for_a_profile_and_has_its_known_geometry(tmp_path):
    facts, values, _ = fitted(public_data("as209.npz"), "", tmp_path)
    assert facts["model"] == "profile" and values["flux"] == pytest.approx(0.262, abs=0.002)
    # The known answer is for eight rings, which is another model: within one error.
    known = {"inc": (34.89, 0.20), "pa": (85.40, 0.38), "dra": (-0.2e-3, 0.73e-3), "ddec": (-0.23e-3, 0.6e-3)}
    assert {name: values[name] for name in known} == {name: pytest.approx(x, abs=e) for name, (x, e) in known.items()}


@pytest.mark.parametrize(
    ("options", "flux"),
    [("", 1), ("--field 0 --spw 0 --primary-beam", 1), ("--stokes U --data-column DATA", -0.3)],
    ids=["mosaic", "one field", "negative"],
)
def test_a_point_in_a_measurement_set(options, flux, tmp_path):
    from .mosaics import SOURCE, write_mosaic

    # Long tracks, for six baselines to place the source.
    path = write_mosaic(tmp_path / "mosaic.ms", stokes=(1, 0, -0.3, 0), dishes=(12.0,) * 3, times=10)
    _, values, _ = fitted(path, f"--model point --within 12 {options}", tmp_path)
    place = SOURCE / arcsec - ([12, 0] if "--field" in options else 0)
    assert list(values.values()) == pytest.approx([flux, *place], abs=2e-3)
