"""What the command replaces in its output folder, and what it must leave."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from isolation import run_python

from cittert._command import figures, survey
from cittert._command.main import main

from .support import QUICK, contents, facts, fit, flux, point, summary

HERE = Path(__file__).parent


def column(name, output="cittert-fit"):
    return [row[name] for row in summary(output)]


def test_a_failed_fit_leaves_the_last_results():
    fit(point("disc.npz"))
    before, (row,) = contents("cittert-fit/disc"), summary()
    assert fit("disc.npz", "--spw", "1") == fit("typo/disc.npz") == 1
    assert contents("cittert-fit/disc") == before
    assert column("status") == ["failed"] * 2 and column("flux") == [row["flux"], ""]
    assert fit("disc.npz") == 0 and summary()[0] == row


def test_a_fit_outlives_its_figures(monkeypatch):
    pytest.importorskip("matplotlib")
    monkeypatch.setattr(figures, "of_fit", lambda *_: 1 / 0)
    assert main(["fit", point("disc.npz"), "--model", "point"]) == 1
    assert flux("disc") == 0.05 and not facts("disc")["finished"]


def test_inputs_of_one_name_keep_their_own_results():
    for number, path in enumerate(["band6/disc.npz", "band7/disc.npz", "band7/disc.txt"], 1):
        fit(point(path, number / 10))
    fit(os.path.abspath(point("band7/disc.npz", 0.4)))
    assert column("folder")[:2] == ["disc", "band7_disc"]
    assert [flux(folder) for folder in column("folder")] == [0.1, 0.4, 0.3]


def test_one_file_of_a_survey_is_fitted_again_in_its_place():
    fit(point("a/data.npz"), point("b/data.npz"))
    other = summary()[1]
    fit(point("a/data.npz", 0.2))
    assert column("folder") == ["a_data", "b_data"] and flux("a_data") == 0.2 and summary()[1] == other


def test_results_move_with_their_data_and_a_renamed_folder_is_left(monkeypatch):
    fit(point("old/disc.npz"), "-o", "old/fits")
    os.rename("old", "new")
    monkeypatch.chdir("new")
    shutil.copytree("fits/disc", "fits/first")
    fit(point("disc.npz", 0.2), "-o", "fits")
    assert column("folder", "fits") == ["disc"] and (flux("disc", "fits"), flux("first", "fits")) == (0.2, 0.05)


def test_the_users_files_and_the_input_stay():
    point("fit/fit.txt")
    Path("fit/corner.pdf").write_text("mine")
    before = contents("fit")
    assert fit("fit/fit.txt", "-o", ".") == 0 and contents("fit") == before and flux("fit_fit", ".") == 0.05


def test_the_users_files_among_the_results_stay(capsys):
    fit(point("disc/disc.npz"), "-o", ".", "--sample", "--effective", "50")
    Path("disc/corner.pdf").write_text("mine")
    assert fit("disc/disc.npz", "-o", ".") == 0
    assert set(os.listdir("disc")) == {"disc.npz", "corner.pdf", "fit.txt", "fit.json"}
    Path("disc/posterior.npz").write_text("mine")
    before = contents("disc")
    assert fit("disc/disc.npz", "-o", ".", "--sample") == 1
    assert "posterior.npz is not cittert's; move it" in capsys.readouterr().err and contents("disc") == before


def test_links_and_modes_stay():
    fit(point("disc.npz"))
    paths = {Path("cittert-fit", name): mode for name, mode in [("disc", 0o700), ("disc/fit.json", 0o600)]}
    for path, mode in paths.items():
        path.chmod(mode)
    fit("disc.npz")
    os.rename("cittert-fit/disc", "elsewhere")
    os.symlink("../elsewhere", "cittert-fit/disc")
    fit(point("disc.npz", 0.2))
    assert flux("elsewhere", ".") == 0.2 and {path: path.stat().st_mode & 0o777 for path in paths} == paths


def test_the_output_is_checked_before_the_work(capsys, monkeypatch):
    monkeypatch.delattr(survey, "Job")
    Path("summary.csv").write_text("star,flux\nmine,1\n")
    for output in ".", "summary.csv", "summary.csv/below":
        assert fit(point("disc.npz"), "-o", output) == 1
        assert "give another --output" in capsys.readouterr().err
    assert Path("summary.csv").read_text() == "star,flux\nmine,1\n"


def test_commands_share_a_folder_at_once():
    shares = [[point(f"{k}/{n}.npz", (k + 1) / 10) for n in range(10)] for k in range(2)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda files: run_python("-m", "cittert", "fit", *files, *QUICK), shares))
    found = {row["file"]: flux(row["folder"]) for row in summary()}
    assert found == {file: (k + 1) / 10 for k, files in enumerate(shares) for file in files}


@pytest.mark.parametrize("output", ["cittert-fit", "../apart"])
def test_results_that_name_no_source(output, monkeypatch):
    """Those of 0.2.0. Outside the working directory, they may be of another sky.npz."""
    os.mkdir("work")
    monkeypatch.chdir("work")
    os.makedirs(f"{output}/sky")
    shutil.copy(HERE / "fit-format-1.json", f"{output}/sky/fit.json")
    shutil.copy(HERE / "summary-format-1.csv", f"{output}/summary.csv")
    for name in "fit.txt", "posterior.npz", "corner.pdf", "mine.txt":
        Path(output, "sky", name).touch()
    before, old = contents(f"{output}/sky"), summary(output)
    assert fit(point("sky.npz", 0.2), "-o", output) == 0
    rows = summary(output)
    assert old[1].items() <= rows[1].items()
    if output == "cittert-fit":
        assert len(rows) == 2 and flux("sky") == 0.2
        assert set(os.listdir("cittert-fit/sky")) == {"fit.json", "fit.txt", "mine.txt"}
    else:
        assert len(rows) == 3 and flux("work_sky", output) == 0.2 and contents(f"{output}/sky") == before


def test_odd_names_stay_text_and_inside_the_output():
    names = ["=1+1.npz", "+a.npz", "-a.npz", "@a.npz", "...npz", os.fsdecode(b"caf\xe9.npz")]
    for _ in range(2):
        assert fit("--", *map(point, names)) == 0
    assert column("file") == [*(f"./{name}" for name in names[:4]), "...npz", r"caf\xe9.npz"]
    assert set(os.listdir()) == {*names, "cittert-fit"} and facts(names[-1][:-4])["file"] == names[-1]
    assert main(["fit", "+a.npz", "--model", "point", "--no-figures", "--within", "1e4"]) == 1
    assert summary()[1]["notes"].startswith("'--within can be at most")


def test_a_file_named_twice_counts_once(capsys):
    os.symlink(point("disc.npz"), "link.npz")
    assert fit("disc.npz", os.path.abspath("disc.npz"), "link.npz") == 0
    assert "Fitted 1 of 1" in capsys.readouterr().out and column("file") == ["disc.npz"]


def test_a_rerun_skips_only_what_is_done(capsys):
    def skipped(*words):
        assert fit("a.npz", "b.npz", "--skip-done", *words) == 0
        return [line[-1] for line in capsys.readouterr().out.splitlines() if line.startswith("Already done")]

    fit(point("a.npz"))
    point("b.npz")
    assert skipped() == ["a"]
    rows = summary()
    os.remove("cittert-fit/summary.csv")
    assert skipped() == ["a", "b"] and summary() == rows
    point("a.npz", 0.2)
    assert skipped() == ["b"] and flux("a") == 0.2
    os.remove("cittert-fit/b/fit.txt")
    assert skipped() == ["a"]
    assert skipped("--trust-weights") == []
