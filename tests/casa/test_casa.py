"""Files that CASA itself has exported, imported, concatenated and split. `make test-casa` runs these."""

import numpy as np
import pytest
from windows import CASES, CHANNELS

import cittert as ct

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SCRIPT = "make_files.py"


def frequencies(path, windows):
    """As (windows, channels), with each channel found by the number that its visibility holds."""
    parts = [ct.read(path, spw=window) for window in range(windows)]
    return np.array([[part.frequency[part.vis == n + 1].mean() for n in range(CHANNELS)] for part in parts])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_channels_keep_their_frequencies_through_uvfits(folder, case):
    original, exported, imported = (
        frequencies(folder / f"{case.name}.{kind}", len(case.directions)) for kind in ("ms", "uvfits", "imported.ms")
    )
    np.testing.assert_allclose(original, case.frequencies, rtol=1e-12)
    if case.telescope == "WSRT":
        # exportuvfits moves these windows by a channel, so only the steps can be compared.
        np.testing.assert_allclose(np.diff(exported), np.diff(original))
        return
    np.testing.assert_allclose(exported, original, rtol=1e-12)
    # CASA's own round trip turns a window that runs against the first one, unless it is ALMA's.
    if case.telescope == "ALMA" or len(set(case.directions)) == 1:
        np.testing.assert_allclose(imported, original, rtol=1e-12)


@pytest.mark.parametrize("case", [case for case in CASES if len(case.directions) > 1], ids=lambda case: case.name)
def test_windows_that_are_exported_as_setups(folder, case):
    path = folder / f"{case.name}.freqsel.uvfits"
    assert set(ct.read(path).spw) == {0, 1}
    if case.telescope == "WSRT":
        np.testing.assert_allclose(np.diff(frequencies(path, 2)), np.diff(case.frequencies))
    else:
        np.testing.assert_allclose(frequencies(path, 2), case.frequencies, rtol=1e-12)


def test_a_weight_spectrum_in_one_part_of_a_concatenation(folder):
    assert list(ct.read(folder / "joined.ms").weights) == [2 * 7] * 12 + [2 * 3] * 12


@pytest.mark.parametrize(("column", "weight"), [("data", 2 * 16), ("corrected", 2 * 7)])
def test_each_column_has_the_weights_that_split_averages(folder, column, weight):
    np.testing.assert_allclose(ct.read(folder / f"{column}.ms").weights / 2, weight, rtol=1e-6)
    np.testing.assert_allclose(ct.read(folder / "early.ms", data_column=column).weights, weight, rtol=1e-6)
