"""Signals, kills and full disks."""

import errno
import itertools
import os
import resource
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from isolation import run_alone, run_forked

import cittert as ct
from cittert._command import fitting, folder
from cittert._fitting.likelihood import Likelihood

from .support import contents, facts, fit, flux, point, summary

RESULTS = "cittert-fit/disc"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_chain_and_stops_the_survey(number, monkeypatch):
    calls, original = itertools.count(), Likelihood.log_posteriors

    def signalling(*arguments):
        if os.path.exists("cittert-fit/a") and next(calls) == 20:
            assert flux("a") == 0.05 and "best fit alone" in summary()[0]["notes"]
            signal.raise_signal(number)
        return original(*arguments)

    def saving(*arguments, save=ct.Posterior.save):
        signal.raise_signal(number)
        save(*arguments)

    words = [point("a.npz"), point("b.npz"), "--sample", "--effective", "20000", "--skip-done"]
    monkeypatch.setattr(Likelihood, "log_posteriors", signalling)
    monkeypatch.setattr(ct.Posterior, "save", saving)
    handler = signal.signal(number, signal.default_int_handler)
    try:
        assert fit(*words) == 128 + number and signal.getsignal(number) is signal.default_int_handler
    finally:
        signal.signal(number, handler)
    posterior = ct.load("cittert-fit/a/posterior.npz")
    assert len(posterior.chain) > 10 and posterior.values["flux"] == pytest.approx(0.05, abs=0.004)
    assert not facts("a")["finished"] and ["interrupted" in row["notes"] for row in summary()] == [True]
    (chain,) = set(os.listdir("cittert-fit")) - {"a", "summary.csv", ".cittert-lock"}

    # The next run goes on from the steps so far, which the same seed would not give again.
    monkeypatch.setattr(ct.Posterior, "save", saving.__kwdefaults__["save"])
    begun = np.load(f"cittert-fit/{chain}")["points"]
    assert fit("a.npz", "--sample", "--effective", "2000") == 0 and facts("a")["finished"]
    resumed = ct.load("cittert-fit/a/posterior.npz").samples["flux"]
    assert set(os.listdir("cittert-fit")) == {"a", "summary.csv", ".cittert-lock"}
    assert fit("a.npz", "--sample", "--effective", "2000") == 0
    afresh = ct.load("cittert-fit/a/posterior.npz").samples["flux"]
    assert np.isin(resumed, begun).any() and not np.isin(np.setdiff1d(resumed, begun), afresh).any()


def test_a_signal_during_the_fit_leaves_the_last_results(monkeypatch):
    fit(point("disc.npz"))
    before = contents(RESULTS), summary()
    monkeypatch.setattr(fitting.Job, "run", lambda _: signal.raise_signal(signal.SIGTERM))
    assert fit("disc.npz") == 143 and (contents(RESULTS), summary()) == before


def old_and_new(with_a_users_file=False):
    """The folder's contents before and after a fit that writes other files than the last."""
    fit(point("other.npz"), point("disc.npz"), "--sample", "--effective", "50")
    if with_a_users_file:
        Path(RESULTS, "mine.txt").write_text("mine")
    shutil.copytree("cittert-fit", "old")
    fit(point("disc.npz", 0.2))
    return contents("old/disc"), contents(RESULTS)


def refit_in_a_child(prepare):
    """The exit status, from the old results."""
    shutil.rmtree("cittert-fit")
    shutil.copytree("old", "cittert-fit")

    def refit():
        prepare()
        return fit("disc.npz")

    return run_forked(refit)


def at_a_change(moment, mishap):
    """Calls `mishap` just before the process makes its change of this number on the disk."""
    changes = itertools.count()

    def hook(event, arguments):
        is_change = event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "ctypes.dlsym")
        if (is_change or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))) and next(changes) == moment:
            mishap(event)

    return lambda: sys.addaudithook(hook)


def assert_summary_is_whole():
    assert [round(float(row["flux"]), 2) for row in summary()] in ([0.05, 0.05], [0.05, 0.2])


def killed_at_every_moment(layout):
    if layout == "no exchange":
        folder._exchange = lambda *_: False
    old, new = old_and_new(layout == "shared")
    seen = []
    for moment in itertools.count():
        status = refit_in_a_child(at_a_change(moment, lambda _: os.kill(os.getpid(), signal.SIGKILL)))
        if layout != "alone" and "fit.json" not in contents(RESULTS):
            assert contents(RESULTS).get("mine.txt") == old.get("mine.txt")
            assert fit("disc.npz", "--spw", "1") == 1, "even a run that fails completes the move"
        seen.append([old, new].index(contents(RESULTS)))
        assert_summary_is_whole()
        if status != -signal.SIGKILL:
            break
        assert fit("disc.npz", "--skip-done") == 0
        assert contents(RESULTS) == new and float(summary()[1]["flux"]) > 0.1
    assert status == 0 and seen == sorted(seen) and min(seen.count(0), seen.count(1)) > 3


@pytest.mark.parametrize("layout", ["alone", "shared", "no exchange"])
def test_a_kill_at_any_moment_leaves_old_or_new_results(layout):
    os.mkdir("one"), os.mkdir("two")
    if layout == "alone" and not folder._exchange(Path("one"), Path("two")):
        pytest.skip("this file system cannot exchange two folders")
    run_alone(killed_at_every_moment, layout, OMP_NUM_THREADS="1")


def on_a_full_disk():
    def refuse(event):
        if event in ("open", "os.mkdir"):
            raise OSError(errno.ENOSPC, "No space left on device")

    old, new = old_and_new()
    limits = [lambda size=size: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)) for size in (0, 99, 1000, 9999)]
    statuses = []
    for prepare in [*limits, *(at_a_change(moment, refuse) for moment in range(14))]:
        statuses.append(refit_in_a_child(prepare))
        assert contents(RESULTS) == {0: new, 1: old}[statuses[-1]]
        assert set(os.listdir("cittert-fit")) == set(os.listdir("old"))
        assert_summary_is_whole()
    assert statuses[:4] == [1, 1, 1, 0] and statuses.count(1) > 8


def test_a_full_disk_leaves_the_old_results():
    run_alone(on_a_full_disk, OMP_NUM_THREADS="1")
