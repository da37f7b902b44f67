"""galario's functions in plain NumPy, under their own names, with no code in common with the library."""

import numpy as np
from scipy.integrate import trapezoid
from scipy.ndimage import map_coordinates


def uv_rotate(PA, dRA, dDec, u, v):
    offset, baselines = (dRA + 1j * dDec) * np.exp(1j * PA), (u + 1j * v) * np.exp(1j * PA)
    return offset.real, offset.imag, baselines.real, baselines.imag


def interpolate(r2cFT, duv, u, v, origin="upper"):
    sign = np.where(u < 0, -1, 1)
    place = [len(r2cFT) // 2 + {"upper": 1, "lower": -1}[origin] * sign * v / duv, abs(u) / duv]
    amplitude, value = (map_coordinates(table, place, order=1, mode="grid-wrap") for table in (abs(r2cFT), r2cFT))
    return amplitude * np.exp(1j * sign * np.angle(value))


def apply_phase_vis(dRA, dDec, u, v, vis):
    return vis * np.exp(2j * np.pi * (u * dRA + v * dDec))


def reduce_chi2(vis_obs_re, vis_obs_im, vis_obs_w, vis):
    return np.sum(vis_obs_w * abs(vis_obs_re + 1j * vis_obs_im - vis) ** 2)


def _fft2d(image):
    return np.fft.rfft2(image)


def _fftshift(matrix):
    return np.pad(np.fft.fftshift(matrix), [(0, 0), (0, 2)]).view(complex)


def sweep(intensity, Rmin, dR, nxy, dxy, inc=0):
    radii, offsets = Rmin + dR * np.arange(len(intensity)), (nxy / 2 - np.arange(nxy)) * dxy
    image = np.interp(np.hypot(offsets / np.cos(inc), offsets[:, None]), radii, intensity, right=0)
    inner = np.append(radii[radii < dxy / 2], dxy / 2)
    image[nxy // 2, nxy // 2] = trapezoid(inner * np.interp(inner, radii, intensity), inner) / trapezoid(inner, inner)
    return image * dxy**2


def sampleImage(image, dxy, u, v, dRA=0, dDec=0, PA=0, origin="upper"):
    table = np.fft.fftshift(_fft2d(np.fft.ifftshift(image)), axes=0)
    vis = interpolate(table, 1 / (len(image) * dxy), *uv_rotate(PA, 0, 0, u, v)[2:], origin)
    return apply_phase_vis(dRA, dDec, u, v, vis)


def sampleProfile(intensity, Rmin, dR, nxy, dxy, u, v, dRA=0, dDec=0, PA=0, inc=0):
    return sampleImage(sweep(intensity, Rmin, dR, nxy, dxy, inc), dxy, u, v, dRA, dDec, PA)


def chi2Image(vis_obs_re, vis_obs_im, vis_obs_w, **arguments):
    return reduce_chi2(vis_obs_re, vis_obs_im, vis_obs_w, sampleImage(**arguments))


def chi2Profile(vis_obs_re, vis_obs_im, vis_obs_w, **arguments):
    return reduce_chi2(vis_obs_re, vis_obs_im, vis_obs_w, sampleProfile(**arguments))


def get_coords_meshgrid(nrow, ncol, dxy, inc, Dx, Dy, origin):
    rows, columns = np.indices((nrow, ncol))
    x, y = (ncol / 2 - columns) * dxy, (nrow / 2 - rows if origin == "upper" else rows - nrow / 2) * dxy
    return x[0], y[:, 0], (x - Dx) / np.cos(inc), y - Dy, np.hypot((x - Dx) / np.cos(inc), y - Dy)


def get_image_size(u, v, PB, f_min, f_max):
    duv, nxy = np.hypot(u, v).min() / 0.6 / f_min, 2
    while nxy * duv / 2 < f_max * np.hypot(u, v).max():
        nxy *= 2
    dxy = 1 / (nxy * duv)
    return next(nxy << doublings for doublings in range(60) if (nxy << doublings) * dxy >= PB), dxy
