"""Sky models. Each keeps what it was given; the binding converts and checks it on every call."""

import copy
import dataclasses
import functools
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

import numpy as np

from .. import _core
from .._base import convert
from .._base.fits_image import read_sky
from .._base.pickling import Record
from . import arithmetic

Origin = Literal["upper", "lower"]
_Model = TypeVar("_Model", bound="Model")
_Part = TypeVar("_Part")

# The fields that count as not set while they hold these very values, and then have no derivative.
_UNSET = {"blur_sigma": None, "mode": 0, "mode_angle": 0, "aspect": 0, "optically_thin": False}
# The fields that hold a word, which the core does not take as an array and a batch has once.
WORD_FIELDS = ("origin", "frame")


@functools.cache
def _field_names(kind: Any) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(kind))


def with_fields(part: _Part, fields: Mapping[str, Any]) -> _Part:
    """A copy of a component or a calibration, with new values for these fields."""
    part = copy.copy(part)
    for name, value in fields.items():
        setattr(part, name, value)
    return part


class Model(Record):
    """A component, or a sum of them. Models add with ``+`` and ``sum()``, and scale with ``*``.

    `*`, `shift` and `blur` give a new model with other fields. Each takes a number, or one for each walker. `*`
    scales each component's `flux`, `pixels` or `intensity`, `shift` adds to its `dra` and `ddec`, and `blur` adds to
    its `blur_sigma` in quadrature.
    """

    __module__ = "cittert"
    __slots__ = ()
    # So that NumPy leaves ``array * model`` to the model.
    __array_priority__ = 1000

    if TYPE_CHECKING:

        @property
        def components(self) -> tuple["Component", ...]: ...

    def __add__(self, other: "Model") -> "Sum":
        return Sum((self, other)) if isinstance(other, Model) else NotImplemented

    def __radd__(self, other: int) -> "Sum":
        return Sum((self,)) if isinstance(other, int | np.integer) and other == 0 else NotImplemented

    def _changed(self: _Model, fields: Callable[["Component"], dict[str, Any]]) -> _Model:
        """A model of the same form, with new values for these fields of each component."""
        parts = [with_fields(part, fields(part)) for part in self.components]
        return parts[0] if isinstance(self, Component) else Sum(parts)  # type: ignore[return-value]

    def __mul__(self: _Model, factor: Any) -> _Model:
        if isinstance(factor, Model):
            return NotImplemented

        def scaled(part: Component) -> dict[str, Any]:
            names = {part._linear, "back_intensity"} & {*part._fields}
            return {name: arithmetic.scaled(part._kind, name, getattr(part, name), factor) for name in names}

        return self._changed(scaled)

    __rmul__ = __mul__

    def shift(self: _Model, dra: Any = 0.0, ddec: Any = 0.0) -> _Model:
        """This model moved to the east and to the north, in radians."""
        shifts = {"dra": dra, "ddec": ddec}
        return self._changed(
            lambda part: {name: arithmetic.shifted(name, getattr(part, name), shifts[name]) for name in shifts}
        )

    def blur(self: _Model, sigma: Any) -> _Model:
        """This model convolved with a round Gaussian on the sky, whose standard deviation is `sigma` radians."""
        return self._changed(lambda part: {"blur_sigma": arithmetic.blurred(part.blur_sigma, sigma)})

    def to_image(
        self,
        shape: int | tuple[int, int],
        pixel_size: Any,
        *,
        origin: Origin = "upper",
        dra: Any = None,
        ddec: Any = None,
        frequency: Any = None,
    ) -> "Image":
        """This model as an `Image`, which a primary beam attenuates pixel by pixel.

        The two have the same visibilities on baselines up to 1 / (4 `pixel_size`), when the model ends 40 pixels
        inside the edge. To that end the pixels are band-limited: they ring beside sharp features.

        Args:
            dra, ddec: The image's centre. By default that of a component, or the phase centre for a sum.
            frequency: In Hz, at which to show the sky. Without it the image takes the model's spectral index, and a
                line or a sum of different spectra is an error.
        """
        size, sides = convert.number("pixel_size", pixel_size), convert.image_shape(shape)
        at = None if frequency is None else convert.number("frequency", frequency)
        if isinstance(self, Component) and dra is None and ddec is None:
            placing = {"dra": self.dra, "ddec": self.ddec}
            drawn = self if at is None else self._changed(lambda _: {"dra": 0.0, "ddec": 0.0})
            pixels = _core.to_image(drawn, sides, size, origin, None, at)
        else:
            given = {"dra": dra, "ddec": ddec}
            placing = {name: 0.0 if value is None else convert.number(name, value) for name, value in given.items()}
            pixels = _core.to_image(self, sides, size, origin, (placing["dra"], placing["ddec"]), at)
        if at is None and self.components:
            first = self.components[0]
            placing |= {"spectral_index": first.spectral_index, "reference_frequency": first.reference_frequency}
        return Image(pixels, size, origin=origin, **placing)


