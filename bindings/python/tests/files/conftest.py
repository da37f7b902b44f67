import pytest

import cittert as ct


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file."""

    def read(text, name="table.txt", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return ct.read(tmp_path / name, **options)

    return read
