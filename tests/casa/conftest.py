import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def made_by(tmp_path_factory):
    """Run a script in CASA's own Python, and return the folder that it wrote to."""

    def made_by(script):
        if "CITTERT_CASA_ENV" not in os.environ:
            pytest.skip("these need CASA; run make test-casa")
        folder = tmp_path_factory.mktemp("casa")
        python = Path(os.environ["CITTERT_CASA_ENV"], "bin", "python")
        settings = os.environ | {"CASASITECONFIG": str(HERE / "site_config.py"), "HOME": str(folder)}
        subprocess.run([python, HERE / script], cwd=folder, env=settings, check=True)
        return folder

    return made_by
