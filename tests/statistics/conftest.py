"""These tests share the support modules of the package's own."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "bindings/python/tests"))
