"""Draws imaging.png, by running the examples of imaging.md.

Run it from the repository's root: python docs/figures/imaging.py
"""

import contextlib
import re
import tempfile
from pathlib import Path

from PIL import Image

path = Path(__file__).resolve().with_suffix(".png")
page = {}
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    for block in re.findall(r"```python\n(.*?)```", (path.parents[1] / "imaging.md").read_text(), re.DOTALL):
        exec(block, page)
page["figure"].savefig(path, dpi=110)
# A palette makes the file a third of the size.
Image.open(path).convert("RGB").quantize(255, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
