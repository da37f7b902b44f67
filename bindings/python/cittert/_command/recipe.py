"""A sum of closed forms, as `--model` and `--fix` state it: its parameters' names, units and bounds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._core import ARCSEC, DEG, field_range
from .._engine.models import Component, Disk, Gaussian, Point, Ring, Sersic, Spergel, Sphere, Sum

# One component's fields, in the command's units.
Values = dict[str, float]


class Kind(NamedTuple):
    make: Any
    shape: tuple[str, ...]
    """Its fields besides the flux and the geometry. The first is its size."""
    reach: tuple[float, ...] = ()
    """How much of each of those a picture must hold."""


class Field(NamedTuple):
    unit: str
    low: float = -np.inf
    high: float = np.inf


KINDS = {
    "point": Kind(Point, ()),
    "gaussian": Kind(Gaussian, ("sigma",), (3,)),
    "disk": Kind(Disk, ("radius",), (1.2,)),
    "ring": Kind(Ring, ("radius", "sigma"), (1.1, 3)),
    "sphere": Kind(Sphere, ("radius",), (1.2,)),
    "sersic": Kind(Sersic, ("radius", "index"), (3, 0)),
    "spergel": Kind(Spergel, ("radius", "nu"), (3, 0)),
}
FIELDS = {
    "flux": Field("Jy"),
    "radius": Field("arcsec", *field_range("Ring", "radius")),
    "sigma": Field("arcsec", *field_range("Ring", "sigma")),
    "index": Field("", *field_range("Sersic", "index")),
    "nu": Field("", *field_range("Spergel", "nu")),
    "inc": Field("deg", 0, 90),
    "pa": Field("deg"),
    "dra": Field("arcsec"),
    "ddec": Field("arcsec"),
}
GEOMETRY = ("inc", "pa", "dra", "ddec")
UNITS = {"Jy": 1.0, "arcsec": ARCSEC, "deg": DEG, "": 1.0}


def centre_of(values: Values) -> complex:
    """East + i north, in arcsec."""
    return complex(values["dra"], values["ddec"])


def in_radians(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value * UNITS[FIELDS[name].unit] for name, value in values.items()}


class Part(NamedTuple):
    """One component of the sum. Equal parts can change places."""

    kind: str
    held: tuple[tuple[str, float], ...] = ()

    @property
    def shape(self) -> tuple[str, ...]:
        return KINDS[self.kind].shape

    @property
    def fields(self) -> tuple[str, ...]:
        return ("flux", *self.shape, *GEOMETRY) if self.shape else ("flux", "dra", "ddec")

    @property
    def is_placed(self) -> bool:
        return {"dra", "ddec"} <= dict(self.held).keys()

    def component(self, values: Mapping[str, Any]) -> Component:
        made: Component = KINDS[self.kind].make(**in_radians(values))
        return made

    def reach(self, values: Values) -> float:
        """How far from its centre it shows, in arcsec."""
        return float(np.dot(KINDS[self.kind].reach, [values[name] for name in self.shape]))


@dataclass(frozen=True)
class Recipe:
    """
    Attributes:
        concentric: Whether all parts but the points share one geometry.
    """

    parts: tuple[Part, ...]
    concentric: bool = False

    @classmethod
    def parse(cls, text: str, fixed: Mapping[str, float], concentric: bool) -> Recipe:
        """Names in `fixed` that this sum lacks are passed over."""
        kinds = [word.strip().lower() for word in text.split("+")]
        for kind in kinds:
            if kind not in KINDS:
                raise ValueError(
                    f"--model has no component {kind!r}; join any of {', '.join(KINDS)} with +, "
                    "or give rotating, keplerian or profile alone"
                )
        free = cls(tuple(map(Part, kinds)), concentric)
        parts = []
        for kind, names in zip(kinds, free.names, strict=True):
            held = {name: fixed[full] for name, full in names.items() if full in fixed}
            # A face-on component has no position angle.
            parts.append(Part(kind, tuple(({"pa": 0.0} | held if held.get("inc") == 0 else held).items())))
        if all(len(part.held) == len(part.fields) for part in parts):
            raise ValueError("--fix leaves no parameter to fit")
        return cls(tuple(parts), concentric)

    @property
    def name(self) -> str:
        return "+".join(part.kind for part in self.parts)

    @cached_property
    def labels(self) -> list[str]:
        """Such as ring1, ring2 and point."""
        kinds = [part.kind for part in self.parts]
        return [
            f"{kind}{kinds[: k + 1].count(kind)}" if kinds.count(kind) > 1 else kind for k, kind in enumerate(kinds)
        ]

    @cached_property
    def names(self) -> list[dict[str, str]]:
        """For each part, the parameter that each of its fields takes."""

        def is_bare(part: Part, name: str) -> bool:
            return len(self.parts) == 1 or (self.concentric and bool(part.shape) and name in GEOMETRY)

        return [
            {name: name if is_bare(part, name) else f"{label}_{name}" for name in part.fields}
            for part, label in zip(self.parts, self.labels, strict=True)
        ]

    @cached_property
    def fields(self) -> dict[str, str]:
        """The field that each parameter is, with shared ones last."""
        fields = {full: name for names in self.names for name, full in names.items()}
        return dict(sorted(fields.items(), key=lambda item: item[0] == item[1]))

    def by_part(self, parameters: Mapping[str, float]) -> list[Values]:
        return [{name: parameters[full] for name, full in names.items()} for names in self.names]

    def model(self, **parameters: Any) -> Sum:
        pairs = zip(self.parts, self.by_part(parameters), strict=True)
        return Sum(part.component(values) for part, values in pairs)

    def in_order(self, values: Sequence[Values]) -> list[Values]:
        """With equal parts sorted: concentric ones from the smallest, and others from the brightest."""
        ordered = list(values)
        for part in set(self.parts):
            places = [k for k, other in enumerate(self.parts) if other == part]
            by_size = self.concentric and part.shape
            keys = [values[k][part.shape[0]] if by_size else -abs(values[k]["flux"]) for k in places]
            for place, source in zip(places, np.argsort(keys, kind="stable"), strict=True):
                ordered[place] = values[places[source]]
        return ordered


def check_fixed(fixed: Mapping[str, float], fields: Mapping[str, Field]) -> None:
    for name, value in fixed.items():
        if name not in fields:
            raise ValueError(f"--fix names {name}, but the model has {', '.join(fields)}")
        unit, low, high = fields[name]
        if not low <= value <= high:
            raise ValueError(f"--fix gives {name}={value:g}, but that must be from {low:g} to {high:g} {unit}".strip())
