"""A fit keeps to itself: to its own thread's warnings, and to memory in proportion to its data."""

import re
import threading
import warnings
from pathlib import Path

import numpy as np
import pytest
from isolation import with_peak_memory

import cittert as ct

from .support import observed

DATA = observed(ct.Point(0.2), rows=200)


def test_a_fit_in_another_thread_leaves_warnings_alone():
    is_searching, may_end = threading.Event(), threading.Event()

    def sky(flux):
        if flux != 0.1:
            is_searching.set()
            may_end.wait(30)
        return ct.Point(flux)

    ct.fit(ct.Point, DATA, {"flux": 0.1})  # SciPy's imports add filters
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        before, thread = list(warnings.filters), threading.Thread(target=ct.fit, args=(sky, DATA, {"flux": 0.1}))
        thread.start()
        assert is_searching.wait(30)
        during = list(warnings.filters)
        ct.fit(ct.Point, DATA, {"flux": ct.Parameter(0.1, high=0.15)})
        may_end.set()
        thread.join()
        assert during == before == warnings.filters
    assert "flux ended on a bound" in str(caught[0].message)
    assert {warning.filename for warning in caught} == {__file__}


def test_no_module_changes_the_filters():
    changes = re.compile("catch_warnings|simplefilter|filterwarnings|resetwarnings")
    assert [path.name for path in Path(ct.__file__).parent.rglob("*.py") if changes.search(path.read_text())] == []


def test_large_dataset_numbers_cost_little():
    dataset = np.repeat([0, 20240], 100)
    data = observed(ct.Point(0.2), rows=200, dataset=dataset)

    def sky(flux, scale):
        return ct.Point(flux), ct.Calibration(weight_scale=np.where(np.arange(20241) == 0, 1, scale))

    ct.fit(ct.Point, DATA, {"flux": 0.1})
    fit, peak = with_peak_memory(ct.fit, sky, data, {"flux": 0.1, "scale": 2})
    chi2 = np.sum((data.weights * abs(data.vis - fit.values["flux"]) ** 2)[dataset > 0])
    assert fit.values["scale"] == pytest.approx(200 / chi2, rel=1e-3)
    assert peak < 100e6
