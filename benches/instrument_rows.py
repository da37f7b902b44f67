"""What the telescope costs: each row is a ratio to the same call with less of it."""

import numpy as np
import references
from fit_rows import timed
from results import Figure, Result

import cittert as ct
from cittert import arcsec

FREQUENCIES = np.array([224e9, 226e9, 240e9, 242e9])[:, None]
SHORTEST, LIGHT = 15.0, 299_792_458.0


def pointings(count):
    """ALMA's beams on a hexagonal grid, half a beam apart."""
    steps = np.arange(-9, 10)
    places = (steps + steps[:, None] * np.exp(1j * np.pi / 3)).ravel()
    places = 13 * arcsec * places[np.argsort(abs(places - 1e-3), kind="stable")][:count]
    return [ct.AiryBeam(10.7, place.real, place.imag, 0.75) for place in places]


def plan(settings, rows, longest, beams, with_telescope=True, **options):
    """Baselines of `SHORTEST` to `longest` metres in a Gaussian array, in each of four windows."""
    rng, count = np.random.default_rng(0), (rows // 100 if settings.quick else rows) // len(FREQUENCIES)
    length, angle = np.clip(rng.rayleigh(longest / 3.5, count), SHORTEST, longest), rng.uniform(0, 2 * np.pi, count)
    u, v, w = (length * part * FREQUENCIES / LIGHT for part in (np.cos(angle), np.sin(angle), np.cos(angle + 1) / 2))
    if with_telescope:
        options |= {"w": w, "beam": pointings(beams), "pointing": rng.integers(beams, size=count)}
    return ct.Plan(
        u, v, 0 * u + 1j, 1.0, frequency=FREQUENCIES, device=settings.device, threads=settings.threads, **options
    )


def ratio(settings, calls, first, goal):
    """`calls` holds the plainer call first."""
    rng = np.random.default_rng(1)
    times = [
        timed(name, "ours", lambda call=call: call(1 + 0.01 * rng.random()), 5 * settings.rounds)[0]
        for name, call in calls.items()
    ]
    cost = Figure(" over ".join(reversed(calls)), times[1].ms / times[0].ms, "×", first=first, goal=goal)
    return Result(times[::-1], [cost])


def chi2_of(plans, model):
    return {name: lambda scale, own=own: own.chi2(model(scale)) for name, own in plans.items()}


def disc(settings):
    plans = {"neither": plan(settings, 600_000, 5000, 1, False), "the beam and w": plan(settings, 600_000, 5000, 1)}
    model = lambda scale: ct.Profile(**references.standard_disc(**references.TRUTH | {"inc": 35 * scale}))  # noqa: E731
    return ratio(settings, chi2_of(plans, model), 3, 1.5)


def across(settings, beams, model, first, goal, longest=1000):
    plans = {
        "centres": plan(settings, 300_000, longest, beams, exact_beam=False),
        "across": plan(settings, 300_000, longest, beams),
    }
    return ratio(settings, chi2_of(plans, model), first, goal)


def three_gaussians(scale):
    parts = [(1.0, 0.5, 3, 0), (0.5, 0.0, -14, 9), (2.0, 0.8, 0, -17)]
    return sum(
        ct.Gaussian(1.0, scale * sigma * arcsec, inc=inc, dra=east * arcsec, ddec=north * arcsec)
        for sigma, inc, east, north in parts
    )


def sersic(scale):
    return ct.Sersic(1.0, scale * arcsec, 4.0, inc=0.7, dra=4 * arcsec)


def mosaic_image(settings):
    calls = {}
    for count in 7, 70:
        own, pixel = (
            plan(settings, 8000 * count, 50 if settings.quick else 500, count),
            (2 if settings.quick else 0.2) * arcsec,
        )
        side = int((2 * max(abs(beam.dra) for beam in own.beam) + 40 * arcsec) / pixel)
        calls[f"{count} pointings"] = lambda _, own=own, side=side, pixel=pixel: own.dirty_image(side, pixel)
    return ratio(settings, calls, 20, 12)


def gains(settings):
    """Forty antennas in twelve scans, whose phases are 20° off."""
    rng, (first, second) = np.random.default_rng(0), np.triu_indices(40, 1)
    steps = 1 if settings.quick else 107
    scan, places = np.repeat(np.arange(12), steps)[:, None], rng.normal(0, 3e5, 80).view(complex)
    uv = (places[first] - places[second]) * np.exp(0.5j * np.linspace(0, 1, len(scan)))[:, None]
    errors = np.exp(20j * ct.deg * rng.normal(size=(12, 40)))
    model = lambda scale: ct.Profile(**references.standard_disc(**references.TRUTH | {"inc": 35 * scale}))  # noqa: E731
    vis = ct.sample(model(1), uv.real, uv.imag) * errors[scan, first] * errors[scan, second].conj()
    rows = uv.real, uv.imag, vis + 0.06 * rng.normal(size=(len(uv), 2 * len(first))).view(complex), 0.06**-2
    options = {"device": settings.device, "threads": settings.threads}
    of_gains = {"gains": ct.Gains(20 * ct.deg), "antenna1": first, "antenna2": second, "interval": scan}
    plans = {"none": ct.Plan(*rows, **options), "480 phases": ct.Plan(*rows, **options, **of_gains)}
    return ratio(settings, chi2_of(plans, model), 3, 1.5)


ROWS = {
    "disc-beam": ("The standard disc under ALMA's beam with w, 6e5 rows", disc),
    "gaussians-mosaic": (
        "Three Gaussians in 23 pointings, to 1 km",
        lambda settings: across(settings, 23, three_gaussians, 6, 2),
    ),
    "sersic-mosaic": (
        "A Sérsic of index 4 in seven pointings, to 1 km",
        lambda settings: across(settings, 7, sersic, 20, 5),
    ),
    "sersic-compact": ("The same to 300 m", lambda settings: across(settings, 7, sersic, None, None, 300)),
    "gains": ("The standard disc with antenna phases, 1e6 rows", gains),
    "mosaic-image": ("A mosaic's dirty image", mosaic_image),
}
