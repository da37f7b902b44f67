"""The standard workloads as a fit meets them: at every step the model has other values and another geometry.

All arrays are made beforehand, so a timed call only builds the model from them. Errors are those of step 0.
"""

import copy
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np
import references
import workloads
from timing import Contender
from workloads import ARCSEC, DDEC, DEG, DRA, INC, PA

import cittert as ct

_JITTER = np.random.default_rng(0).uniform(-1, 1, (251, 4))
_GEOMETRIES = ([INC, PA, DRA, DDEC] + _JITTER * [2 * DEG, 2 * DEG, 0.01 * ARCSEC, 0.01 * ARCSEC]).tolist()

LONGEST_OFFSET = max(np.hypot(dra, ddec) for _, _, dra, ddec in _GEOMETRIES)

DISH, BLOCKAGE = 10.7, 0.75

standard_data = cache(workloads.data)


def geometry(step):
    """inc, pa, dra and ddec."""
    return _GEOMETRIES[step % len(_GEOMETRIES)]


class Case:
    """Subclasses set `variants` (the values, which the steps go through in turn) and `flux`."""

    frequency = None

    def __init__(self, settings, points):
        self.data, self.checked = standard_data(settings.points(points)), settings.points(1000)

    def values(self, step):
        return self.variants[step % len(self.variants)]

    def converted(self, convert):
        """The same case, with its arrays in another precision or on another device."""
        other = copy.copy(self)
        other.reference, other.flux = self.reference, self.flux
        other.variants = [convert(values) for values in self.variants]
        return other

    @cached_property
    def vis(self):
        return self.data.re + 1j * self.data.im

    @cached_property
    def reference(self):
        """Some rows, and the exact visibilities there."""
        rows = np.sort(np.random.default_rng(0).choice(self.data.u.size, self.checked, replace=False))
        return rows, self.exact(rows, self.data.u.ravel()[rows], self.data.v.ravel()[rows])

    def error(self, vis):
        rows, exact = self.reference
        return float(np.abs(np.ravel(vis)[rows] - exact).max() / self.flux)

    def sample(self, plan):
        return plan.sample(self.model(0))

    def plan(self, settings, **options):
        options = {"device": settings.device, "threads": settings.threads, "frequency": self.frequency} | options
        return ct.Plan(self.data.u, self.data.v, self.vis, self.data.w, **options)

    def ours(self, settings, name="cittert", **options):
        plan = self.plan(settings, **options)

        def error():
            vis = self.sample(plan)
            found, chi2 = self.error(vis), np.sum(self.data.w * np.abs(self.vis - vis) ** 2)
            np.testing.assert_allclose(np.ravel(plan.chi2(self.model(0)))[0], chi2, rtol=plan.tolerance)
            if not found <= plan.tolerance:
                raise ArithmeticError(f"{name} is wrong by {found:.1e} of the flux, but promises {plan.tolerance:g}")
            return found

        return Contender(name, "ours", lambda step: plan.chi2(self.model(step)), error, plan)


class Profile(Case):
    def __init__(self, settings, points):
        super().__init__(settings, points)
        intensity, self.r_min, self.dr = workloads.profile()
        self.radius = self.r_min + self.dr * np.arange(intensity.size)
        self.variants = [intensity * (1 + 0.1 * tilt * self.radius / ARCSEC) for tilt in _JITTER[:7, 0]]

    def radii(self, step):
        return self.radius

    def model(self, step):
        inc, pa, dra, ddec = geometry(step)
        return ct.Profile(self.radii(step), self.values(step), inc=inc, pa=pa, dra=dra, ddec=ddec)

    def exact(self, rows, u, v):
        return workloads.exact_profile(self.radii(0), self.values(0), u, v, *geometry(0))

    @cached_property
    def flux(self):
        return self.exact(None, np.zeros(1), np.zeros(1))[0].real


class CompactProfile(Profile):
    def __init__(self, settings):
        super().__init__(settings, 1_000_000)
        self.data = replace(self.data, u=self.data.u / 4, v=self.data.v / 4)


class WideProfile(Profile):
    """Out to 30 arcsec."""

    def __init__(self, settings):
        super().__init__(settings, 1_000_000)
        self.radius, self.checked = 20 * self.radius, 100


class SpectralProfile(Profile):
    """On 128 channels across 2 GHz, which take turns among the rows."""

    def __init__(self, settings):
        super().__init__(settings, 10_000_000)
        self.frequency = np.linspace(229e9, 231e9, 128)[np.arange(self.data.u.size) % 128]

    def model(self, step):
        model = super().model(step)
        model.spectral_index, model.reference_frequency = 2.5 + 0.01 * (step % 11), 230e9
        return model

    def exact(self, rows, u, v):
        return super().exact(rows, u, v) * (1 if rows is None else (self.frequency[rows] / 230e9) ** 2.5)