@dataclass(eq=False, slots=True, kw_only=True)
class Component(Model):
    """One piece of the sky. A leading axis on any field makes a batch.

    A component borrows its arrays: change them, or assign to its fields, between calls. Every kind takes the keywords
    below. Profiles and closed forms also take `inc`, the inclination in radians, of which 0 is face-on.

    Attributes:
        pa: The position angle of the major axis, or of an image's north, in radians east of north.
        dra, ddec: The offset of the centre to the east and to the north, in radians, applied after `pa`.
        spectral_index: Scales the flux in each row by ``(frequency / reference_frequency) ** spectral_index``.
        reference_frequency: In Hz.
        blur_sigma: The standard deviation of a round Gaussian on the sky that it is convolved with, as `blur` sets it.
    """

    __module__ = "cittert"

    # What the binding reads: the core's name for this kind, and the fields that hold numbers.
    _kind: ClassVar[str] = "Component"
    _fields: ClassVar[tuple[str, ...]] = ()
    # The field that its visibilities are proportional to.
    _linear: ClassVar[str] = "flux"

    pa: Any = 0.0
    dra: Any = 0.0
    ddec: Any = 0.0
    spectral_index: Any = None
    reference_frequency: Any = None
    blur_sigma: Any = None

    @property
    def components(self) -> tuple["Component", ...]:
        """This component alone, as in a sum of one."""
        return (self,)

    def __copy__(self: Any) -> Any:
        # A fit copies each walker's model, and the default goes the slow way of a pickle.
        twin = object.__new__(type(self))
        for name in _field_names(self.__class__):
            setattr(twin, name, getattr(self, name))
        if hasattr(self, "__dict__"):
            vars(twin).update(vars(self))
        return twin

    def _is_unset(self, name: str) -> bool:
        value = getattr(self, name)
        return name in _UNSET and type(value) is type(_UNSET[name]) and value == _UNSET[name]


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


def core_kind(cls: type[_Kind]) -> type[_Kind]:
    cls.__module__ = "cittert"
    cls._kind = cls.__name__
    fields = sorted(dataclasses.fields(cls), key=lambda field: bool(field.kw_only))
    cls._fields = tuple(field.name for field in fields if field.name not in WORD_FIELDS)
    return cls


@core_kind
@dataclass(eq=False, slots=True)
class Image(Component):
    """An image of any shape, centred on pixel ``[rows // 2, columns // 2]``, with east to the left.

    Attributes:
        pixels: In Jy/pixel, of shape (rows, columns).
        pixel_size: In radians; at most 1 / (2 × the longest baseline).
        origin: "upper" puts north in row 0; "lower" puts south there, as FITS does.
    """

    _linear = "pixels"

    pixels: Any
    pixel_size: Any
    _: KW_ONLY
    origin: Origin = "upper"

    @classmethod
    def from_fits(
        cls,
        path: str | os.PathLike[str],
        *,
        hdu: int | str | None = None,
        blank: float | None = None,
        accept_blur: bool = False,
        **options: Any,
    ) -> "Image":
        """Reads a FITS image in Jy/pixel or Jy/sr.

        Args:
            hdu: Its number or name. By default the first that holds an image.
            blank: The value, in Jy/pixel, for pixels that are NaN. By default they are an error.
            accept_blur: Read an image that a beam has blurred, such as one in Jy/beam. By default it is an error, as
                its visibilities are too faint on long baselines.
            options: As for any component. The reference pixel goes at `dra` and `ddec`, and `pa` turns about it.
        """
        sky = read_sky(path, hdu, blank, accept_blur, cube=False)
        return cls(sky.pixels[0], sky.pixel_size, origin="lower", **sky.placed(options))


