"""A baseline in CuPy, by an FFT and bilinear sampling with the data resident, and the GPU's floors."""

import cases
import cupy
import cupyx
import numpy as np
from cases import geometry
from timing import Contender

_KERNELS = r"""
extern "C" __global__ void sweep(const double* intensity, int radii, double r_min, double dr, int side,
                                 double pixel_size, double cos_inc, double* pixels) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= side * side) return;
    double east = (side / 2 - index % side) / cos_inc, north = side / 2 - index / side;
    double at = fmax(0.0, (pixel_size * sqrt(east * east + north * north) - r_min) / dr);
    int k = (int)at;
    double value = k + 1 < radii ? intensity[k] + (at - k) * (intensity[k + 1] - intensity[k]) : 0.0;
    pixels[index] = value * pixel_size * pixel_size;
}

// The data are five columns: u, v, re, im, weight. vis may be null.
extern "C" __global__ void sample(const double2* half_plane, int side, double field, const double* data, int rows,
                                  double cos_pa, double sin_pa, double dra, double ddec, double* terms, double2* vis) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= rows) return;
    double u = data[index], v = data[rows + index];
    double x = field * (u * cos_pa - v * sin_pa), y = field * (u * sin_pa + v * cos_pa);
    double mirror = x < 0 ? -1.0 : 1.0, re = 0, im = 0;
    x *= mirror;
    y = side + mirror * y;
    for (int row = (int)y; row <= (int)y + 1; row++)
        for (int column = (int)x; column <= (int)x + 1; column++) {
            // The alternating sign moves the phase centre from the corner to the middle of the image.
            double weight = (1 - fabs(x - column)) * (1 - fabs(y - row)) * ((row + column) % 2 ? -1 : 1);
            double2 cell = half_plane[row % side * (side / 2 + 1) + column];
            re += weight * cell.x;
            im += weight * cell.y * mirror;
        }
    double sine, cosine;
    sincospi(2 * (u * dra + v * ddec), &sine, &cosine);
    double2 model = {re * cosine - im * sine, re * sine + im * cosine};
    re = model.x - data[2 * rows + index];
    im = model.y - data[3 * rows + index];
    terms[index] = data[4 * rows + index] * (re * re + im * im);
    if (vis) vis[index] = model;
}
"""
_sweep, _sample = (cupy.RawKernel(_KERNELS, name) for name in ("sweep", "sample"))


def _launch(kernel, items, *arguments):
    kernel((-(-items // 256),), (256,), tuple(np.int32(one) if type(one) is int else one for one in arguments))


def _resident(data):
    return cupy.asarray(np.array([data.u, data.v, data.re, data.im, data.w]))


def baseline(case, side):
    data, rows, pixel_size = _resident(case.data), case.data.u.size, case.data.dxy
    staged, terms = cupy.empty((side, side)), cupy.empty(rows)
    null = np.uint64(0)

    def chi2(step, vis=null):
        (inc, pa, dra, ddec), values, pixels = geometry(step), case.values(step), staged
        if isinstance(case, cases.Profile):
            profile = cupy.asarray(values), values.size, case.r_min, case.dr
            _launch(_sweep, side * side, *profile, side, pixel_size, np.cos(inc), staged)
        elif isinstance(values, cupy.ndarray):
            pixels = values
        else:
            staged.set(values)
        half_plane = cupy.ascontiguousarray(cupy.fft.rfft2(pixels))
        placement = np.cos(pa), np.sin(pa), dra, ddec
        _launch(_sample, rows, half_plane, side, side * pixel_size, data, rows, *placement, terms, vis)
        return float(terms.sum())

    def error():
        vis = cupy.empty(rows, complex)
        chi2(0, vis)
        return case.error(vis.get())

    walkers = range(getattr(case, "walkers", 1))
    name = f"CuPy, FFT and bilinear at {side}²"
    return Contender(name, "peer", lambda step: [chi2(step + walker) for walker in walkers], error)


def _floor(name, work):
    def call(step):
        work(step)
        cupy.cuda.runtime.deviceSynchronize()

    return Contender(name, "floor", call)


def reading_floor(case):
    data = _resident(case.data)
    return _floor("reading the data", lambda step: data.sum())


def copy_floors(case):
    pixels = case.values(0)
    pinned, target = cupyx.empty_pinned(pixels.shape, pixels.dtype), cupy.empty(pixels.shape)
    pinned[...] = pixels
    return [
        _floor("copy, pageable", lambda step: target.set(case.values(step))),
        _floor("copy, pinned", lambda step: target.set(pinned)),
    ]


def fft_floor(side):
    grid = cupy.ones((side, side))
    return _floor(f"cuFFT {side}²", lambda step: cupy.fft.rfft2(grid))


def on_gpu(case):
    return case.converted(cupy.asarray)


def used_memory():
    free, total = cupy.cuda.runtime.memGetInfo()
    return total - free


def card():
    return cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
