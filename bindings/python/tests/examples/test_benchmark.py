"""The benchmark runs from end to end, and its contenders compute the same thing. Nothing here judges a time."""

import json
import os
from importlib.util import find_spec
from pathlib import Path

import pytest
import results
from isolation import run_python

BENCHES = Path(results.__file__).parent


def allowed_error(row, contender):
    if "galario" in contender or "bilinear" in contender:
        # Bilinear sampling is crude on the smallest images, which the disc overfills.
        return 0.5 if row.startswith(("image-512", "image-1024", "profile-small", "cube", "field-image")) else 0.03
    return 1e-4 if contender == "single" else 1e-6


def test_every_row_runs_and_becomes_a_table(device, tmp_path):
    pytest.importorskip("matplotlib")
    pytest.importorskip("finufft" if device == "cpu" else "cupy")
    path, chart = tmp_path / "report.json", tmp_path / "chart.png"
    mode = [] if device == "cpu" else ["--gpu"]
    # On pytest's own import path, the folder of tests named galario would pass for the peer.
    variables = {"PYTHONPATH": os.environ.get("PYTHONPATH", ""), "OPENBLAS_NUM_THREADS": "1"}
    run_python(BENCHES / "run.py", "--quick", "--stages", "--json", path, *mode, **variables)
    rows = json.loads(path.read_text())["rows"]
    expected = {"profile", "image-4096", "cube", "mosaic", "scattered", "gradient-profile", "memory-flat", "emcee"}
    assert expected <= set(rows)
    for name, row in rows.items():
        assert row["figures"] or row["skipped"], name
        for timing in row["timings"]:
            assert timing["ms"] > 0 and (timing["error"] or 0) <= allowed_error(name, timing["name"]), (name, timing)
    ours = rows["image-1024"]["timings"][0]
    assert ours["error"] > 0 and ours["stages"]["pass"] > 0
    assert bool(rows["emcee"]["figures"]) == bool(find_spec("emcee"))

    text = run_python(BENCHES / "tables.py", path, "--chart", chart)
    assert all(row["title"] in text for row in rows.values())
    assert chart.read_bytes().startswith(b"\x89PNG")


def test_verdicts_follow_the_direction_of_the_target():
    speed, time = results.Figure("speed", 4, "×", True, 3, 6), results.Figure("time", 0.2, " ms", False, 0.3, 0.08)
    assert list(results.lines(results.Result(figures=[speed, time]))) == [
        "→ speed: 4×   First ≥ 3×: met   Goal ≥ 6×: MISSED",
        "→ time: 0.2 ms   First ≤ 0.3 ms: met   Goal ≤ 0.08 ms: MISSED",
    ]
