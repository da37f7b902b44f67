"""Fit a disc to a file of visibilities, and save the figures.

    python examples/fit_file.py as209.npz --output figures
    python examples/fit_file.py uvtable.txt --wavelength 1e-3 --output figures

An inclined Gaussian is fitted first. Its radial profile is then set free, and kept if the data call for that.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import minimize, nnls

import cittert as ct
from cittert import arcsec, deg

RADII = 40


def geometry(x, unit):
    """The search counts lengths in `unit`, so that all its numbers are about 1."""
    return {"inc": x[0], "pa": x[1], "dra": x[2] * unit, "ddec": x[3] * unit}


def search(plan, build, start, reach):
    """The parameters, within `reach` of `start`, for which `build` makes the best model."""
    bounds = np.transpose([np.subtract(start, reach), np.add(start, reach)])
    bounds[0] = 0, 89 * deg
    steps = np.vstack([np.zeros(len(start)), 0.1 * np.eye(len(start))])
    options = {"initial_simplex": start + steps, "xatol": 1e-3, "fatol": 1e-3, "maxfev": 25 * len(start) ** 2}
    return minimize(lambda x: plan.chi2(build(x)), start, method="Nelder-Mead", bounds=bounds, options=options)


def fit_gaussian(data, plan, unit):
    """Start at the peak of the dirty image, with several sizes and directions."""
    pixel_size = 0.45 / data.baseline.max()
    pixels = min(1024, int(0.5 / pixel_size) + 1)
    image = plan.dirty_image(pixels, pixel_size)
    east, north = (offsets.flat[image.argmax()] / unit for offsets in ct.pixel_coordinates(pixels, pixel_size))
    peak = np.abs(image).max()

    def build(x):
        return ct.Gaussian(peak * np.exp(x[4]), unit * np.exp(x[5]), **geometry(x, unit))

    starts = [[0.7, pa, east, north, 1 + size, size] for pa in (0.8, 2.4) for size in (-1, 1)]
    best = min((search(plan, build, x, [0, 9, 20, 20, 9, 3]) for x in starts), key=lambda fit: fit.fun)
    return build(best.x), best.x[:4]


def best_profile(data, radius, angles):
    """For a given geometry the visibilities are linear in the intensities, so those are solved for directly."""
    rings = data.deproject(**angles).bin(500)
    one_radius_each = ct.Profile(radius, np.eye(len(radius)))
    basis = ct.sample(one_radius_each, rings.baseline, 0 * rings.baseline).real.T * np.cos(angles["inc"])
    basis /= rings.error[:, None]
    scale = np.linalg.norm(basis, axis=0)
    intensity = nnls(basis / scale, rings.vis.real / rings.error, maxiter=100 * len(radius))[0] / scale
    return ct.Profile(radius, intensity, **angles)


def fit_disc(data, plan):
    unit = 0.5 / np.sqrt(np.mean(data.baseline**2))  # about one beam
    gaussian, start = fit_gaussian(data, plan, unit)
    report("Gaussian", gaussian, plan)
    print(f"    sigma {gaussian.sigma / arcsec:.4g} arcsec")

    grids = [np.linspace(0, min(reach * gaussian.sigma, 1.0), RADII) for reach in (3, 5, 8, 12)]
    radius = min(grids, key=lambda grid: plan.chi2(best_profile(data, grid, geometry(start, unit))))
    fit = search(plan, lambda x: best_profile(data, radius, geometry(x, unit)), start, [0, 9, 2, 2])
    profile = best_profile(data, radius, geometry(fit.x, unit))
    report("Free profile", profile, plan)

    # The Bayesian information criterion, with χ² on the scale of the actual scatter.
    gain = (plan.chi2(gaussian) - plan.chi2(profile)) * data.weight_scale(profile)
    if gain > RADII * np.log(2 * len(data)):
        flux = np.cumsum(profile.intensity * radius)
        return "free profile", profile, radius[np.searchsorted(flux, 0.95 * flux[-1])] + unit
    return "Gaussian", gaussian, 2.5 * gaussian.sigma + unit


def report(name, model, plan):
    flux = ct.sample(model, [0.0], [0.0]).real[0]
    print(f"{name}: chi2 {plan.chi2(model):.1f}, flux {flux:.4g} Jy")
    print(f"    inc {model.inc / deg:.2f} deg, PA {model.pa / deg % 180:.2f} deg")
    print(f"    dRA {model.dra / arcsec:.4g} arcsec, dDec {model.ddec / arcsec:.4g} arcsec")


def save_figures(data, model, radius, folder, device):
    imaging = {"field_of_view": 2 * (1.2 * radius + max(abs(model.dra), abs(model.ddec))), "robust": 0.0}
    figures = {
        "uv_coverage": ct.plot.uv_coverage(data).figure,
        "visibility_profile": ct.plot.visibility_profile(data, model, device=device)[0].figure,
        "dirty_images": ct.plot.dirty_images(data, model, device=device, **imaging)[0].figure,
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        for suffix in ("png", "pdf"):
            figure.savefig(folder / f"{name}.{suffix}", dpi=250, bbox_inches="tight")
        print(f"Saved {folder / name}.png and .pdf")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", help="a text table, an npz file, a UVFITS file or a Measurement Set")
    parser.add_argument("--output", type=Path, default=Path("figures"), help="the folder for the figures")
    parser.add_argument("--device", default="cpu", help="cpu, cuda, cuda:N or auto")
    parser.add_argument("--units", help="of u and v, if a table does not state them: m, lambda, klambda, ...")
    parser.add_argument("--wavelength", type=float, help="in metres, if a table in metres does not state it")
    parser.add_argument("--columns", help='names for the columns of a table, as in "u v w re im weight"')
    parser.add_argument("--field", help="a name or number, if the file has several")
    parser.add_argument("--spw", type=int, nargs="+", help="the spectral windows to read")
    parser.add_argument("--polarisation", help="one correlation, such as XX, in place of Stokes I")
    parser.add_argument("--data-column", help="of a Measurement Set")
    options = vars(parser.parse_args())
    folder, device = options.pop("output"), options.pop("device")
    try:
        data = ct.read(**options)
        data = data.select(data.weights > 0)
        if not data.baseline.any():
            raise ValueError("no baseline has a positive weight")
        plan = data.plan(device=device)
    except (ValueError, OSError, ImportError, RuntimeError) as error:
        parser.exit(
            1, f"{error}\n(An option written name= above is --name here.)\n" if "=" in str(error) else f"{error}\n"
        )

    print(data)
    name, model, radius = fit_disc(data, plan)
    scale = data.weight_scale(model)
    print(f"The figures show the {name}, with the weights times {scale:.3g} to match the scatter about it.")
    if (plan.chi2(ct.Point(0.0)) - plan.chi2(model)) * scale < 50:
        print("An empty sky fits about as well, so these numbers mean little.")
    if not 0.1 < scale < 10:
        print(
            "That factor is far from 1: either the weights are only relative, or a disc does not describe these data."
        )
    save_figures(data.replace(weights=scale * data.weights), model, radius, folder, device)


if __name__ == "__main__":
    main()
