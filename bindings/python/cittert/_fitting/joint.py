"""All the data of a fit, each under its key and with the scales of its weights."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._closures.closures import Closures
from .._engine.calibration import Calibration
from .._engine.gain_solutions import GainSolutions
from .._engine.plan import Plan
from .._observation.visibilities import Visibilities
from .closure_measurements import ClosureMeasurements
from .free_gains import Freedom
from .function import Skies, Sky
from .measurements import Equations, Scatter, Spots
from .parameters import Floats
from .planner import Planner
from .visibility_measurements import VisibilityMeasurements

Data = Visibilities | Plan | Closures


class Scaling(NamedTuple):
    """Factors on the weights. One that all datasets share is applied to the sums, so that they still share nodes."""

    shared: float = 1.0
    each: Floats | None = None
    normalisation: float = 0.0
    """The log-likelihood at a χ² of 0, under `shared`."""

    def applied(self, sky: Sky) -> Sky:
        if self.each is None:
            return sky
        return Sky(sky.model, dataclasses.replace(sky.calibration or Calibration(), weight_scale=self.each))


class Joint:
    """Its sums have the scaled weights. Its methods are those of its parts, and take a sky for each key."""

    def __init__(self, parts: dict[Any, VisibilityMeasurements]) -> None:
        self.parts = parts
        self._scalings = dict.fromkeys(parts, Scaling())

    @classmethod
    def of(cls, data: Data | Mapping[Any, Data], options: dict[str, Any]) -> Joint:
        if not isinstance(data, Mapping):
            return cls({None: _measurements("data", data, options)})
        if not data or None in data:
            raise ValueError("a dictionary of data needs at least one key, and None cannot be one")
        # Plans and closures have options of their own.
        takers = [key for key, one in data.items() if isinstance(one, Visibilities)] or list(data)
        return cls({key: _measurements(f"data[{key!r}]", data[key], options if key in takers else {}) for key in data})

    @property
    def count(self) -> float:
        return sum(part.count for part in self.parts.values())

    @property
    def scales(self) -> dict[Any, Floats]:
        """For each key, the factor on each dataset's weights."""
        return {
            key: np.full(self.parts[key].plan.datasets, shared) if each is None else each
            for key, (shared, each, _) in self._scalings.items()
        }

    def scale(self, key: Any, scales: Floats, sky: Sky) -> None:
        """Sets those factors. `sky` is any valid model that leaves the weights as they are."""
        # The priors on gains are not scaled with the weights.
        if (scales != scales[0]).any() or (self.parts[key].plan.gains and scales[0] != 1):
            self._scalings[key] = Scaling(each=scales)
            return
        part, shared = self.parts[key], float(scales[0])
        at_zero = float(part.log_likelihoods(sky) + part.chi2(sky) / 2) if shared != 1 else 0.0
        self._scalings[key] = Scaling(shared, None, at_zero + part.count / 2 * np.log(shared))

    def scatter(self, key: Any, sky: Sky) -> Scatter:
        """On the weights as they were given, but with any gains solved under the scaled ones."""
        part, scaling = self.parts[key], self._scalings[key]
        if scaling.each is None or not part.plan.gains:
            return part.scatter(sky)
        scatter = part.scatter(scaling.applied(sky))
        return scatter._replace(chi2=scatter.chi2 / scaling.each)

    def find_gains(self, key: Any, sky: Sky) -> bool:
        if is_found := self.parts[key].find_gains(sky):
            self.scale(key, self.scales[key], sky)
        return is_found

    def fit_widths(self, key: Any, sky: Sky) -> bool:
        return self.parts[key].fit_widths(self._scalings[key].applied(sky))

    def gains(self, skies: Skies) -> dict[Any, GainSolutions | None]:
        return {key: part.gains(sky) for key, (part, _, sky) in zip(self.parts, self._each(skies), strict=True)}

    def is_like(self, other: Joint) -> bool:
        """Whether a copy still has the same scales and the same priors on gains."""
        has_same_gains = all(part.plan.gains == other.parts[key].plan.gains for key, part in self.parts.items())
        return has_same_gains and all(map(np.array_equal, self.scales.values(), other.scales.values()))

    def copy(self) -> Joint:
        other = Joint({key: part.copy() for key, part in self.parts.items()})
        other._scalings = dict(self._scalings)
        return other

    def prepare(self, skies: Skies, ahead: int) -> bool:
        changes = [part.prepare(skies[key], ahead) for key, part in self.parts.items()]
        return any(changes)

    def chi2(self, skies: Skies) -> Any:
        return sum(scaling.shared * part.chi2(sky) for part, scaling, sky in self._each(skies))

    def marginal_chi2(self, skies: Skies) -> float:
        return sum(scaling.shared * part.marginal_chi2(sky) for part, scaling, sky in self._each(skies))

    def given_chi2(self, skies: Skies) -> float:
        """Of one model, on the weights as they were given."""
        return float(sum(part.chi2(skies[key]) for key, part in self.parts.items()))

    def log_likelihoods(self, batch: Skies, walkers: int) -> Floats:
        total = np.zeros(walkers)
        for part, (shared, _, normalisation), sky in self._each(batch):
            part.admit(sky, walkers)
            total += part.log_likelihoods(sky) if shared == 1 else normalisation - shared * part.chi2(sky) / 2
        return total

    def normal_equations(self, batch: Skies, walkers: int, centre: Skies) -> Equations:
        matrix, vector = np.zeros((walkers, walkers)), np.zeros(walkers)
        for part, scaling, moved, still in self._each(batch, centre):
            part.admit(moved, walkers)
            own = part.normal_equations(moved, walkers, still)
            matrix += scaling.shared * own.matrix
            vector += scaling.shared * own.vector
        return Equations(matrix, vector)

    def signal(self, batch_of_one: Skies, centre: Skies) -> float:
        each = self._each(batch_of_one, centre)
        return float(np.sqrt(sum(scaling.shared * part.signal(*skies) ** 2 for part, scaling, *skies in each)))

    def is_blind_to(self, batch_of_one: Skies, centre: Skies) -> bool | None:
        answers = [part.is_blind_to(*skies) for part, _, *skies in self._each(batch_of_one, centre)]
        return False if False in answers else True if True in answers else None

    def spots(self, key: Any, sky: Sky, around: Sky, each: int = 1) -> Spots | None:
        scaling = self._scalings[key]
        if (spots := self.parts[key].spots(scaling.applied(sky), around, each)) is None:
            return None
        factor = float(np.sqrt(scaling.shared))
        return spots._replace(found=[spot._replace(significance=factor * spot.significance) for spot in spots.found])

    def notes(self, best: Skies) -> list[str]:
        return [about(key, note) for key, part in self.parts.items() for note in part.notes(best[key])]

    def about_degeneracy(self) -> str:
        # Calibrated visibilities see whatever free gains hide.
        return min(self.parts.values(), key=lambda part: sum(Freedom.of(part.plan))).about_degeneracy()

    def _each(self, *skies: Skies) -> Iterator[tuple[Any, ...]]:
        for key, part in self.parts.items():
            scaling = self._scalings[key]
            yield part, scaling, *(scaling.applied(one[key]) for one in skies)


def about(key: Any, clause: str) -> str:
    """The clause, after the key of the data that it is about."""
    return clause if key is None else f"in {key}, {clause}"


def unkeyed(values: dict[Any, Any]) -> Any:
    """The dictionary of a joint fit, or else its only value."""
    return values.get(None, values)


def keyed(value: Any) -> dict[str | None, Any]:
    """The reverse of `unkeyed`, with words for keys, since JSON has no others."""
    return {str(key): one for key, one in value.items()} if isinstance(value, dict) else {None: value}


def _measurements(name: str, data: Data, options: dict[str, Any]) -> VisibilityMeasurements:
    if isinstance(data, Closures):
        return ClosureMeasurements.of(data, options)
    if not isinstance(data, Visibilities | Plan):
        found = type(data).__name__
        raise TypeError(f"{name} must be Visibilities, Closures or a Plan, not {found}; cittert.read opens files")
    return VisibilityMeasurements(Planner(data, options))
