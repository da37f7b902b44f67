"""What the core cannot know about the Python process that it runs in."""

import os
import sys

from .. import _core

# Under site-packages/nvidia, CUDA 13's wheels share one folder and CUDA 12's have one each.
_WHEEL_FOLDERS = ("cu13", "cuda_nvrtc", "cufft", "nvjitlink")


def cuda_wheel_folders() -> list[str]:
    """The library folders of the NVIDIA wheels on the import path."""
    folders = (os.path.join(entry, "nvidia", wheel, "lib") for entry in sys.path for wheel in _WHEEL_FOLDERS)
    return [os.path.abspath(folder) for folder in folders if os.path.isdir(folder)]


def find_cuda_wheels() -> None:
    for folder in cuda_wheel_folders():
        _core.add_cuda_library_path(folder)


def spare_cores_in_workers() -> None:
    """Gives a pool's worker one thread, since its siblings take the other cores. The core notices forks itself."""
    multiprocessing = sys.modules.get("multiprocessing")
    # A spawned worker has its name, but no parent_process() yet, while it imports the main module.
    in_worker = multiprocessing is not None and multiprocessing.current_process().name != "MainProcess"
    if in_worker and "OMP_NUM_THREADS" not in os.environ:
        _core.set_default_threads(1)
