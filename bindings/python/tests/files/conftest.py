import pytest

import cittert as ct


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file."""

    def read(text, name="table.txt", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return ct.read(tmp_path / name, **options)

    return read


@pytest.fixture(scope="session")
def mosaic_path(tmp_path_factory):
    """Three fields, by 12 m and by 7 m dishes. Tests must leave it as it is."""
    from .mosaics import write_mosaic

    return write_mosaic(tmp_path_factory.mktemp("mosaic") / "mosaic.ms", dishes=(12.0, 7.0))


@pytest.fixture
def mosaic(mosaic_path):
    return ct.read(mosaic_path)
