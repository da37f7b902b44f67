"""`cittert fit`: the steps for each file, and what is saved after each."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from .._core import VERSION
from .._engine.plan import Plan
from . import figures, progress
from .arguments import options_of
from .attempt import Attempt, read_file
from .fitting import Job
from .folder import RECORD, Writers, result_names
from .inputs import Input, folder_names, legible
from .lines.discs import LINE_MODELS
from .lines.figures import of_line
from .lines.fitting import LineJob
from .outcome import FORMAT, Outcome
from .output import Output
from .stopping import Stop

_NOT_SAMPLED = "sampling has not finished: this is the best fit alone"


def fit_files(given: Namespace, stop: Stop) -> int:
    """Returns how many failed."""
    # What would fail for every file fails once, before the first.
    Plan([1.0], [1.0], device=given.device)
    if given.figures:
        figures.require_libraries(*["corner"] * given.sample)
    output, failed = Output(given.output), []
    for number, (path, name) in enumerate(zip(given.files, folder_names(given.files), strict=True), 1):
        print(legible(str(path)), flush=True)
        source = Input.of(path, name, output.path)
        with Attempt(path) as attempt:
            if given.skip_done and (folder := output.keep_if_done(source, options_of(given))):
                print(legible(f"Already done, in {folder}\n"), flush=True)
            else:
                _FileRun(source, given, output, stop).run(attempt, f"File {number} of {len(given.files)}")
        stop.check()
        if attempt.error:
            failed.append(str(path))
            output.save_failure(source, attempt.error)
    total = len(given.files)
    print(legible(f"Fitted {total - len(failed)} of {total}; see {output.summary}"), flush=True)
    if failed and total > 1:
        print(legible(f"cittert: failed: {', '.join(failed)}"), file=sys.stderr)
    return len(failed)


class _FileRun:
    def __init__(self, source: Input, given: Namespace, output: Output, stop: Stop) -> None:
        self._source, self._given, self._output, self._stop = source, given, output, stop
        self._figures: dict[str, bytes] = {}
        self._drawing_error: Exception | None = None

    def run(self, attempt: Attempt, heading: str) -> None:
        given, is_line = self._given, self._given.model in LINE_MODELS
        is_profile, has_gains = not (given.recipes or is_line), given.gains != "none"
        self._output.check(self._source, result_names(given.figures, is_profile, given.sample, is_line, has_gains))
        data = read_file(self._source.path, given)
        with progress.shown(heading):
            job = (LineJob if is_line else Job)(data, given)
            outcome = job.run()
            outcome.notes[:0] = attempt.take_warnings()
            progress.report("drawing")
            if isinstance(job, LineJob):
                self._draw(partial(of_line, job, outcome, given.rest_frequency, given.robust), attempt)
            else:
                self._draw(partial(figures.of_fit, job.sight, outcome, given.robust), attempt)
        self._stop.check()
        if given.sample:
            self._save(outcome, unfinished=_NOT_SAMPLED)
            self._stop.check()
            # A signal ends the sampling with the chain so far, which is saved before the command stops.
            with suppress(KeyboardInterrupt):
                outcome.posterior = job.sample(self._output.checkpoint(self._source, options_of(given)))
                outcome.notes += [note for note in attempt.take_warnings() if note not in outcome.notes]
                if self._stop.signal is None:
                    self._draw(partial(figures.of_posterior, outcome), attempt)
        try:
            folder = self._save(outcome, _NOT_SAMPLED if given.sample and not outcome.posterior else None)
        finally:
            # After the saving, since Ctrl-C also ends whatever reads a pipe; and also if the disk is full.
            print(legible(outcome.text()), flush=True)
        if not given.sample or (outcome.posterior and outcome.posterior.converged):
            self._output.forget_checkpoints(self._source)
        print(legible(f"Saved in {folder}\n"), flush=True)
        if self._drawing_error:
            raise self._drawing_error

    def _draw(self, draw: Callable[[], dict[str, bytes]], attempt: Attempt) -> None:
        if self._given.figures:
            try:
                self._figures |= draw()
            except Exception as error:  # raised once the fit is safe
                self._drawing_error = error
            # Those of the figures' plans repeat the fit's.
            attempt.take_warnings()

    def _save(self, outcome: Outcome, unfinished: str | None) -> Path:
        with self._stop.held():
            path = self._source.path
            outcome = replace(outcome, notes=[*outcome.notes, unfinished]) if unfinished else outcome
            contents = self._figures | {"fit.txt": legible(f"{path}\n{outcome.text()}\n").encode()}
            arrays = _array_writers(outcome)
            is_cut_short = unfinished or self._drawing_error or (self._given.sample and self._stop.signal)
            facts = {
                "format": FORMAT,
                "cittert": VERSION,
                "file": str(path),
                "source": self._source.source,
                "options": options_of(self._given),
                "finished": not is_cut_short,
                "files": sorted([RECORD, *contents, *arrays]),
                **outcome.facts(),
            }
            contents[RECORD] = (json.dumps(facts, indent=1, allow_nan=False) + "\n").encode()
            writers = {name: partial(Path.write_bytes, data=data) for name, data in contents.items()}
            return self._output.save(self._source, facts, {**writers, **arrays})


def _array_writers(outcome: Outcome) -> Writers:
    writers: dict[str, Callable[[Path], object]] = {}
    if outcome.profile:
        columns = outcome.profile_columns()
        values, header = np.column_stack([*columns.values()]), ",".join(columns)
        writers["profile.csv"] = partial(np.savetxt, X=values, fmt="%.8g", delimiter=",", header=header, comments="")
        writers["profile_covariance.npy"] = partial(np.save, arr=outcome.profile.covariance)
    if outcome.posterior:
        writers["posterior.npz"] = outcome.posterior.save
    return writers
