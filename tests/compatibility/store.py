"""Writes the files of `stored`. Only cittert 0.1.0 may run it: they stand for the files that its users have kept."""

import pickle
from pathlib import Path

import numpy as np
import program

import cittert as ct

assert ct.__version__ == "0.1.0"
stored = Path(__file__).parent / "stored"
data = program.observation()
kept = {"plans": program.plans(), "models": program.models(), "beams": program.beams(), "visibilities": data}
for name, value in kept.items():
    (stored / f"{name}.pickle").write_bytes(pickle.dumps(value, protocol=4))
data.write(stored / "table.npz")
for name in "table.txt", "table.txt.gz":
    data.replace(frequency=program.CHANNELS[0]).write(stored / name)
np.savez_compressed(stored / "results.npz", **program.results())
