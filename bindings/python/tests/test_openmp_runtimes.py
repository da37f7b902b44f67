"""Threads and forks under each OpenMP runtime that a host program may have loaded."""

import ctypes
import ctypes.util
import os
import signal
import sys
from pathlib import Path

import pytest
from isolation import run_alone, run_forked, run_python
from test_concurrency import WALKERS, fork_while_another_thread_calls, large_plan

from cittert.galario import double as galario

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="chooses among Linux's shared libraries")


@pytest.fixture(autouse=True)
def default_forks(monkeypatch):
    """scikit-learn, which nautilus imports, sets this for every later child process."""
    monkeypatch.delenv("KMP_INIT_AT_FORK", raising=False)


def mapped(name):
    """The files of this process whose names start with `name`."""
    files = (Path(line.split(maxsplit=5)[-1]) for line in Path("/proc/self/maps").read_text().splitlines())
    return {str(file) for file in files if file.name.startswith(name)}


@pytest.fixture(scope="module")
def libomp():
    name = ctypes.util.find_library("omp")
    if name is None:
        pytest.skip("LLVM's OpenMP runtime is not installed (libomp5 on Debian)")
    return run_python("-c", f"from {__name__} import mapped; print(*mapped('libomp'))", LD_PRELOAD=name).strip()


@pytest.fixture
def old_libgomp():
    if not os.environ.get("CITTERT_OLD_LIBGOMP"):
        pytest.skip("CITTERT_OLD_LIBGOMP names no libgomp from before OpenMP 5; `make test` gets one with conda")
    return os.environ["CITTERT_OLD_LIBGOMP"]


def fork_after_a_threaded_call(threads_in_child):
    # A fork that hangs should fail soon.
    signal.alarm(60)
    plan = large_plan(threads=2)
    expected = plan.chi2(WALKERS[1])

    def calls_work(threads):
        signal.alarm(60)  # A child inherits no alarm.
        for each in plan, large_plan():
            assert (each.chi2(WALKERS[1]), each.threads) == (expected, threads)
        # On a busy machine the team may be resting. If its threads never come, the alarm fails the test.
        while len(os.listdir("/proc/self/task")) < threads:
            assert plan.chi2(WALKERS[1]) == expected
        assert galario.threads() == threads

    def child():
        calls_work(threads_in_child)
        assert run_forked(lambda: calls_work(threads_in_child)) == 0

    assert run_forked(child) == 0
    calls_work(2)


def test_the_compilers_own_runtime_gives_a_child_threads():
    run_alone(fork_after_a_threaded_call, 2, OMP_NUM_THREADS="2")


def test_llvms_runtime_preloaded(libomp):
    run_alone(fork_after_a_threaded_call, 2, OMP_NUM_THREADS="2", LD_PRELOAD=libomp)
    run_alone(fork_while_another_thread_calls, LD_PRELOAD=libomp)


def test_llvms_runtime_without_its_fork_handler_leaves_a_child_one_thread(libomp):
    """As after importing scikit-learn."""
    run_alone(fork_after_a_threaded_call, 1, OMP_NUM_THREADS="2", LD_PRELOAD=libomp, KMP_INIT_AT_FORK="FALSE")


def fork_without_the_real_libgomp():
    assert not mapped("libgomp.so")
    fork_after_a_threaded_call(2)


def test_llvms_runtime_under_libgomps_name_as_in_conda(libomp, tmp_path):
    if Path(sys.base_prefix, "conda-meta").exists() and Path(sys.base_prefix, "lib", "libgomp.so.1").exists():
        pytest.skip("conda's Python finds its own libgomp before any in LD_LIBRARY_PATH")
    (tmp_path / "libgomp.so.1").symlink_to(libomp)
    variables = {"LD_LIBRARY_PATH": str(tmp_path), "LD_PRELOAD": "libgomp.so.1", "OMP_NUM_THREADS": "2"}
    run_alone(fork_without_the_real_libgomp, **variables)


def fork_after_loading(library, mode, threads_in_child):
    """Loads `library` before cittert, as importing another package would."""
    code = (
        f"import ctypes; ctypes.CDLL({library!r}, {mode})\n"
        f"import {__name__}; {__name__}.fork_after_a_threaded_call({threads_in_child})"
    )
    run_python("-c", code, OMP_NUM_THREADS="2")


@pytest.mark.parametrize("mode", [ctypes.RTLD_LOCAL, ctypes.RTLD_GLOBAL], ids=["libgomp serves", "libomp serves"])
def test_both_runtimes_loaded(libomp, mode):
    fork_after_loading(libomp, mode, threads_in_child=2)


def test_a_libgomp_that_cannot_be_paused_leaves_a_child_one_thread(old_libgomp):
    fork_after_loading(old_libgomp, ctypes.RTLD_LOCAL, threads_in_child=1)
