"""Seeded calls of galario's functions, and one way to run and compare them on any module that has those functions.

Run as a script by the real package's Python, it answers the calls in one file into another.
"""

import pickle
import sys

import numpy as np

SIDES = [4, 6, 8, 10, 32, 50, 64, 106, 128, 256]
MAIN = ["sampleImage", "chi2Image", "sampleProfile", "chi2Profile"]


def draw(seed, rows=700):
    """Keyword arguments for each function. Single precision holds every number exactly."""
    rng, n = np.random.default_rng(seed), SIDES[seed % len(SIDES)]
    dxy, PA, inc = 10 ** rng.uniform(-8, -5), rng.uniform(-7, 7), rng.uniform(-1.5, 3)
    # Every other case fills the square grid to its corners, short of the last row, which galario reads past.
    reach = (0.5 - 1.01 / n) / dxy * (1 if seed % 2 else rng.uniform(0.05, 0.7))
    turned = rng.uniform(-reach, reach, (2, rows))
    baselines = (turned[0] + 1j * turned[1]) * np.exp(-1j * PA)
    uv, offset = {"u": baselines.real, "v": baselines.imag}, {"dRA": rng.normal() * 3 * dxy, "dDec": rng.normal() * dxy}
    origin = {"origin": ["upper", "lower"][rng.integers(2)]}

    pixels = rng.random((n, n)) ** 8 - 0.02
    image = {"image": pixels / abs(pixels).sum(), "dxy": dxy, **origin}
    Rmin, dR = rng.choice([0, 0.2 * rng.random()]) * dxy, rng.uniform(0.01, 0.055) * dxy
    radii = np.linspace(0, 1, int((1 + rng.uniform(0.05, 0.9) * n) * dxy / dR))
    intensity = (np.exp(-3 * radii) + np.sin(rng.uniform(3, 30) * radii) ** 2) / (len(radii) * dR) ** 2
    profile = {"intensity": intensity, "Rmin": Rmin, "dR": dR, "nxy": n, "dxy": dxy, "inc": inc}

    observed = {"vis_obs_re": rng.normal(size=rows), "vis_obs_im": rng.normal(size=rows), "vis_obs_w": rng.random(rows)}
    vis, placed = rng.normal(size=2 * rows).view(complex), {**uv, **offset, "PA": PA}
    table = rng.normal(size=(n, 2 * rng.choice([n // 2 + 1, n + 3]))).view(complex)
    calls = {
        "sampleImage": image | placed,
        "chi2Image": image | placed | observed,
        "sampleProfile": profile | placed,
        "chi2Profile": profile | placed | observed,
        "sweep": profile,
        "uv_rotate": placed,
        "interpolate": {"r2cFT": table, "duv": 1 / (n * dxy), "u": turned[0], "v": turned[1], **origin},
        "apply_phase_vis": uv | offset | {"vis": vis},
        "reduce_chi2": observed | {"vis": vis},
        "get_image_size": uv | {"PB": (seed % 3) * 3e3 * dxy, "f_min": rng.uniform(1, 9), "f_max": rng.uniform(2, 4)},
        "get_coords_meshgrid": {"nrow": n, "ncol": n + 3, "dxy": dxy, "inc": inc, "Dx": dxy, "Dy": -dxy / 3, **origin},
        "_fft2d": {"image": pixels},
        "_fftshift": {"matrix": pixels},
    }
    return {name: in_precision(in_precision(arguments, "single"), "double") for name, arguments in calls.items()}


def inexact(name, arguments):
    """The arguments with which our function gives galario's own numbers."""
    return arguments | {"exact": False} if name in MAIN else arguments


def in_precision(arguments, precision):
    real, imaginary = {"single": (np.float32, np.complex64), "double": (np.float64, np.complex128)}[precision]

    def converted(value):
        if isinstance(value, np.ndarray):
            return np.array(value, imaginary if np.iscomplexobj(value) else real)
        return float(real(value)) if isinstance(value, float) else value

    return {name: converted(value) for name, value in arguments.items()}


def answer(module, name, arguments, precision="double"):
    """The parts of the result, as arrays."""
    function, arguments = getattr(module, name), in_precision(arguments, precision)
    result = function(*arguments.values()) if name.startswith("_") else function(**arguments)
    if name == "_fftshift":
        # galario leaves the padding unset.
        result = result[:, :-1]
    return [np.asarray(part) for part in (result if isinstance(result, tuple) else [result])]


def distance(parts, expected):
    """The worst difference, over the largest expected magnitude, which for samples is at most the flux."""
    assert [part.shape for part in parts] == [part.shape for part in expected]
    return np.max([abs(part - want).max() / abs(want).max() for part, want in zip(parts, expected, strict=True)])


def save(path, value):
    """Arrays go as lists, because NumPy 1 and 2 cannot read each other's pickles."""

    class Pickler(pickle.Pickler):
        def reducer_override(self, item):
            return (np.array, (item.tolist(), item.dtype.name)) if isinstance(item, np.ndarray) else NotImplemented

    with open(path, "wb") as file:
        Pickler(file).dump(value)


if __name__ == "__main__":
    import galario

    assert "cittert" not in sys.modules

    def outcome(precision, name, arguments):
        try:
            return answer(getattr(galario, precision), name, arguments, precision)
        except AssertionError:
            return None

    with open(sys.argv[1], "rb") as questions:
        save(sys.argv[2], [outcome(*question) for question in pickle.load(questions)])
