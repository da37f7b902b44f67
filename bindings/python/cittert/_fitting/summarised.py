"""An observation that keeps what fits work out from it."""

from __future__ import annotations

from functools import cached_property

from .._data.spectral_nodes import Thinner
from .._data.totals import Totals
from .._observation.visibilities import Visibilities


class Summarised(Visibilities):
    """Made for one fit or one command. A caller's own keeps nothing, since its arrays may change between fits."""

    @classmethod
    def of(cls, data: Visibilities) -> Summarised:
        if isinstance(data, Summarised):
            return data
        made = object.__new__(cls)
        made._hold(data._data)
        return made

    @cached_property
    def totals(self) -> Totals:
        return Totals.of(self._data)

    @cached_property
    def thinner(self) -> Thinner | None:
        return Thinner.of(self._data)
