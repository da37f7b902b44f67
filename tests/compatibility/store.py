"""Stores one of each kind of file in stored/VERSION, with a record of their contents. Run it once for each release."""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
from contents import SKY, contents, opened

import cittert as ct
from cittert import arcsec


def observation():
    """Five antennas, three times and four channels."""
    first, second = (antenna[:, None] for antenna in np.triu_indices(5, 1))
    time, frequency = 600.0 * np.arange(3)[:, None, None], 230e9 + 1e6 * np.arange(4)
    places = np.random.default_rng(0).normal(0, 1e5, 10).view(complex)
    uv = (places[first] - places[second]) * np.exp(1j * time / 1e3) * frequency / frequency[0]
    labels = {"time": time, "antenna1": first, "antenna2": second, "spw": 1, "channel": np.arange(4), "field": 2}
    empty = ct.Visibilities(uv.real, uv.imag, 0 * uv, 1e6, frequency, w=0.1 * uv.real, phase_centre=(1, -0.5), **labels)
    return empty.replace(frame="LSRK").simulate(SKY, seed=1)


def models():
    radius, pixels = np.linspace(0, 0.8, 4) * arcsec, np.arange(6.0).reshape(2, 3)
    return [
        ct.Point(0.01, dra=arcsec) + ct.Gaussian(0.1, arcsec, spectral_index=2, reference_frequency=2e11),
        ct.Disk([0.1, 0.2], arcsec, inc=0.3, pa=0.4, blur_sigma=0.1 * arcsec),
        ct.Ring(0.2, arcsec, 0.1 * arcsec, mode=1, mode_angle=0.5, aspect=0.1),
        ct.Sphere(0.1, arcsec),
        ct.Sersic(0.1, arcsec, 1.5),
        ct.Spergel(0.1, arcsec, 0.5),
        ct.Profile(radius, [4e9, 3e9, 1e9, 0], optically_thin=True),
        ct.Image(pixels, 0.1 * arcsec, origin="lower"),
        ct.Cube([pixels, -pixels], 0.1 * arcsec, [2.3e11, 2.4e11], frame="LSRK"),
        ct.Points(radius, -radius, [1, 2, 3, 4]),
        ct.Calibration(gain=[1, 1.1], dra=[0, 0.1 * arcsec], weight_scale=2),
        ct.GaussianBeam(25 * arcsec, 2.3e11),
        ct.AiryBeam(10.7, blockage=0.75, dra=arcsec),
        ct.Hanning(2),
        ct.RotatingDisk(radius, 1e12, [0, 1e3, 2e3, 2e3], 900.0, rest_frequency=230.002e9, inc=0.5),
        ct.FlaredDisk(radius, 1e9, 5e8, 3.0, 0.1 * radius, 1e3, 900.0, rest_frequency=2.3e11, frame=None),
        ct.AiryBeam(10.7, blockage=0.75, other_dish=(6.25, 0.75)),
        ct.Smearing(1e6, 30.0, -0.5),
        ct.Gains({1: 0.1, None: 0.3}, 0.05, interval=700.0),
    ]


def store(folder):
    line = observation()
    data = line.select(line.channel == 0)
    mosaic = data.join(data.replace(phase_centre=(1, -0.5 + 10 * arcsec))).shift(dra=0.1 * arcsec)
    smoothed = line.select(time=(0, 1)).replace(spectral_response=ct.Hanning())
    known = line.replace(channel_width=1e6, integration_time=30.0, scan=line.time // 700, site="ALMA", stokes="Q")
    known = known.replace(antenna_names=list("ABCDE"))
    plans = {
        "with gains": known.plan(gains=ct.Gains(0.3, 0.05)),
        "plain": data.plan(tolerance=1e-9),
        "mosaic": mosaic.plan(beam=ct.AiryBeam(10.7)),
        "smoothed": smoothed.plan(spectral_response="auto"),
        "with a field": data.plan(field_radius=1.2 * arcsec),
        "from pieces": ct.Plan.from_pieces([data], field_radius=1.2 * arcsec),
    }
    fit = ct.fit(lambda flux, dra: flux * SKY.shift(dra=dra * arcsec), data, {"flux": 0.9, "dra": 0.01})
    posterior = fit.sample(effective=20, seed=0)
    image = data.image(SKY + ct.Point(-0.01, dra=-0.3 * arcsec), field_of_view=1.6 * arcsec, pixel_size=0.1 * arcsec)
    # A ProfileFit takes 300 kB. bindings/python/tests has a small one, and the command's fit.json.
    pickled = {
        "models": models(),
        "plans": plans,
        "visibilities": [mosaic, smoothed, known],
        "closures": data.closures(),
        "gains": plans["with gains"].solve_gains(SKY),
        "spectrum": line.spectrum(rest_frequency=230.002e9),
        "filter": line.matched_filter(models()[14]),
        "cube": line.image_cube(field_of_view=1.6 * arcsec, pixel_size=0.1 * arcsec),
        "comparison": ct.compare({"fit": fit, "again": fit}),
        "fit": fit,
        "posterior": posterior,
        "image": image,
        "search": image.search(trust_weights=True, most=1),
    }

    folder.mkdir()
    for name, value in pickled.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value, protocol=4))
    mosaic.write(folder / "visibilities-mosaic.npz")
    smoothed.write(folder / "visibilities-smoothed.npz")
    known.write(folder / "visibilities-known.npz")
    line.write(folder / "visibilities.txt")
    fit.save(folder / "fit.npz")
    posterior.save(folder / "posterior.npz")
    record = {path.name: dict(contents(opened(path))) for path in sorted(folder.iterdir())}
    (folder / "contents.json.gz").write_bytes(gzip.compress(json.dumps(record).encode(), mtime=0))


if __name__ == "__main__":
    store(Path(__file__).parent / "stored" / ct.__version__)
