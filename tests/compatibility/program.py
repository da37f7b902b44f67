"""A program written for cittert 0.1.0, which uses nothing later. It must not be changed to suit a new release."""

import numpy as np

import cittert as ct
from cittert import arcsec, deg
from cittert.galario import double as galario

CHANNELS = np.array([2.2e11, 2.3e11])


def observation():
    # No random numbers: NumPy may change its streams.
    turn = np.arange(60.0)
    u, v = (1e4 + 6e3 * turn) * np.cos(2.4 * turn), (1e4 + 6e3 * turn) * np.sin(2.4 * turn)
    weights = np.where(turn % 13 == 5, 0, 100 + turn)
    return ct.Visibilities(u, v, 0.1 * np.exp(0.3j * turn - turn / 30), weights, np.repeat(CHANNELS, 30))


def models():
    place = {"pa": 30 * deg, "dra": 0.1 * arcsec, "ddec": -0.05 * arcsec}
    radius = np.linspace(0, 0.8, 12) * arcsec
    pixels = 1e-4 * (np.arange(48.0).reshape(6, 8) % 7)
    parts = {
        "point": ct.Point(0.01, **place),
        "gaussian": ct.Gaussian(0.1, 0.1 * arcsec, inc=40 * deg, spectral_index=2, reference_frequency=2e11, **place),
        "disk": ct.Disk(0.1, 0.3 * arcsec, inc=20 * deg, **place),
        "ring": ct.Ring(0.2, 0.4 * arcsec, 0.05 * arcsec, inc=50 * deg, **place),
        "profile": ct.Profile(radius, 1e10 * np.exp(-radius / (0.2 * arcsec)), inc=35 * deg, **place),
        "image": ct.Image(pixels, 0.1 * arcsec, origin="lower", **place),
        "cube": ct.Cube([pixels, pixels[::-1]], 0.1 * arcsec, CHANNELS, **place),
        "points": ct.Points(radius, -radius / 2, np.linspace(0.001, 0.01, 12), **place),
    }
    batch = ct.Ring([0.1, 0.2, 0.3], 0.4 * arcsec, 0.05 * arcsec)
    return parts | {"sum": parts["ring"] + parts["image"], "batch": batch}


def beams():
    return {"none": None, "gaussian": ct.GaussianBeam(25 * arcsec, 2.3e11), "airy": ct.AiryBeam(12, dra=0.3 * arcsec)}


def plans():
    data = observation()
    return {name: data.plan(beam=beam, tolerance=1e-10, threads=2) for name, beam in beams().items()}


def results():
    data, skies, prepared = observation(), models(), plans()
    plan, ring = prepared["none"], skies["ring"]
    found = {f"chi2 {name} {beam}": prepared[beam].chi2(sky) for name, sky in skies.items() for beam in prepared}
    found |= {f"sample {name}": plan.sample(sky) for name, sky in skies.items()}
    derivatives = {"ring": ["flux", "radius", "sigma", "inc", "pa", "dra"], "image": ["pixels"], "points": ["flux"]}
    for name, fields in derivatives.items():
        _, gradient = plan.gradient(skies[name])
        found |= {f"gradient {name} {field}": getattr(gradient, field) for field in fields}
    changed = data.shift(dra=0.1 * arcsec).deproject(inc=50 * deg, pa=30 * deg).select(baseline=(5e4, 3e5))
    return found | {
        "gradient of a sum": plan.gradient(skies["sum"])[1][0].flux,
        "dirty image": plan.dirty_image((6, 8), 0.1 * arcsec, ring),
        "to_image": ring.to_image(16, 0.1 * arcsec).pixels,
        "image_size": ct.image_size(data.u, data.v, 3 * arcsec),
        "pixel_coordinates": ct.pixel_coordinates((3, 4), arcsec, pa=0.3),
        "changed baselines": changed.baseline,
        "changed visibilities": changed.vis,
        "residuals": data.join(data).residuals(ring, tolerance=1e-10).vis,
        "weight_scale": data.weight_scale(ring, tolerance=1e-10),
        "galario": galario.sampleImage(np.eye(16), 0.1 * arcsec, data.u, data.v, PA=0.3, dRA=0.1 * arcsec, exact=False),
    }