@core_kind
@dataclass(eq=False, slots=True)
class Cube(Component):
    """One image for each frequency. Each row of the data sees the plane at its frequency or, if the planes are finer
    than the channels or offset from them, what its channel's response takes of them.

    Attributes:
        pixels: In Jy/pixel, of shape (planes, rows, columns).
        pixel_size: In radians.
        frequency: Each plane's, in Hz, rising or falling.
        origin: As for `Image`.
        frame: The frequencies', such as "LSRK". Data in another frame are Doppler-shifted to it. None takes their own.
    """

    _linear = "pixels"

    pixels: Any
    pixel_size: Any
    frequency: Any
    _: KW_ONLY
    origin: Origin = "upper"
    frame: str | None = None

    @classmethod
    def from_fits(
        cls,
        path: str | os.PathLike[str],
        *,
        hdu: int | str | None = None,
        blank: float | None = None,
        accept_blur: bool = False,
        velocity_convention: str | None = None,
        **options: Any,
    ) -> "Cube":
        """Reads a FITS cube with an axis of frequency, wavelength or velocity, as `Image.from_fits` reads an image.

        Args:
            velocity_convention: "radio", "optical" or "relativistic", for an axis such as `VELO-LSR`. By default it
                comes from `ALTRVAL`, `VELREF` or `VELDEF`.
        """
        sky = read_sky(path, hdu, blank, accept_blur, cube=True, velocity_convention=velocity_convention)
        return cls(
            sky.pixels, sky.pixel_size, sky.frequency, origin="lower", **{"frame": sky.frame} | sky.placed(options)
        )


@core_kind
@dataclass(eq=False, slots=True)
class Points(Component):
    """Unresolved sources at any positions, which turn and move together like the pixels of an image.

    Attributes:
        east, north: The offset of each from the component's centre, in radians.
        flux: Each source's, in Jy.
    """

    east: Any
    north: Any
    flux: Any


@dataclass(eq=False, slots=True, kw_only=True)
class _Axisymmetric(Component):
    inc: Any = 0.0


@dataclass(eq=False, slots=True, kw_only=True)
class _Annular(_Axisymmetric):
    mode: Any = 0
    mode_angle: Any = 0
    aspect: Any = 0


@core_kind
@dataclass(eq=False, slots=True)
class Profile(_Annular):
    """An axisymmetric disc, linear between its radii and zero outside them. Its flux scales with ``|cos inc|``.

    Attributes:
        radius: In radians, increasing, spaced in any way.
        intensity: At each radius, in Jy/sr.
        inc: The inclination, in radians; 0 is face-on.
        mode, mode_angle: Multiply the brightness by ``cos mode (φ − mode_angle)``, where φ runs in the disc's plane
            from its own north towards its own east. `mode` is a whole number from 0 to 8.
        aspect: The standard deviation of a Gaussian height, over the radius; from 0 to 1.
        optically_thin: Keeps the flux from scaling with the inclination.
    """

    _linear = "intensity"

    radius: Any
    intensity: Any
    _: KW_ONLY
    optically_thin: Any = False


@core_kind
@dataclass(eq=False, slots=True)
class Point(_Axisymmetric):
    """An unresolved source of `flux` Jy."""

    flux: Any


@core_kind
@dataclass(eq=False, slots=True)
class Gaussian(_Axisymmetric):
    """A Gaussian of `flux` Jy as observed, with a standard deviation of `sigma` radians in its own plane."""

    flux: Any
    sigma: Any


@core_kind
@dataclass(eq=False, slots=True)
class Disk(_Axisymmetric):
    """A uniformly bright disk of `flux` Jy as observed, and of `radius` radians."""

    flux: Any
    radius: Any


@core_kind
@dataclass(eq=False, slots=True)
class Ring(_Annular):
    """A thin ring of `flux` Jy as observed and of `radius` radians, blurred in its own plane by a Gaussian with a
    standard deviation of `sigma` radians. It takes `mode`, `mode_angle` and `aspect`, as a `Profile` does."""

    flux: Any
    radius: Any
    sigma: Any


@core_kind
@dataclass(eq=False, slots=True)
class Sphere(_Axisymmetric):
    """A uniform, optically thin sphere of `flux` Jy and of `radius` radians. `inc` flattens it by ``|cos inc|``.

    Its visibility is ``flux × 3 (sin y − y cos y) / y³``, where y is 2π `radius` times the deprojected baseline.
    """

    flux: Any
    radius: Any


@core_kind
@dataclass(eq=False, slots=True)
class Sersic(_Axisymmetric):
    """A galaxy whose brightness falls as ``exp(−b (r / radius) ** (1 / index))``, never truncated.

    Attributes:
        flux: The total, in Jy. `inc` does not change it: the axis ratio is ``|cos inc|``.
        radius: The half-light radius on the major axis, in radians.
        index: From 0.4 to 6. 0.5 is a Gaussian, 1 an exponential disc and 4 de Vaucouleurs' law.
    """

    flux: Any
    radius: Any
    index: Any


@core_kind
@dataclass(eq=False, slots=True)
class Spergel(_Axisymmetric):
    """A galaxy whose visibility is ``flux (1 + (2π q r₀)²) ** −(1 + nu)``, where r₀ follows from `radius`.

    Attributes:
        flux, radius: As for `Sersic`.
        nu: From −0.85 to 4. 0.5 is an exponential disc, and −0.6 is close to de Vaucouleurs' law.
    """

    flux: Any
    radius: Any
    nu: Any
