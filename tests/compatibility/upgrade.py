"""Applies the changelog's upgrade steps to a copy of the last release's manual and examples: upgrade.py FOLDER."""

import sys
from pathlib import Path

# (file, old text, new text) for each block that a step changes.
STEPS = [("examples/known_answers.py", "data, guess, device", "data, guess, trust_weights=True, device")]

for name, old, new in STEPS:
    path = Path(sys.argv[1]) / name
    assert old in path.read_text(), (name, old)
    path.write_text(path.read_text().replace(old, new))
