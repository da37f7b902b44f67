import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def folder(request, tmp_path_factory):
    """Where the module's SCRIPT has written its files, in CASA's own Python."""
    if "CITTERT_CASA_ENV" not in os.environ:
        pytest.skip("these need CASA; run make test-casa")
    folder = tmp_path_factory.mktemp("casa")
    python = Path(os.environ["CITTERT_CASA_ENV"], "bin", "python")
    settings = os.environ | {"CASASITECONFIG": str(HERE / "site_config.py"), "HOME": str(folder)}
    subprocess.run([python, HERE / request.module.SCRIPT], cwd=folder, env=settings, check=True)
    return folder
