"""Sky models. Each keeps what it was given; the binding converts and checks it on every call."""

import dataclasses
import os
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

from . import _convert, _core
from ._files.fits_image import read_sky
from ._pickling import Record

Origin = Literal["upper", "lower"]


class Model(Record):
    """A component, or a sum of them. Models add with ``+`` and ``sum()``."""

    __module__ = "cittert"
    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def components(self) -> tuple["Component", ...]: ...

    def __add__(self, other: "Model") -> "Sum":
        return Sum((self, other)) if isinstance(other, Model) else NotImplemented

    def __radd__(self, other: int) -> "Sum":
        return Sum((self,)) if type(other) is int and other == 0 else NotImplemented


@dataclass(eq=False, slots=True, kw_only=True)
class Component(Model):
    """One piece of the sky. A leading axis on any field makes a batch.

    A component borrows its arrays: change them, or assign to its fields, between calls.

    Attributes:
        pa: The position angle, in radians east of north.
        dra, ddec: The offset of the centre to the east and to the north, in radians.
        spectral_index: Scales the flux in each row by ``(frequency / reference_frequency) ** spectral_index``.
        reference_frequency: In Hz.
    """

    __module__ = "cittert"

    # What the binding reads: the core's name for this kind, and the fields that hold numbers.
    _kind: ClassVar[str] = "Component"
    _fields: ClassVar[tuple[str, ...]] = ()

    pa: Any = 0.0
    dra: Any = 0.0
    ddec: Any = 0.0
    spectral_index: Any = None
    reference_frequency: Any = None

    @property
    def components(self) -> tuple["Component", ...]:
        """This component alone, as in a sum of one."""
        return (self,)


@dataclass(eq=False, init=False)
class Sum(Model):
    """Models that a plan evaluates together, in one pass over the data. ``a + b`` makes one."""

    __module__ = "cittert"
    __slots__ = ("components",)

    components: tuple[Component, ...]

    def __init__(self, components: Iterable[Model]) -> None:
        self.components = ()
        for model in components:
            if not isinstance(model, Model):
                raise TypeError(f"components must be models, not {type(model).__name__}")
            self.components += model.components


_Kind = TypeVar("_Kind", bound=Component)


def _core_kind(cls: type[_Kind]) -> type[_Kind]:
    cls.__module__ = "cittert"
    cls._kind = cls.__name__
    fields = sorted(dataclasses.fields(cls), key=lambda field: bool(field.kw_only))
    cls._fields = tuple(field.name for field in fields if field.name != "origin")
    return cls


@_core_kind
@dataclass(eq=False, slots=True)
class Image(Component):
    """An image of any shape, centred on pixel ``[rows // 2, columns // 2]``, with east to the left.

    Attributes:
        pixels: In Jy/pixel, of shape (rows, columns).
        pixel_size: In radians; at most 1 / (2 × the longest baseline).
        origin: "upper" puts north in row 0; "lower" puts south there, as FITS does.
    """

    pixels: Any
    pixel_size: Any
    _: KW_ONLY
    origin: Origin = "upper"

    @classmethod
    def from_fits(
        cls, path: str | os.PathLike[str], *, hdu: int | str | None = None, blank: float | None = None, **options: Any
    ) -> "Image":
        """Reads a FITS image in Jy/pixel, Jy/beam or Jy/sr.

        Args:
            hdu: Its number or name. By default the first that holds an image.
            blank: The value, in Jy/pixel, for pixels that are NaN. By default they are an error.
            options: Those of any component. The reference pixel goes at `dra` and `ddec`, and `pa` turns about it.
        """
        sky = read_sky(path, hdu, blank, cube=False)
        return cls(sky.pixels[0], sky.pixel_size, origin="lower", **sky.placed(options))


@_core_kind
@dataclass(eq=False, slots=True)
class Cube(Component):
    """One image for each frequency. Each row of the data sees the plane at its frequency.

    Attributes:
        pixels: In Jy/pixel, of shape (planes, rows, columns).
        pixel_size: In radians.
        frequency: That of each plane, in Hz, rising or falling.
        origin: As for `Image`.
    """

    pixels: Any
    pixel_size: Any
    frequency: Any
    _: KW_ONLY
    origin: Origin = "upper"

    @classmethod
    def from_fits(
        cls, path: str | os.PathLike[str], *, hdu: int | str | None = None, blank: float | None = None, **options: Any
    ) -> "Cube":
        """Reads a FITS cube with an axis of frequency, wavelength or velocity, as `Image.from_fits` reads an image."""
        sky = read_sky(path, hdu, blank, cube=True)
        return cls(sky.pixels, sky.pixel_size, sky.frequency, origin="lower", **sky.placed(options))


@_core_kind
@dataclass(eq=False, slots=True)
class Points(Component):
    """Unresolved sources at any positions, which turn and move together like the pixels of an image.

    Attributes:
        east, north: The offset of each from the component's centre, in radians.
        flux: That of each, in Jy.
    """

    east: Any
    north: Any
    flux: Any


@dataclass(eq=False, slots=True, kw_only=True)
class _Axisymmetric(Component):
    inc: Any = 0.0

    def to_image(self, shape: int | tuple[int, int], pixel_size: Any, *, origin: Origin = "upper") -> Image:
        """This component as an `Image` centred on it, which a primary beam attenuates pixel by pixel.

        The two have the same visibilities on baselines up to 1 / (4 `pixel_size`), when the component ends 40
        pixels inside the edge. To that end the pixels are band-limited: they ring beside sharp features.
        """
        size = _convert.number("pixel_size", pixel_size)
        return Image(
            _core.to_image(self, _convert.image_shape(shape), size, origin),
            size,
            origin=origin,
            dra=self.dra,
            ddec=self.ddec,
            spectral_index=self.spectral_index,
            reference_frequency=self.reference_frequency,
        )


@_core_kind
@dataclass(eq=False, slots=True)
class Profile(_Axisymmetric):
    """An axisymmetric disc, linear between its radii and zero outside them. Its flux scales with ``|cos inc|``.

    Attributes:
        radius: In radians, increasing, spaced in any way.
        intensity: At each radius, in Jy/sr.
        inc: The inclination, in radians; 0 is face-on.
    """

    radius: Any
    intensity: Any


@_core_kind
@dataclass(eq=False, slots=True)
class Point(_Axisymmetric):
    """An unresolved source of `flux` Jy."""

    flux: Any


@_core_kind
@dataclass(eq=False, slots=True)
class Gaussian(_Axisymmetric):
    """A Gaussian of `flux` Jy as observed, with a standard deviation of `sigma` radians in its own plane."""

    flux: Any
    sigma: Any


@_core_kind
@dataclass(eq=False, slots=True)
class Disk(_Axisymmetric):
    """A uniformly bright disk of `flux` Jy as observed, and of `radius` radians."""

    flux: Any
    radius: Any


@_core_kind
@dataclass(eq=False, slots=True)
class Ring(_Axisymmetric):
    """A thin ring of `flux` Jy as observed and of `radius` radians, blurred in its own plane by a Gaussian with a
    standard deviation of `sigma` radians."""

    flux: Any
    radius: Any
    sigma: Any


@_core_kind
@dataclass(eq=False, slots=True)
class Sphere(_Axisymmetric):
    """A uniform, optically thin sphere of `flux` Jy and of `radius` radians. `inc` flattens it by ``|cos inc|``."""

    flux: Any
    radius: Any
