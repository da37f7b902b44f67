"""`cittert fit` on data whose antennas have errors."""

from pathlib import Path

import numpy as np
import pytest
from gains.support import observed, tracks

import cittert as ct
from cittert import deg
from cittert._command.main import main

from .support import fitted

ROWS = tracks(20, 6, 2)
DATA = observed(ROWS, snr=500, phase=25 * deg)


def pull(facts, name="flux", truth=0.01):
    return (facts["parameters"][name]["value"] - truth) / facts["parameters"][name]["error"]


def test_they_are_found_and_drawn_by_default(capsys):
    pytest.importorskip("matplotlib")
    facts = fitted(DATA, "--model gaussian", figures=True)
    assert abs(pull(facts)) < 3
    assert np.degrees(np.std(facts["gains"]["phase"])) == pytest.approx(25, rel=0.2)
    assert "Gains are marginalised for 20 antennas in 6 intervals" in capsys.readouterr().out
    assert list(Path("cittert-fit", "sky").glob("gains.*"))


def test_they_can_be_left_out():
    facts = fitted(DATA, "--model gaussian --gains none")
    assert "gains" not in facts and facts["parameters"]["flux"]["value"] < 0.009


def test_free_phases_find_a_source_that_no_image_shows():
    facts = fitted(observed(ROWS, snr=1000, phase=1e3), "--model gaussian --gains inf,5 --fix dra=0,ddec=0")
    assert abs(pull(facts)) < 3 and facts["detected"]


def test_a_free_profile():
    facts = fitted(DATA, "--model profile --gains 25")
    assert len(facts["gains"]["phase"]) == 120
    assert facts["parameters"]["flux"]["value"] == pytest.approx(0.01, rel=0.05)


@pytest.mark.parametrize("text", ["fast", "20,5,60,1", "-3", "20,nan"])
def test_priors_that_make_no_sense(text, capsys):
    with pytest.raises(SystemExit):
        main(["fit", "sky.npz", f"--gains={text}"])
    assert "of the form 20 or 20,5" in capsys.readouterr().err


def test_a_file_with_no_antennas(capsys):
    ct.Visibilities(DATA.u, DATA.v, DATA.vis, DATA.weights).write("bare.npz")
    assert main(["fit", "bare.npz", "--model", "gaussian", "--gains", "20"]) != 0
    assert "--gains needs each row's antennas" in capsys.readouterr().err
