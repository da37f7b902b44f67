"""The default threads heed the cores that a process may use. The core's own tests cover larger machines."""

import os
import sys
from pathlib import Path

import pytest
from isolation import run_python

REPORT = "import cittert; print(cittert.Plan([1], [1]).threads)"


def threads(before="", **variables):
    return int(run_python("-c", f"import os\n{before}\n{REPORT}", **variables))


def is_rationed():
    quotas = (Path("/sys/fs/cgroup", name) for name in ("cpu.max", "cpu/cpu.cfs_quota_us"))
    return "SLURM_JOB_ID" in os.environ or any(file.exists() and file.read_text()[0].isdigit() for file in quotas)


@pytest.fixture
def cores():
    """Two cores of this process."""
    if sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs Linux and two cores")
    if is_rationed() and threads() < 2:
        pytest.skip("a CPU quota or SLURM leaves less than two cores")
    return sorted(os.sched_getaffinity(0))[:2]


def test_the_affinity_mask_counts_even_if_it_is_set_after_the_import(cores):
    assert threads(f"os.sched_setaffinity(0, {cores})") == 2
    assert threads(f"import cittert; os.sched_setaffinity(0, {cores[:1]})") == 1


def test_binding_openmps_threads_does_not_count_as_a_narrow_mask(cores):
    bound = f"os.sched_setaffinity(0, {cores}); import cittert; assert len(os.sched_getaffinity(0)) == 1"
    assert threads(bound, OMP_PROC_BIND="true", OMP_PLACES="threads") == 2


def test_slurms_allocation_counts_unless_omp_num_threads_is_set(cores):
    assert threads(SLURM_CPUS_ON_NODE="1") == 1
    assert threads(SLURM_CPUS_ON_NODE="1", OMP_NUM_THREADS="2") == 2


@pytest.mark.parametrize(("ranks", "share"), [(1, 2), (2, 1), (3, 1)])
def test_ranks_divide_their_launchers_cores(cores, ranks, share):
    launcher = (
        f"import os, subprocess, sys; os.sched_setaffinity(0, {cores})\n"
        f"subprocess.run([sys.executable, '-c', {REPORT!r}], env=os.environ | {{'MPI_LOCALNRANKS': '{ranks}'}})"
    )
    assert int(run_python("-c", launcher)) == share
