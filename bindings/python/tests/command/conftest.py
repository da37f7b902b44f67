import json
from pathlib import Path

import pytest

from cittert._command.main import main


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def fitted():
    """The JSON of `cittert fit` on a path, or on visibilities."""

    def fitted(source, options, figures=False):
        if not isinstance(source, Path):
            source.write("sky.npz")
            source = Path("sky.npz")
        assert main(["fit", str(source), *options.split(), *([] if figures else ["--no-figures"])]) == 0
        return json.loads(Path("cittert-fit", source.name.partition(".")[0], "fit.json").read_text())

    return fitted
