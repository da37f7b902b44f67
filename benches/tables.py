"""Turns the benchmark's JSON files into Markdown tables, on standard output, and a chart."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.patches import Patch
from results import Result, number

COLOURS = {"ours": "#d1495b", "peer": "#30638e", "floor": "#b8b8b8"}


def table(header, rows):
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows]) + "\n"


def timing_text(timing):
    inside = f" ({number(timing.library_ms)} without NumPy)" if timing.library_ms else ""
    error = "" if timing.error is None else f", error {timing.error:.0e}"
    return f"{timing.name}: {number(timing.ms)} ms{inside}{error}"


def timings_cell(result, role):
    return "<br>".join(timing_text(timing) for timing in result.timings if timing.role == role)


def figure_cells(figure):
    return [f"{number(figure.value)}{figure.unit}", figure.verdict(figure.first), figure.verdict(figure.goal)]


def markdown(report, rows):
    yield "\n".join(["```text", *report["machine"], f"threads in use: {report['settings']['threads']}", "```\n"])
    timed = [
        [title, *(timings_cell(result, role) for role in COLOURS), *figure_cells(figure)]
        for title, result in rows.items()
        for figure in result.figures
        if result.timings
    ]
    yield table(["Workload", "Ours", "Peers", "Floors", "Result", "First target", "Goal"], timed)
    others = [
        [f"{title}: {figure.label}", *figure_cells(figure)[::2]]
        for title, result in rows.items()
        for figure in result.figures
        if not result.timings
    ]
    yield table(["Measure", "Result", "Goal"], others)
    for title, result in rows.items():
        if result.failure or result.skipped:
            yield f"- {title}: {'failed' if result.failure else f'skipped ({result.skipped})'}"


def with_peers(rows):
    return {title: result for title, result in rows.items() if any(one.role == "peer" for one in result.timings)}


def draw(axes, rows, heading):
    place, centres = 0, []
    for result in rows.values():
        centres.append(place + (len(result.timings) - 1) / 2)
        for timing in result.timings:
            bar = axes.barh(place, timing.ms, height=0.85, color=COLOURS[timing.role])
            axes.bar_label(bar, [f"{number(timing.ms)}  {timing.name}"], padding=3, fontsize=7)
            place += 1
        place += 1
    axes.set_yticks(centres, rows, fontsize=8)
    axes.set(xscale="log", xlabel="milliseconds a call", title=heading, ylim=(place - 1, -1))
    axes.set_xlim(right=100 * axes.get_xlim()[1])
    axes.spines[["top", "right"]].set_visible(False)


def chart(panels, path):
    """`panels` maps a heading to rows."""
    bars = [sum(len(result.timings) + 1 for result in rows.values()) for rows in panels.values()]
    size = 8.5, 0.14 * sum(bars) + 0.8 * len(bars) + 0.3
    figure, grid = plt.subplots(len(bars), figsize=size, height_ratios=bars, squeeze=False, layout="constrained")
    for axes, (heading, rows) in zip(grid.flat, panels.items(), strict=True):
        draw(axes, rows, heading)
    keys = [Patch(color=colour) for colour in COLOURS.values()]
    figure.legend(keys, ["cittert", "peer", "floor"], loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=130)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path, help="files that run.py wrote")
    parser.add_argument("--chart", type=Path, help="where to save the chart of the rows that have peers")
    arguments = parser.parse_args()
    panels = {}
    for path in arguments.reports:
        report = json.loads(path.read_text())
        rows = {row["title"]: Result.from_json(row) for row in report["rows"].values()}
        settings = report["settings"]
        heading = f"CPU, threads={settings['threads']}" if settings["device"] == "cpu" else "GPU"
        print(f"## {heading}\n", *markdown(report, rows), sep="\n")
        if compared := with_peers(rows):
            panels[heading] = panels.get(heading, {}) | compared
    if arguments.chart:
        if not panels:
            parser.error("no row has a peer, so there is nothing to chart")
        chart(panels, arguments.chart)


if __name__ == "__main__":
    main()
