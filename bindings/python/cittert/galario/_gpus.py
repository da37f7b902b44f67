"""The process's choice of GPU, and a count of them that does not start the CUDA driver.

Programs ask for that count and then fork their workers, which could not use a driver that their parent had started.
"""

import ctypes
import functools
import subprocess
import sys

chosen = 0

_COUNT = "import sys; sys.path[:] = sys.argv[1:]; import cittert; print(len(cittert.devices()) - 1)"


@functools.cache
def count() -> int:
    try:
        # Loading the driver's library does not start it.
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    child = subprocess.run([sys.executable, "-c", _COUNT, *map(str, sys.path)], capture_output=True, text=True)
    if child.returncode != 0:
        raise RuntimeError(f"the process that counts the GPUs failed:\n{child.stderr}")
    return int(child.stdout.split()[-1])
