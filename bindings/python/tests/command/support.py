"""Running the command on small files, and reading what it leaves."""

import csv
import json
from pathlib import Path

from cittert._command.main import main

from .skies_by_hand import observed

QUICK = ["--model", "point", "--fix", "dra=0,ddec=0", "--no-figures"]


def point(path, flux=0.05):
    Path(path).parent.mkdir(exist_ok=True)
    observed(point={"flux": flux, "dra": 0, "ddec": 0}).write(path)
    return path


def fit(*words):
    return main(["fit", *QUICK, *words])


def facts(folder, output="cittert-fit"):
    return json.loads(Path(output, folder, "fit.json").read_text())


def fitted(source, options, output="cittert-fit", figures=False):
    """The JSON of `cittert fit` on a path, or on visibilities."""
    if not isinstance(source, Path):
        source.write("sky.npz")
        source = Path("sky.npz")
    assert main(["fit", str(source), *options.split(), "--output", str(output), *["--no-figures"] * (not figures)]) == 0
    return facts(source.stem, output)


def flux(folder, output="cittert-fit"):
    return round(facts(folder, output)["parameters"]["flux"]["value"], 2)


def summary(output="cittert-fit"):
    with open(f"{output}/summary.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}
