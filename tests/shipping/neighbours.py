"""Loads cittert and libraries with OpenMP runtimes of their own, in the order given, and has each work on two threads.

python neighbours.py torch cittert sklearn mkl
"""

import ctypes
import os
import signal
import sys
from pathlib import Path

os.environ |= {"OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "2", "MKL_DYNAMIC": "false"}


def use_cittert(forked=False):
    import numpy as np

    import cittert as ct

    u, v = np.random.default_rng(0).normal(0, 2e5, (2, 100_000))
    plan = ct.Plan(u, v, np.exp(-2 * (np.pi * 1e-6 * np.hypot(u, v)) ** 2) + 0j, 1.0)
    # scikit-learn turns off the fork handler of LLVM's and Intel's runtimes, under which a child then has one thread.
    assert plan.threads == 2 or (forked and plan.threads == 1)
    assert plan.chi2(ct.Gaussian(1.0, 1e-6).to_image(160, 2e-7)) < 1e-6
    # On a busy machine the team may be resting. If its threads never come, the alarm fails the test.
    while len(os.listdir("/proc/self/task")) < plan.threads:
        plan.chi2(ct.Point(1.0))


def use_torch():
    import torch

    assert torch.get_num_threads() == 2
    ones = torch.ones(1000, 1000, dtype=torch.float64)
    assert (ones @ ones + ones).sum() == 1001e6


def use_sklearn():
    from sklearn.cluster import KMeans
    from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

    assert _openmp_effective_n_threads() == 2
    clusters = KMeans(2, n_init=1, random_state=0).fit([[0.0], [2.0], [100.0], [102.0]] * 5000)
    assert sorted(clusters.cluster_centers_.ravel().round(6)) == [1, 101]


def use_mkl():
    mkl = ctypes.CDLL(str(min(Path(sys.prefix, "lib").glob("libmkl_rt.so*"))))
    assert mkl.MKL_Get_Max_Threads() == 2
    count = 1_000_000
    twos = (ctypes.c_double * count)(*[2.0] * count)
    mkl.cblas_ddot.restype = ctypes.c_double
    assert mkl.cblas_ddot(count, twos, 1, twos, 1) == 4 * count


def use_cittert_in_a_forked_child():
    if (child := os.fork()) == 0:
        signal.alarm(60)
        try:
            use_cittert(forked=True)
        except BaseException:
            sys.excepthook(*sys.exc_info())
            os._exit(1)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status == 0, f"the child ended with {status}"


def loaded_runtimes():
    names = {Path(line.split()[-1]).name for line in Path("/proc/self/maps").read_text().splitlines()}
    return sorted(name for name in names if name.startswith(("libgomp", "libiomp", "libomp")))


USES = {"cittert": use_cittert, "torch": use_torch, "sklearn": use_sklearn, "mkl": use_mkl}
# Runtimes that clash may deadlock.
signal.alarm(600)
order = sys.argv[1:]
for name in order * 2:
    USES[name]()
use_cittert_in_a_forked_child()
for name in order:
    USES[name]()
assert len(loaded_runtimes()) >= 2, "the neighbours brought no runtime of their own"
print(f"{', '.join(order)} work beside {', '.join(loaded_runtimes())}")
