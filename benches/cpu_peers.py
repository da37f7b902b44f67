"""Other libraries on the CPU, and the floors. Each function gives a list, which is empty when its library is absent."""

import importlib
import importlib.util
import time

import cases
import numpy as np
import scipy.fft
from cases import geometry
from timing import Contender, fastest
from workloads import rotate

LIBRARIES = ("galario", "finufft", "ducc0")
TOLERANCE = 1e-6


def installed(name):
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def galario_style(module, name, role, case, side, **options):
    """Calls galario's functions, which `module` has. A profile is swept into `side` pixels a side."""
    data, pixel_size = case.data, case.data.dxy
    columns = data.u, data.v, data.re, data.im, data.w

    def profile(function, step, columns):
        inc, pa, dra, ddec = geometry(step)
        arguments = case.values(step), case.r_min, case.dr, side, pixel_size, *columns
        return function(*arguments, dRA=dra, dDec=ddec, PA=pa, inc=inc, **options)

    def image(function, step, columns, channel=()):
        _, pa, dra, ddec = geometry(step)
        return function(case.values(step)[channel], pixel_size, *columns, dRA=dra, dDec=ddec, PA=pa, **options)

    def cube(function, step, columns):
        return [image(function, step, rows, channel) for channel, rows in enumerate(zip(*columns, strict=True))]

    call = {cases.Profile: profile, cases.CompactProfile: profile, cases.Image: image, cases.Cube: cube}[type(case)]
    kind = "Profile" if call is profile else "Image"
    chi2, sample = getattr(module, f"chi2{kind}"), getattr(module, f"sample{kind}")
    return Contender(
        name, role, lambda step: call(chi2, step, columns), lambda: case.error(call(sample, 0, columns[:2]))
    )


def galario(settings, case, side=None):
    if not (package := installed("galario")):
        return []
    package.double.threads(settings.threads)
    return [galario_style(package.double, f"galario at {side}²" if side else "galario", "peer", case, side)]


def _around(name, case, transform):
    """A χ² from `transform(values, u, v)`, which leaves the rotation, the offset and the sum to NumPy."""
    data, shift, inside = case.data, np.empty(case.data.u.size, complex), []

    def sample(step):
        _, pa, dra, ddec = geometry(step)
        u, v = rotate(data.u, data.v, pa)
        start = time.perf_counter()
        vis = transform(case.values(step), u, v)
        inside.append(time.perf_counter() - start)
        phase = data.u * (2 * np.pi * dra) + data.v * (2 * np.pi * ddec)
        np.cos(phase, out=shift.real)
        np.sin(phase, out=shift.imag)
        return np.multiply(vis, shift, out=vis)

    def chi2(step):
        residual = sample(step)
        residual -= case.vis
        return sum(np.einsum("i,i,i", data.w, part, part) for part in (residual.real, residual.imag))

    return Contender(name, "peer", chi2, lambda: case.error(sample(0)), library_seconds=inside)


def finufft(settings, case):
    if not (library := installed("finufft")):
        return []

    def variant(oversampling):
        options = {"eps": TOLERANCE, "nthreads": settings.threads, "upsampfac": oversampling}
        out = np.empty(case.data.u.size, complex)
        if isinstance(case, cases.Scattered):
            plan = library.Plan(3, 2, isign=1, **options)

            def transform(mesh, u, v):
                plan.setpts(mesh[0], mesh[1], s=2 * np.pi * u, t=2 * np.pi * v)
                return plan.execute(mesh[2].astype(complex), out=out)
        else:
            plan = library.Plan(2, (case.side, case.side), isign=-1, **options)
            grid, scale = np.zeros((case.side, case.side), complex), 2 * np.pi * case.pixel_size

            def transform(pixels, u, v):
                grid.real = pixels
                plan.setpts(scale * v, scale * u)
                return plan.execute(grid, out=out)

        return _around(f"FINUFFT, oversampling {oversampling:g}", case, transform)

    return [fastest(map(variant, (1.25, 2.0)))]


def ducc(settings, case):
    if not (library := installed("ducc0")):
        return []
    options = {"epsilon": TOLERANCE, "nthreads": settings.threads}
    grid, uvw = np.zeros((case.side, case.side), complex), np.zeros((case.data.u.size, 3))

    def nufft(pixels, u, v):
        grid.real = pixels
        where = np.stack([v, u], axis=1)
        return library.nufft.u2nu(grid=grid, coord=where, forward=True, periodicity=1 / case.pixel_size, **options)

    def gridder(pixels, u, v):
        uvw[:, 0], uvw[:, 1] = v, u
        sizes = {"pixsize_x": case.pixel_size, "pixsize_y": case.pixel_size}
        one_metre = np.array([299792458.0])
        return library.wgridder.dirty2vis(
            uvw=uvw, freq=one_metre, dirty=pixels, do_wgridding=False, **sizes, **options
        ).ravel()

    return [fastest([_around("ducc, nufft", case, nufft), _around("ducc, wgridder", case, gridder)])]


def floors(settings, case):
    data = case.data
    block = np.ravel([data.u, data.v, data.re, data.im, data.w])
    found = [Contender("reading the data", "floor", lambda step: block @ block)]
    if isinstance(case, cases.Image):

        def transform(step):
            return scipy.fft.rfft2(case.values(step), workers=settings.threads)

        found.append(Contender("SciPy's FFT, unpadded", "floor", transform))
    return found
