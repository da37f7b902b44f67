"""Turns a JSON file of the benchmark into a Markdown table, on standard output, and a chart."""

import argparse
import json
from pathlib import Path

import fit_rows
import matplotlib.pyplot as plt
import observation_rows
from results import Result, number

COLOURS = {"ours": "#d1495b", "peer": "#30638e"}
HEADLINE = ["profile", "profile-small", "profile-batch", "image-1024", "image-4096", "image-1024-resident"]
HEADLINE += ["image-4096-resident", "cube", "scattered", "mosaic", "gradient-profile", "gradient-image-1024"]
HEADLINE += ["field-profile", "field-profile-1e7", "field-batch", "field-image-1024", "field-spectrum"]
HEADLINE += ["shape-sersic", "shape-mode", "shape-thick", "hanning", "gains", "jax-jit"]
IN_SECONDS = {*fit_rows.ROWS, *observation_rows.JOBS, *observation_rows.ON_GPU}


def table(header, rows):
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows]) + "\n"


def library(timing):
    """Its name without the settings that follow."""
    return "cittert" if timing.role == "ours" else timing.name.split()[0].rstrip(",")


def contenders(result):
    """The row's own timing of cittert, and its peers'."""
    return {library(timing): timing for timing in result.timings[:1] + [t for t in result.timings if t.role == "peer"]}


def cell(timing, scale):
    return number(scale * timing.ms) + ("" if timing.error is None else f" ({timing.error:.0e})")


def markdown(rows, unit="Milliseconds (error)", scale=1):
    timed = {title: contenders(result) for title, result in rows.items() if result.timings}
    libraries = list(dict.fromkeys(name for own in timed.values() for name in own))
    lines = [
        [title, *(cell(own[name], scale) if name in own else "" for name in libraries)] for title, own in timed.items()
    ]
    yield table([unit, *libraries], lines)
    for title, result in rows.items():
        if result.failure or result.skipped:
            yield f"- {title}: {'failed' if result.failure else f'skipped ({result.skipped})'}"
        if not result.timings:
            yield from (f"- {title}: {one.label}, {number(one.value)}{one.unit}" for one in result.figures)


def chart(rows, path):
    """`rows` maps a title to its contenders."""
    bars = sum(len(own) + 1 for own in rows.values())
    figure, axes = plt.subplots(figsize=(8, 0.16 * bars + 0.6), layout="constrained")
    place, centres = 0, []
    for own in rows.values():
        centres.append(place + (len(own) - 1) / 2)
        for name, timing in own.items():
            bar = axes.barh(place, timing.ms, height=0.85, color=COLOURS[timing.role])
            axes.bar_label(bar, [name], padding=3, fontsize=8)
            place += 1
        place += 1
    axes.set_yticks(centres, rows, fontsize=9)
    axes.set(xscale="log", xlabel="milliseconds a call", ylim=(place - 1, -1))
    axes.set_xlim(right=2 * axes.get_xlim()[1])
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, help="a file that run.py wrote")
    parser.add_argument("--headline", action="store_true", help="keep to the rows that the manual shows")
    parser.add_argument("--chart", type=Path, help="where to save the chart of the rows that have peers")
    arguments = parser.parse_args()
    report = json.loads(arguments.report.read_text())

    def titled(names):
        return {row["title"]: Result.from_json(row) for name, row in report["rows"].items() if name in names}

    rows = titled(HEADLINE if arguments.headline else report["rows"].keys() - IN_SECONDS)
    print(*report["machine"], f"threads in use: {report['settings']['threads']}\n", *markdown(rows), sep="\n")
    if fits := titled(IN_SECONDS):
        print("", *markdown(fits, "Seconds", 1e-3), sep="\n")
    if arguments.chart:
        compared = {title: own for title, result in rows.items() if len(own := contenders(result)) > 1}
        if not compared:
            parser.error("no row has a peer, so there is nothing to chart")
        chart(compared, arguments.chart)


if __name__ == "__main__":
    main()
