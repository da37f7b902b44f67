"""An `Imager` as the plain data that a pickle holds."""

from __future__ import annotations

from typing import Any

from .._base.notices import silenced
from .._data import stored_form
from .grid import Grid
from .imager import Imager


def stored(imager: Imager) -> dict[str, Any]:
    rows = stored_form.pickled(imager.data._replace(origin=None))
    return {"rows": rows, "options": imager.options, "robust": imager.robust, "grid": imager.grid._asdict()}


def restored(state: dict[str, Any]) -> Imager:
    # Any doubts about the options were voiced when the image was made.
    with silenced():
        grid = Grid(**state["grid"])
        return Imager(stored_form.unpickled(state["rows"]), state["options"], state["robust"], lambda *_: grid)
