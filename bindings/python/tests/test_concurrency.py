"""Threads and pools of processes."""

import multiprocessing
import os
import pickle
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import workloads
from isolation import run_alone, run_python
from skies import IMAGE, MODELS, PROFILE, make_plan

import cittert as ct

WALKERS = [replace(PROFILE, inc=inc) + IMAGE for inc in np.linspace(0, 1, 8)]


def large_plan(**options):
    data = workloads.data(30_000)
    return ct.Plan(data.u / 5, data.v / 5, data.re + 1j * data.im, data.w, **options)


def test_many_threads_share_a_plan(device):
    plan, models = make_plan(device=device), list(MODELS.values()) * 10
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(plan.chi2, models)) == [plan.chi2(model) for model in models]


def report(plan, model):
    return plan.chi2(model), plan.threads, plan.stats().calls, os.getpid(), plan.devices


def pool_agrees(method, device, workers):
    plan, context = large_plan(device=device), multiprocessing.get_context(method)
    expected = [plan.chi2(model) for model in WALKERS]
    with ProcessPoolExecutor(workers, context) as pool:
        chi2, threads, calls, pids, devices = zip(*pool.map(report, [plan] * len(WALKERS), WALKERS), strict=True)
    assert list(chi2) == expected
    assert set(threads) == {int(os.environ.get("OMP_NUM_THREADS", 1))}
    assert all(used == plan.devices for used in devices)
    # Each worker has counted all its calls on one plan, so it prepared only that one.
    assert sum(dict(zip(pids, calls, strict=True)).values()) == len(WALKERS)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_pools_use_one_thread_a_worker_and_prepare_a_plan_once(method):
    run_alone(pool_agrees, method, "cpu", 2)


def test_workers_obey_omp_num_threads():
    run_alone(pool_agrees, "spawn", "cpu", 1, OMP_NUM_THREADS="2")


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_script_whose_workers_make_their_own_plans(method, tmp_path):
    script = tmp_path / "fit.py"
    script.write_text(
        "import multiprocessing, cittert\n"
        "def threads(): return cittert.Plan([1], [1]).threads\n"
        "if __name__ == '__main__':\n"
        f"    with multiprocessing.get_context({method!r}).Pool(1) as pool: print(pool.apply(threads))\n"
    )
    assert run_python(script) == "1\n"


def fork_while_another_thread_calls():
    plan, stop = large_plan(threads=2), threading.Event()
    expected = plan.chi2(WALKERS[1])

    def keep_calling():
        while not stop.is_set():
            assert plan.chi2(WALKERS[1]) == expected

    with ThreadPoolExecutor(1) as pool:
        caller = pool.submit(keep_calling)
        statuses = []
        for _ in range(15):
            child = multiprocessing.get_context("fork").Process(
                target=lambda: sys.exit(plan.chi2(WALKERS[1]) != expected)
            )
            child.start()
            child.join()
            statuses.append(child.exitcode)
        stop.set()
        caller.result()
    assert statuses == [0] * 15


def test_a_child_forked_in_the_middle_of_a_call_can_use_threads():
    run_alone(fork_while_another_thread_calls)


def test_four_processes_share_a_gpu(gpu):
    run_alone(pool_agrees, "spawn", gpu, 4)


def use_a_gpu_after_fork(gpu):
    plan = make_plan(device=gpu)
    before, sent = plan.chi2(PROFILE), pickle.dumps(plan)

    def in_child():
        for use in lambda: plan.chi2(PROFILE), lambda: pickle.loads(sent), lambda: make_plan(device=gpu):
            with pytest.raises(RuntimeError, match="spawn"):
                use()
        assert make_plan().chi2(PROFILE) == pytest.approx(before, rel=1e-5)

    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    assert (child.exitcode, plan.chi2(PROFILE)) == (0, before)


def test_a_gpu_plan_in_a_forked_child_names_spawn(gpu):
    run_alone(use_a_gpu_after_fork, gpu)


def test_auto_is_chosen_anew_where_a_plan_is_unpickled(tmp_path):
    plan = make_plan(device="auto")
    assert plan.devices[0] in (ct.devices()[1:] or ["cpu"])
    (tmp_path / "plan").write_bytes(pickle.dumps(plan))
    code = "import pickle, sys; print(*pickle.load(open(sys.argv[1], 'rb')).devices)"
    assert run_python("-c", code, tmp_path / "plan", CUDA_VISIBLE_DEVICES="-1") == "cpu\n"
