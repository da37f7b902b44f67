"""Runs the tests that fork, take signals or exhaust memory in a process of their own, and measures memory."""

import os
import signal
import subprocess
import sys
import tracemalloc


def run_python(*arguments, **variables):
    """The output of a new interpreter, which must succeed. It sees this one's modules, and no thread settings."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
    environment |= {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_WAIT_POLICY": "passive", **variables}
    command = [sys.executable, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, start_new_session=True, **pipes) as process:
        try:
            output, errors = process.communicate(timeout=180)
        except subprocess.TimeoutExpired:
            # Hung workers would keep the pipes open.
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert process.returncode == 0, errors
    return output


def run_alone(function, *arguments, **variables):
    module = function.__module__
    return run_python("-c", f"import {module}; {module}.{function.__name__}(*{arguments!r})", **variables)


def run_forked(function):
    """The exit status of a forked child: what `function` returns, or 99 if it raises."""
    if not (child := os.fork()):
        try:
            os._exit(function() or 0)
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(99)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def with_peak_memory(function, *arguments):
    """The result, and the most bytes that Python and NumPy held for it."""
    tracemalloc.start()
    try:
        return function(*arguments), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