class ChangingGrid(Profile):
    """The radii stretch and bunch up as well."""

    def __init__(self, settings, points):
        super().__init__(settings, points)
        scaled = self.radius / self.radius[-1]
        self.grids = [self.radius * (1 + 0.1 * stretch) * scaled ** (0.1 * bunch) for stretch, bunch in _JITTER[:, :2]]

    def radii(self, step):
        return self.grids[step % len(self.grids)]


class ProfileAndPoint(Profile):
    def point(self, step):
        _, _, dra, ddec = geometry(step + 1)
        return ct.Point(1e-3 + 1e-6 * (step % 7), dra=dra + 0.4 * ARCSEC, ddec=ddec)

    def model(self, step):
        return super().model(step) + self.point(step)

    def exact(self, rows, u, v):
        point = self.point(0)
        return super().exact(rows, u, v) + point.flux * np.exp(2j * np.pi * (u * point.dra + v * point.ddec))


class ProfileBatch(Profile):
    """Walker k of a step has the model that `Profile` has k steps later."""

    def __init__(self, settings, points, walkers):
        super().__init__(settings, points)
        self.walkers = walkers
        later = np.arange(len(self.variants))[:, None] + np.arange(walkers)
        self.batches = [
            (np.array([self.values(step) for step in steps]), *np.array([geometry(step) for step in steps]).T.copy())
            for steps in later
        ]

    def model(self, step, walkers=None):
        intensity, inc, pa, dra, ddec = (field[:walkers] for field in self.batches[step % len(self.batches)])
        return ct.Profile(self.radius, intensity, inc=inc, pa=pa, dra=dra, ddec=ddec)

    def sample(self, plan):
        # The samples of the whole batch would take gigabytes.
        return plan.sample(self.model(0, walkers=4))[0]


