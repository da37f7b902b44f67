"""Times cittert beside its peers and floors, and says which targets are met.

A time is the median of warm χ² calls from Python, each of which builds a model with new values and a new geometry.
There are 1e6 points, in double precision at the default tolerance, unless a row says otherwise. An error is the
largest on 1,000 points against the direct sum, as a fraction of the flux.
"""

import argparse
import dataclasses
import faulthandler
import fnmatch
import importlib
import json
import multiprocessing
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cpu_peers
import fit_rows
import results
from timing import Settings

import cittert as ct


def rows_for(device):
    return importlib.import_module("cpu_rows" if device == "cpu" else "gpu_rows").ROWS


def measure(name, settings, patience):
    faulthandler.enable()
    faulthandler.dump_traceback_later(patience + fit_rows.EXTRA_SECONDS.get(name, 0), exit=True)
    result = rows_for(settings.device)[name][1](settings)
    faulthandler.cancel_dump_traceback_later()
    if settings.quick:
        result.figures = [dataclasses.replace(figure, first=None, goal=None) for figure in result.figures]
    return result


def measure_all(names, settings, patience):
    """Works in another process, replaced after a failure, so that a crash or a broken CUDA context costs one row."""
    waiting = list(names)
    while waiting:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
            try:
                while waiting:
                    yield worker.submit(measure, waiting.pop(0), settings, patience).result()
            except Exception as error:
                # An exception from the worker has its traceback there as its cause.
                yield results.Result(failure=str(error.__cause__ or error).strip('\n"'))


def machine(settings):
    cpuinfo = Path("/proc/cpuinfo").read_text().splitlines()
    described = subprocess.run([sys.executable, "-m", "cittert"], capture_output=True, text=True, check=True)
    found = described.stdout.splitlines()
    found += [f"CPU:        {line.split(': ')[1]}" for line in cpuinfo if line.startswith("model name")][:1]
    libraries = cpu_peers.LIBRARIES if settings.device == "cpu" else ["cupy"]
    versions = (f"{name} {getattr(cpu_peers.installed(name), '__version__', 'is absent')}" for name in libraries)
    return [*found, f"peers:      {', '.join(versions)}"]


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gpu", action="store_true", help="run the GPU's rows, which need CuPy")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="ROW", help="names or patterns, as in 'image-*'")
    parser.add_argument("--skip", nargs="+", default=[], metavar="ROW", help="rows to leave out")
    parser.add_argument("--threads", type=int, default=ct.Plan([], []).threads, help="for cittert and its peers")
    parser.add_argument("--rounds", type=int, default=5, help="the turns that each contender gets")
    parser.add_argument("--stages", action="store_true", help="show the time in each of cittert's stages")
    parser.add_argument("--quick", action="store_true", help="tiny workloads, only to check the benchmark itself")
    parser.add_argument("--json", type=Path, help="by default build/bench/cpu.json or gpu.json")
    arguments = parser.parse_args()
    arguments.device = "cuda" if arguments.gpu else "cpu"
    rows = rows_for(arguments.device)

    def matching(patterns):
        for pattern in patterns:
            yield from fnmatch.filter(rows, pattern) or parser.error(f"no row is {pattern}; try {', '.join(rows)}")

    chosen = set(matching(arguments.only)) - set(matching(arguments.skip))
    arguments.titles = {name: title for name, (title, _) in rows.items() if name in chosen}
    return arguments


def main():
    arguments = parse_arguments()
    rounds = 1 if arguments.quick else arguments.rounds
    settings = Settings(arguments.device, arguments.threads, rounds, arguments.quick, arguments.stages)
    path = arguments.json or Path("build/bench", "gpu.json" if arguments.gpu else "cpu.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    report = {"format": 1, "machine": machine(settings), "settings": dataclasses.asdict(settings), "rows": {}}
    print(*report["machine"], f"Threads for each contender: {settings.threads}", sep="\n", flush=True)

    measured = measure_all(
        arguments.titles, settings, patience=rounds * 12 + 30 if arguments.gpu else rounds * 60 + 120
    )
    start = time.perf_counter()
    for (name, title), result in zip(arguments.titles.items(), measured, strict=True):
        heading = f"\n{title}  [{name}, at {time.perf_counter() - start:.0f} s]"
        print(heading, *results.lines(result), sep="\n  ", flush=True)
        report["rows"][name] = {"title": title} | dataclasses.asdict(result)
        path.write_text(json.dumps(report, indent=1))
    print(f"\nWrote {path}")
    failures = {name: row["failure"] for name, row in report["rows"].items() if row["failure"]}
    if failures:
        sys.exit("\n".join(f"{name} failed: {text.splitlines()[-1]}" for name, text in failures.items()))


if __name__ == "__main__":
    main()
