"""What the command writes, prints and returns."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from isolation import run_python

import cittert as ct
from cittert._command import survey
from cittert._command.inputs import folder_names
from cittert._command.main import main

from .skies_by_hand import NOISE, observed
from .support import fitted, summary

POINT = {"flux": 0.05, "dra": 0.5, "ddec": -1.0}
FIXTURE = Path(__file__).with_name("fit-format-1.json")


def saved(folder="sky"):
    return {path.name for path in Path("cittert-fit", folder).iterdir()}


def holds(found, stored):
    """Every key of `stored` is there with a value of its type, at every depth."""
    if isinstance(stored, dict):
        return all(name in found and holds(found[name], value) for name, value in stored.items())
    return type(found) is type(stored)


def test_a_sampled_fit_saves_its_tables_and_figures(capsys):
    pytest.importorskip("corner")
    facts = fitted(observed(point=POINT), "--model point --sample --effective 300", figures=True)
    drawn = ["uv_coverage", "visibility_profile", "dirty_images", "corner"]
    assert saved() == {"fit.txt", "fit.json", "posterior.npz", *(f"{a}.{b}" for a in drawn for b in ("png", "pdf"))}
    assert Path("cittert-fit/sky/fit.txt").read_text(encoding="utf-8") in capsys.readouterr().out
    assert facts["format"] == 1 and holds(facts, json.loads(FIXTURE.read_text()))

    low, median, high = facts["posterior"]["parameters"]["flux"].values()
    assert (high - low) / 2 == pytest.approx(NOISE, rel=0.15)
    assert median == ct.load("cittert-fit/sky/posterior.npz").values["flux"] == float(summary()[0]["flux_median"])
    assert fitted(Path("sky.npz"), "--model point --sample --effective 300")["posterior"] == facts["posterior"]
    fitted(Path("sky.npz"), "--model point")
    assert saved() == {"fit.txt", "fit.json"}, "nothing is left of the last fit"


def test_a_profile_is_saved_in_the_units_that_its_header_states():
    data = observed(gaussian={"flux": 0.5, "sigma": 0.3, "dra": 0, "ddec": 0})
    facts = fitted(data, "--model profile --outer-radius 1.4 --fix inc=0,dra=0,ddec=0 --positive")
    table = np.genfromtxt("cittert-fit/sky/profile.csv", delimiter=",", names=True)
    truth = 0.5 / (2 * np.pi * (0.3 * ct.arcsec) ** 2) * np.exp(-((table["radius_arcsec"] / 0.3) ** 2) / 2)
    np.testing.assert_allclose(table["intensity_jy_per_sr"], truth, atol=0.05 * truth[0])
    assert table["intensity_jy_per_sr"].min() >= 0 and table["radius_arcsec"][-1] == 1.4
    variances = np.load("cittert-fit/sky/profile_covariance.npy").diagonal()
    np.testing.assert_allclose(variances, np.square(facts["profile"]["error_jy_per_sr"]))


def test_a_survey_goes_on_past_bad_files(capsys):
    for folder, flux in ("a", 0.05), ("b", 0.1):
        Path(folder).mkdir()
        observed(point=POINT | {"flux": flux}).write(f"{folder}/data.npz")
    observed().write("blank.npz")
    observed().replace(weights=0).write("flagged.npz")
    Path("table.txt").write_text("1 2 3 4 5\n")
    files = ["a/data.npz", "missing.ms", "table.txt", "flagged.npz", "blank.npz", "b/data.npz"]
    assert main(["fit", *files, "--model", "point", "--no-figures"]) == 1
    rows, errors = summary(), capsys.readouterr().err
    assert [row["file"] for row in rows] == files
    assert [row["status"] for row in rows] == ["ok", "failed", "failed", "failed", "doubtful", "ok"]
    assert [float(rows[k]["flux"]) for k in (0, -1)] == pytest.approx([0.05, 0.1], abs=3 * NOISE)
    for row, cause in zip(rows[1:4], ["No such file", '--units "lambda"', "positive weight"], strict=True):
        assert cause in row["notes"] and f"{row['file']}: {row['notes']}" in errors
    assert saved("") == {".cittert-lock", "summary.csv", "a_data", "b_data", "blank"}


def test_an_interrupted_survey_keeps_its_rows(monkeypatch):
    def read(path, _):
        if path.name == "second.npz":
            raise KeyboardInterrupt
        return observed(point=POINT)

    monkeypatch.setattr(survey, "read_file", read)
    assert main(["fit", "first.npz", "second.npz", "third.npz", "--model", "point", "--no-figures"]) == 130
    assert [row["file"] for row in summary()] == ["first.npz"]


@pytest.mark.parametrize(
    ("files", "folders"),
    [
        ("x/a.ms.tar.gz b.txt.bz2 J1604.3-2130.uvfits J1604.3-2130b", "a b J1604.3-2130 J1604.3-2130b"),
        ("s/a/data.ms s/b/data.ms", "a_data b_data"),
        ("m87.csv m87.uvfits", "m87.csv m87.uvfits"),
        ("...npz ..npz summary.csv.npz", "_.. _. _summary.csv"),
    ],
)
def test_each_file_has_a_folder_of_its_own(files, folders):
    assert folder_names([*map(Path, files.split())]) == folders.split()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model rnig", "no component 'rnig'; join any of point, gaussian"),
        ("--model profile+point", "profile alone"),
        ("--model ring+point --fix inc=30", "has ring_flux, ring_radius"),
        ("--model ring --fix inc=120", "from 0 to 90 deg"),
        ("--model ring --fix inc", "not of the form"),
        ("--model ring --fix inc=nan", "not of the form"),
        ("--model point --fix flux=1,dra=0,ddec=0", "no parameter to fit"),
        ("--model profile --fix flux=1", "has inc, pa, dra, ddec"),
        ("--model profile --sample", "--sample needs"),
        ("--model ring --model profile", "only sums of components can be compared"),
        ("--trust-weights --scale-weights", "not allowed with"),
        ("--model ring --positive", "apply to --model profile"),
        ("--concentric", "--concentric needs"),
        ("--within 0", "must be above 0"),
        ("--robust 3", "from -2 to 2"),
        ("--effective 0", "at least 1"),
    ],
)
def test_wrong_arguments_stop_before_any_work(options, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["fit", "sky.npz", *options.split()])
    assert message in capsys.readouterr().err and not Path("cittert-fit").exists()


def test_what_would_fail_for_every_file_fails_once(capsys, monkeypatch):
    assert main(["fit", "a.npz", "b.npz", "--device", "abacus"]) == 1
    assert capsys.readouterr().err.count("abacus") == 1
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert main(["fit", "a.npz", "b.npz"]) == 1
    assert capsys.readouterr().err.count('"cittert[plot]"; or give --no-figures') == 1


def test_info_takes_the_readers_options_and_goes_on_past_a_bad_file(capsys):
    Path("table.txt").write_text("1 2 30 40 5\n")
    options = ["--columns", "re im u v weight", "--units", "m"]
    assert main(["info", "missing.txt", "table.txt", *options, "--wavelength", "1e-3"]) == 1
    assert "50 klambda (50 m)" in capsys.readouterr().out
    assert main(["info", "table.txt", *options]) == 1
    assert "pass --wavelength in metres" in capsys.readouterr().err


def test_the_module_is_the_command():
    observed().write("sky.npz")
    assert "1,500" in run_python("-m", "cittert", "info", "sky.npz")
