"""Draws imaging.png and profiles.png, by running the examples of the pages that show them.

Run it from the repository's root: python docs/figures/pages.py
"""

import contextlib
import re
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

folder = Path(__file__).resolve().parent
for page, dots_per_inch in {"imaging": 110, "profiles": 150}.items():
    path, names = folder / f"{page}.png", {}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for block in re.findall(r"```python\n(.*?)```", (folder.parent / f"{page}.md").read_text(), re.DOTALL):
            exec(block, names)
    plt.savefig(path, dpi=dots_per_inch)
    # A palette makes the file a third of the size.
    Image.open(path).convert("RGB").quantize(255, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
