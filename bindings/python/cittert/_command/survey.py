"""`cittert fit`: each file's folder of results, and the summary of them all."""

from __future__ import annotations

import csv
import json
import os
import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._base.extras import require
from .._core import VERSION
from .._engine.plan import Plan
from . import figures
from .arguments import options_of
from .attempt import Attempt, read_file
from .fitting import Job
from .outcome import FORMAT, Outcome

_TABLES = ("fit.txt", "fit.json", "profile.csv", "profile_covariance.npy", "posterior.npz")
_ENDINGS = re.compile(r"(?<=.)\.[A-Za-z]\w*(\.tar)?(\.(gz|bz2|xz))?$")


def fit_files(given: Namespace) -> int:
    """Returns how many failed."""
    _check_means(given)
    given.output.mkdir(parents=True, exist_ok=True)
    rows = []
    for path, name in zip(given.files, folder_names(given.files), strict=True):
        print(path, flush=True)
        rows.append(_fit_file(path, given.output / name, given))
        # After each file, so that an interrupted survey keeps what it has.
        _write_summary(given.output / "summary.csv", rows)
    failed = [row["file"] for row in rows if row["status"] == "failed"]
    print(f"Fitted {len(rows) - len(failed)} of {len(rows)}; see {given.output / 'summary.csv'}", flush=True)
    if failed and len(rows) > 1:
        print(f"cittert: failed: {', '.join(failed)}", file=sys.stderr)
    return len(failed)


def folder_names(paths: Sequence[Path]) -> list[str]:
    """Each file's name without its ending; or where those clash, as much of the path as tells them apart."""
    whole = [Path(os.path.abspath(path)) for path in paths]
    shared = os.path.commonpath([path.parent for path in whole])
    distinct = ["_".join(path.relative_to(shared).parts) for path in whole]
    for names in [_ENDINGS.sub("", path.name) for path in whole], [_ENDINGS.sub("", name) for name in distinct]:
        if len({name.casefold() for name in names}) == len(names):
            return names
    return [f"{number}_{name}" for number, name in enumerate(distinct, 1)]


def _check_means(given: Namespace) -> None:
    """What would fail for every file fails once, before the first."""
    Plan([1.0], [1.0], device=given.device)
    if given.figures:
        try:
            require("matplotlib", "plot").use("agg")
            if given.sample:
                require("corner", "plot")
        except ImportError as error:
            raise ImportError(f"{error}; or give --no-figures") from error


def _fit_file(path: Path, folder: Path, given: Namespace) -> dict[str, Any]:
    """Returns its row of the summary."""
    outcome = None
    with Attempt(path) as attempt:
        # An earlier run's results must not pass for this one's.
        for name in *_TABLES, *(name + suffix for name in figures.NAMES for suffix in figures.SUFFIXES):
            (folder / name).unlink(missing_ok=True)
        job = Job(read_file(path, given), given)
        outcome = job.run()
        outcome.notes[:0] = attempt.take_warnings()
        print(outcome.text(), flush=True)
        folder.mkdir(exist_ok=True)
        _write_tables(folder, path, outcome, given)
        if given.figures:
            figures.save_figures(folder, job.data, outcome, given.robust, job.options)
            # Those of the figures' plans repeat the fit's.
            attempt.take_warnings()
        print(f"Saved in {folder}\n", flush=True)
    notes = [*(outcome.notes if outcome else []), *([attempt.error] if attempt.error else [])]
    status = "failed" if attempt.error else "doubtful" if notes else "ok"
    return {"file": str(path), "status": status, **(outcome.row() if outcome else {}), "notes": " | ".join(notes)}


def _write_tables(folder: Path, path: Path, outcome: Outcome, given: Namespace) -> None:
    (folder / "fit.txt").write_text(f"{path}\n{outcome.text()}\n", encoding="utf-8")
    facts = {"format": FORMAT, "cittert": VERSION, "file": str(path), "options": options_of(given), **outcome.facts()}
    (folder / "fit.json").write_text(json.dumps(facts, indent=1, allow_nan=False) + "\n", encoding="utf-8")
    if outcome.profile:
        columns = outcome.profile_columns()
        values, header = np.column_stack([*columns.values()]), ",".join(columns)
        np.savetxt(folder / "profile.csv", values, fmt="%.8g", delimiter=",", header=header, comments="")
        np.save(folder / "profile_covariance.npy", outcome.profile.covariance)
    if outcome.posterior:
        outcome.posterior.save(folder / "posterior.npz")


def _write_summary(path: Path, rows: list[dict[str, Any]]) -> None:
    columns = [*dict.fromkeys(name for row in rows for name in row if name != "notes"), "notes"]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(rows)
