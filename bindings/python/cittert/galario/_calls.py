"""The functions that depend on a module's precision or device."""

import operator
from typing import Any, Literal

import numpy as np

from .._base import convert
from .._core import Galario
from . import _gpus
from ._arguments import (
    Array,
    Picture,
    Swept,
    baselines,
    checked,
    columns,
    numbers,
    observation,
    picture,
    pixels_of,
    profile,
    remasked,
    with_axes,
    zeroed,
)
from ._sizes import check_image_size, set_v_origin

Origin = Literal["upper", "lower"]


# A module's functions are the bound methods of one of these, so that a pool can pickle them.
class Calls:
    """The functions that `single`, `double`, `single_cuda` and `double_cuda` each have."""

    def __init__(self, single: bool, gpu: bool) -> None:
        self._kind = self._single, self._gpu = single, gpu
        self._real: type[np.generic] = np.float32 if single else np.float64
        self._complex: type[np.generic] = np.complex64 if single else np.complex128

    def __reduce__(self) -> tuple[Any, ...]:
        return Calls, self._kind

    def _evaluate(
        self, sampled: Picture | Swept, angles: tuple[Any, ...], given: dict[str, Any], check: bool, exact: bool
    ) -> Any:
        """χ² if `given` has an observation, or else the samples."""
        placement = numbers(dRA=angles[0], dDec=angles[1], PA=angles[2])
        (u, v, *observed), mask = columns(**given)
        if check:
            nxy, dxy = sampled.nxy, sampled.dxy
            check_image_size(remasked(u, mask), v, nxy, dxy, 1 / (nxy * dxy or np.nan))
        method = (bool(exact), self._single, f"cuda:{_gpus.chosen}" if self._gpu else "cpu")
        if observed:
            return Galario.evaluate(sampled, placement, (u, v), (*observed[:2], zeroed(observed[2], mask)), method)
        return remasked(Galario.evaluate(sampled, placement, (zeroed(u, mask), zeroed(v, mask)), None, method), mask)

    def _as_complex(self, reals: Array, shape: tuple[int, ...]) -> Array:
        return reals.view(np.complex128).astype(self._complex, copy=False).reshape(shape)

    @checked
    def sampleImage(
        self,
        image: Any,
        dxy: Any,
        u: Any,
        v: Any,
        dRA: Any = 0.0,
        dDec: Any = 0.0,
        PA: Any = 0.0,
        check: bool = False,
        origin: Origin = "upper",
        *,
        exact: bool = True,
    ) -> Any:
        """The visibilities, in Jy, of an image at the baselines `u` and `v`, in wavelengths.

        `image` is in Jy/pixel and has east to the left; `origin` says whether north
        (`"upper"`) or south (`"lower"`) is in its first row. The pixel size `dxy`, the offsets to the east `dRA` and
        north `dDec`, and the position angle `PA` (east of north) are in radians. `check` runs `check_image_size`.

        The error is within 1e-6 of the flux (1e-4 in single). ``exact=False`` gives galario's own numbers, for which
        the image must be square with an even side.
        """
        return self._evaluate(picture(image, dxy, origin), (dRA, dDec, PA), baselines(u, v), check, exact)

    @checked
    def chi2Image(
        self,
        image: Any,
        dxy: Any,
        u: Any,
        v: Any,
        vis_obs_re: Any,
        vis_obs_im: Any,
        vis_obs_w: Any,
        dRA: Any = 0.0,
        dDec: Any = 0.0,
        PA: Any = 0.0,
        check: bool = False,
        origin: Origin = "upper",
        *,
        exact: bool = True,
    ) -> float:
        """Σ w |V_obs − V|² for the visibilities of `sampleImage`, without the rows that are masked or of weight 0."""
        given = baselines(u, v) | observation(vis_obs_re, vis_obs_im, vis_obs_w, self._real)
        return float(self._evaluate(picture(image, dxy, origin), (dRA, dDec, PA), given, check, exact))

    @checked
    def sampleProfile(
        self,
        intensity: Any,
        Rmin: Any,
        dR: Any,
        nxy: int,
        dxy: Any,
        u: Any,
        v: Any,
        dRA: Any = 0.0,
        dDec: Any = 0.0,
        PA: Any = 0.0,
        inc: Any = 0.0,
        check: bool = False,
        *,
        exact: bool = True,
    ) -> Any:
        """The visibilities, in Jy, of a disc with `intensity` Jy/sr at radii ``Rmin + k dR``, inclined by `inc`.

        The whole profile is transformed, to within 1e-6 of its flux (1e-4 in single). ``exact=False`` gives galario's
        own numbers: those of `sampleImage` for the image that `sweep` makes.
        """
        swept = profile(intensity, Rmin, dR, nxy, dxy, inc)
        return self._evaluate(swept, (dRA, dDec, PA), baselines(u, v), check, exact)

    @checked
    def chi2Profile(
        self,
        intensity: Any,
        Rmin: Any,
        dR: Any,
        nxy: int,
        dxy: Any,
        u: Any,
        v: Any,
        vis_obs_re: Any,
        vis_obs_im: Any,
        vis_obs_w: Any,
        dRA: Any = 0.0,
        dDec: Any = 0.0,
        PA: Any = 0.0,
        inc: Any = 0.0,
        check: bool = False,
        *,
        exact: bool = True,
    ) -> float:
        """Σ w |V_obs − V|² for the visibilities of `sampleProfile`, without the rows that are masked or of weight 0."""
        swept = profile(intensity, Rmin, dR, nxy, dxy, inc)
        given = baselines(u, v) | observation(vis_obs_re, vis_obs_im, vis_obs_w, self._real)
        return float(self._evaluate(swept, (dRA, dDec, PA), given, check, exact))

    @checked
    def sweep(self, intensity: Any, Rmin: Any, dR: Any, nxy: int, dxy: Any, inc: Any = 0.0) -> Array:
        """The image, `nxy` pixels square and in Jy/pixel, of a disc with `intensity` Jy/sr at radii ``Rmin + k dR``.

        Angles are in radians. The profile must have at least five steps between `Rmin` and ``dxy / 2``.
        """
        swept = profile(intensity, Rmin, dR, nxy, dxy, inc)
        return Galario.sweep(swept).astype(self._real, copy=False).reshape(swept.nxy, -1)

    @checked
    def get_coords_meshgrid(
        self,
        nrow: int,
        ncol: int,
        dxy: Any = 1.0,
        inc: Any = 0.0,
        Dx: Any = 0.0,
        Dy: Any = 0.0,
        origin: Origin = "upper",
    ) -> tuple[Array, Array, Array, Array, Array]:
        """The east of each column and the north of each row; then, for each pixel, its two coordinates and its radius
        in the plane of a disc that is inclined by `inc` and centred at (`Dx`, `Dy`).
        """
        nrow, ncol = convert.count("nrow", nrow), convert.count("ncol", ncol)
        dxy, inc, Dx, Dy = numbers(dxy=dxy, inc=inc, Dx=Dx, Dy=Dy)
        east, north = (ncol / 2 - np.arange(ncol)) * dxy, (nrow / 2 - np.arange(nrow)) * dxy * set_v_origin(origin)
        across, along = np.meshgrid(((east - Dx) / np.cos(inc)).astype(self._real), (north - Dy).astype(self._real))
        return east.astype(self._real), north.astype(self._real), across, along, np.hypot(across, along)

    @checked
    def uv_rotate(self, PA: Any, dRA: Any, dDec: Any, u: Any, v: Any) -> tuple[float, float, Array, Array]:
        """The offsets and the baselines in the frame of an image whose position angle is `PA`."""
        (PA, dRA, dDec), (uv, mask) = numbers(PA=PA, dRA=dRA, dDec=dDec), columns(**baselines(u, v))
        east, north = Galario.rotate(PA, (np.array([dRA]), np.array([dDec])))
        u, v = (along.astype(self._real, copy=False).reshape(uv[0].shape) for along in Galario.rotate(PA, uv))
        return float(east[0]), float(north[0]), remasked(u, mask), remasked(v, mask)

    @checked
    def interpolate(self, r2cFT: Any, duv: float, u: Any, v: Any, origin: Origin = "upper") -> Array:
        """galario's samples of a half transform, whose middle row is v = 0 and whose cells are `duv` apart."""
        table, holes = convert.column("r2cFT", r2cFT, self._complex)
        if holes is not None:
            raise ValueError("r2cFT is masked, which only a row of data may be")
        shape, (uv, mask) = with_axes("r2cFT", table, 2).shape, columns(**baselines(u, v))
        samples = Galario.interpolate(table, shape, numbers(duv=duv)[0], origin, [zeroed(part, mask) for part in uv])
        return remasked(self._as_complex(samples, uv[0].shape), mask)

    @checked
    def apply_phase_vis(self, dRA: Any, dDec: Any, u: Any, v: Any, vis: Any) -> Array:
        """A copy of `vis` for the source moved by `dRA` to the east and `dDec` to the north."""
        (*uv, vis), mask = columns(**baselines(u, v), vis=(vis, np.complex128))
        shifted = Galario.shift_phase(numbers(dRA=dRA, dDec=dDec), [zeroed(part, mask) for part in uv], vis)
        return remasked(self._as_complex(shifted, vis.shape), mask)

    @checked
    def reduce_chi2(self, vis_obs_re: Any, vis_obs_im: Any, vis_obs_w: Any, vis: Any) -> float:
        """Σ w |V_obs − vis|², without the rows that are masked or of weight 0."""
        given = observation(vis_obs_re, vis_obs_im, vis_obs_w, np.float64)
        (re, im, weights, vis), mask = columns(**given, vis=(vis, np.complex128))
        return Galario.reduce_chi2((re, im, zeroed(weights, mask)), vis)

    def threads(self, num: int = 0) -> int:
        """The host threads for each call, after setting them for the whole process if `num` is positive."""
        return Galario.threads(max(int(num), 0))

    def ngpus(self) -> int:
        """The number of usable GPUs, or 0 in a module for the CPU."""
        return _gpus.count() if self._gpu else 0

    @checked
    def use_gpu(self, device_id: int) -> None:
        """Chooses the GPU for the rest of the process. In a module for the CPU it does nothing."""
        if not self._gpu:
            return
        if not 0 <= device_id < _gpus.count():
            raise ValueError(f"device_id is {device_id}, but {_gpus.count()} GPUs are usable, numbered from 0")
        _gpus.chosen = operator.index(device_id)

    def _padded(self, step: Any, image: Array) -> Array:
        return self._as_complex(step(np.pad(image, [(0, 0), (0, 2)]), image.shape), (len(image), -1))

    @checked
    def _fft2d(self, image: Any) -> Array:
        """The columns with u ≥ 0 of the image's FFT."""
        return self._padded(Galario.fft2d, pixels_of("image", image))

    @checked
    def _fftshift(self, matrix: Any) -> Array:
        """The image with its opposite quadrants swapped, as the reals of an array shaped like `_fft2d`'s result."""
        return self._padded(Galario.fftshift, pixels_of("matrix", matrix))

    @checked
    def _fftshift_axis0(self, matrix: Array) -> None:
        """Swaps the upper and the lower half of `matrix`, in place."""
        if len(with_axes("matrix", matrix, 2)) % 2:
            raise ValueError(f"the number of rows, {len(matrix)}, is odd")
        matrix[:] = np.fft.fftshift(matrix, axes=0)