class Image(Case):
    def __init__(self, settings, points, side):
        super().__init__(settings, points)
        self.set_pixels(workloads.image(settings.side(side), self.data.dxy))

    def set_pixels(self, pixels):
        self.side, self.pixel_size = pixels.shape[-1], self.data.dxy
        self.variants = [pixels, 1.01 * pixels, 0.99 * pixels]
        self.flux = pixels.sum(axis=(-2, -1)).min()

    def model(self, step):
        _, pa, dra, ddec = geometry(step)
        return ct.Image(self.values(step), self.pixel_size, pa=pa, dra=dra, ddec=ddec)

    def exact(self, rows, u, v):
        return workloads.exact_image(self.values(0), self.pixel_size, u, v, *geometry(0)[1:])

    def places(self):
        """East + i north of each pixel, on the sky."""
        _, pa, dra, ddec = geometry(0)
        offsets = (self.side // 2 - np.arange(self.side)) * self.pixel_size
        east, north = workloads.rotate(offsets, offsets[:, None], -pa)
        return east + dra + 1j * (north + ddec)


class Cube(Image):
    """A line 31 MHz wide, in which the source drifts from channel to channel. The data are (channels, points)."""

    def __init__(self, settings, points=20_000, side=256, channels=64):
        super().__init__(settings, points, side)
        self.planes = 230.538e9 + 488e3 * np.arange(channels)
        self.frequency = self.planes[:, None]
        u, v = (baselines * self.frequency / self.planes[0] for baselines in (self.data.u, self.data.v))
        noise = workloads.data(u.size)
        self.data = workloads.Data(u, v, *(values.reshape(u.shape) for values in (noise.re, noise.im, noise.w)))
        image = self.values(0)
        self.set_pixels(np.array([np.roll(image, plane - channels // 2, axis=1) for plane in range(channels)]))

    def model(self, step):
        _, pa, dra, ddec = geometry(step)
        return ct.Cube(self.values(step), self.pixel_size, self.planes, pa=pa, dra=dra, ddec=ddec)

    def exact(self, rows, u, v):
        vis = np.empty(rows.size, complex)
        for channel, pixels in enumerate(self.values(0)):
            own = rows // self.data.u.shape[1] == channel
            vis[own] = workloads.exact_image(pixels, self.pixel_size, u[own], v[own], *geometry(0)[1:])
        return vis


class SmoothedCube(Cube):
    """The same with Hanning-smoothed channels, of which a twentieth are flagged at random."""

    def __init__(self, settings, **sizes):
        super().__init__(settings, **sizes)
        is_live = np.random.default_rng(0).random(self.data.w.shape) > 0.05
        re, im = (references.hanning_smoothed(noise) for noise in (self.data.re, self.data.im))
        self.data = replace(self.data, re=re, im=im, w=self.data.w[0] * is_live)

    def smoothed(self, settings):
        plan = self.plan(settings, spectral_response=ct.Hanning())
        # The reference inverts a matrix for each spectrum, so a few stand for all.
        u, v, vis, weights = (column[:, :3] for column in (self.data.u, self.data.v, self.vis, self.data.w))
        few = ct.Plan(
            u, v, vis, weights, frequency=self.frequency, device=settings.device, spectral_response=ct.Hanning()
        )
        expected = references.hanning_chi2(vis - few.sample(self.model(0)), weights)
        np.testing.assert_allclose(few.chi2(self.model(0)), expected, rtol=1e-6)
        return Contender("Hanning-smoothed", "ours", lambda step: plan.chi2(self.model(step)), plan=plan)


class Mosaic(Image):
    """Seven of ALMA's pointings, half a beam apart, which take turns among the rows. The rows have a w."""

    frequency = 230e9
    centres = 12.5 * ARCSEC * np.append(0, np.exp(1j * np.pi / 3 * np.arange(6)))

    def __init__(self, settings, points=1_000_000, side=512):
        super().__init__(settings, points, side)
        self.depth = 0.3 * self.data.u - 0.2 * self.data.v
        self.pointing = np.arange(self.data.u.size) % self.centres.size

    def plan(self, settings, **options):
        beams = [ct.AiryBeam(DISH, centre.real, centre.imag, BLOCKAGE) for centre in self.centres]
        return super().plan(settings, beam=beams, pointing=self.pointing, w=self.depth, exact_beam=False, **options)

    def exact(self, rows, u, v):
        _, pa, dra, ddec = geometry(0)
        vis = np.empty(rows.size, complex)
        for pointing, centre in enumerate(self.centres):
            own = self.pointing[rows] == pointing
            angle = np.abs(self.places() - centre)
            seen = self.values(0) * references.airy(angle, self.frequency, DISH, BLOCKAGE)
            centred = partial(workloads.exact_image, seen, self.pixel_size, pa=pa)
            vis[own] = references.facet(centred, u[own], v[own], self.depth[rows][own], dra, ddec)
        return vis


class Channels(Image):
    """One of ALMA's beams, on channels across 2 GHz that take turns among the rows."""

    def __init__(self, settings, channels):
        super().__init__(settings, 1_000_000, 1024)
        self.frequency = np.linspace(230e9, 232e9, channels)[np.arange(self.data.u.size) % channels]
        # Each channel's reference is a direct sum of its own.
        self.checked = 20

    def plan(self, settings, **options):
        return super().plan(settings, beam=ct.AiryBeam(DISH, blockage=BLOCKAGE), **options)

    def exact(self, rows, u, v):
        _, pa, dra, ddec = geometry(0)
        angle = np.abs(self.places())
        seen = (self.values(0) * references.airy(angle, at, DISH, BLOCKAGE) for at in self.frequency[rows])
        each = zip(seen, u[:, None], v[:, None], strict=True)
        return np.ravel([workloads.exact_image(pixels, self.pixel_size, *uv, pa, dra, ddec) for pixels, *uv in each])


class Scattered(Case):
    """The standard disc on a random mesh, whose cells move too."""

    def __init__(self, settings, sources=100_000):
        super().__init__(settings, 1_000_000)
        rng, sources = np.random.default_rng(0), settings.points(sources)
        radius, angle = 1.5 * ARCSEC * np.sqrt(rng.random(sources)), 2 * np.pi * rng.random(sources)
        flux = workloads.disc(radius) * np.pi * (1.5 * ARCSEC) ** 2 / sources
        mesh = np.array([radius * np.sin(angle) * np.cos(INC), radius * np.cos(angle), flux])
        self.variants, self.flux = [mesh, 1.01 * mesh, 0.99 * mesh], flux.sum()

    def model(self, step):
        _, pa, dra, ddec = geometry(step)
        return ct.Points(*self.values(step), pa=pa, dra=dra, ddec=ddec)

    def exact(self, rows, u, v):
        (east, north, flux), (_, pa, dra, ddec) = self.values(0), geometry(0)

        def direct_sum(u, v):
            return np.sum(flux * np.exp(2j * np.pi * (u * east + v * north)))

        with ThreadPoolExecutor() as pool:
            vis = np.array(list(pool.map(direct_sum, *workloads.rotate(u, v, pa))))
        return vis * np.exp(2j * np.pi * (u * dra + v * ddec))


class Outliers(Scattered):
    def __init__(self, settings, arcsec):
        super().__init__(settings, 20_000)
        for east, north, _ in self.variants:
            east[0], north[1] = arcsec * ARCSEC, -arcsec * ARCSEC


_made_once = cache(lambda kind, *arguments: kind(*arguments))


def profile(settings, points=1_000_000):
    return _made_once(Profile, settings, points)


def batch(settings, points=1_000_000):
    return ProfileBatch(settings, points, 4 if settings.quick else 128)


def image(settings, side, points=1_000_000):
    return _made_once(Image, settings, points, side)
