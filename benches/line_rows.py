"""Spectral lines: the core's own discs, beside the same discs drawn by JAX and passed as cubes."""

import timeit
from functools import partial

import drawn
import numpy as np
from fit_rows import plan_options, timed
from references import LIGHT
from results import Figure, Result, Timing
from timing import wait_for_idle_threads
from workloads import ARCSEC, alma_uv

import cittert as ct

SURFACE_STEPS = 5
CASES = {
    "disc": (drawn.standard_disc, drawn.DISC, ct.FlaredDisk, drawn.DISC_VELOCITIES, 2e6, ct.Hanning()),
    "galaxy": (drawn.standard_galaxy, drawn.GALAXY, ct.RotatingDisk, drawn.GALAXY_EDGES[1:] - 10e3, 1e6, None),
}


def hertz(velocities):
    return drawn.CO21 * (1 - velocities / LIGHT)


def jax_drawing(case, side, pixel_size):
    """drawn.py's sums, compiled, in Jy/pixel. None without JAX."""
    try:
        import jax
        import jax.numpy as jnp
    except ImportError:
        return None
    jax.config.update("jax_enable_x64", True)
    east, north = map(jnp.asarray, drawn.grid(side, pixel_size))
    velocities, edges = (jnp.asarray(each)[:, None, None] for each in (drawn.DISC_VELOCITIES, drawn.GALAXY_EDGES))

    def draw(radius, intensity, velocity, sigma, inc, pa, systemic_velocity, back_intensity=0, tau=0, height=0):
        def along(r, values, beyond=None):
            return jnp.interp(r, radius, jnp.broadcast_to(values, radius.shape), beyond, beyond)

        across, major = east * jnp.cos(pa) - north * jnp.sin(pa), east * jnp.sin(pa) + north * jnp.cos(pa)
        flat = jnp.maximum(jnp.hypot(across / jnp.cos(inc), major), 1e-30)
        if case == "galaxy":
            centre = systemic_velocity + along(flat, velocity) * jnp.sin(inc) * major / flat
            below = jax.scipy.special.ndtr((edges - centre) / along(flat, sigma))
            return (
                along(flat, intensity, 0)
                / jnp.cos(inc)
                * jnp.diff(below, axis=0)
                / jnp.diff(edges, axis=0)
                * pixel_size**2
            )
        seen = 0.0
        for face, source in (-1, back_intensity), (1, intensity):
            r = flat
            for _ in range(SURFACE_STEPS):
                r = jnp.maximum(
                    jnp.hypot((across + face * along(r, height) * jnp.sin(inc)) / jnp.cos(inc), major), 1e-30
                )
            centre = systemic_velocity + along(r, velocity) * jnp.sin(inc) * major / r
            passed = jnp.exp(-along(r, tau, 0) * jnp.exp(-0.5 * ((velocities - centre) / along(r, sigma)) ** 2))
            seen = seen * passed + along(r, source) * (1 - passed)
        return seen * pixel_size**2

    return jax.jit(draw)


class Line:
    """Noise on ALMA-like tracks, and a model that changes on every call."""

    def __init__(self, settings, case, baselines):
        self.case, self.settings, self._random = case, settings, np.random.default_rng(0)
        self._fields, self.truth, self._kind, velocities, longest, self.response = CASES[case]
        self.frequency, (u, v) = hertz(velocities), alma_uv(baselines // 100 if settings.quick else baselines)
        scale = (longest / 8 if settings.quick else longest) / np.hypot(u, v).max()
        self.u, self.v = (np.outer(self.frequency / self.frequency.max(), scale * own) for own in (u, v))

    def observed(self, sigma, sky=None):
        labels = {
            "time": np.arange(self.u.shape[1])[:, None],
            "channel": np.arange(len(self.u)),
            "antenna1": 0,
            "antenna2": 1,
        }
        width = abs(self.frequency[1] - self.frequency[0])
        empty = ct.Visibilities(
            self.u.T, self.v.T, 0 * self.u.T, sigma**-2, self.frequency, channel_width=width, **labels
        )
        return empty.simulate(sky or ct.Point(0.0), spectral_response=self.response, seed=0)

    def model(self, **values):
        return self._kind(**self._fields(**values), rest_frequency=drawn.CO21)

    def _moved(self):
        return self.truth | {"inc": self.truth["inc"] + self._random.normal(0, 0.1)}

    def time(self, name, role, call):
        wait_for_idle_threads()
        return Timing(
            name, role, 1e3 * np.median(timeit.repeat(call, number=1, repeat=1 + 3 * self.settings.rounds)[1:])
        )

    def ours(self, plan, name="cittert"):
        return self.time(name, "ours", lambda: plan.chi2(self.model(**self._moved())))

    def cubes(self, plan):
        """JAX's drawing with its χ², and the χ² alone of a cube that it drew. Empty without JAX."""
        side = 32 if self.settings.quick else 256
        if not (draw := jax_drawing(self.case, side, pixel_size := 5.2 * ARCSEC / side)):
            return []

        def cube():
            pixels = draw(**self._fields(**self._moved()))
            return ct.Cube(np.asarray(pixels) if self.settings.device == "cpu" else pixels, pixel_size, self.frequency)

        given = cube()
        return [
            self.time("JAX", "peer", lambda: plan.chi2(cube())),
            self.time("a given cube", "floor", lambda: plan.chi2(given)),
        ]


def faster(label, slow, fast, first, goal=None):
    return Figure(f"faster than {label}", slow.ms / fast.ms, "×", at_least=True, first=first, goal=goal)


def on_rows(settings, case, first, goal):
    line = Line(settings, case, 20_000)
    plan = line.observed(1.0).plan(**plan_options(settings))
    ours, *others = line.ours(plan), *line.cubes(plan)
    figures = [faster("JAX", others[0], ours, first, goal)] if others else []
    if others and case == "disc" and settings.device == "cpu":
        figures.append(Figure("over a given cube", ours.ms / others[1].ms, "×", first=1.5))
    return Result([ours, *others], figures)


def compressed(settings, firsts=(None, None), goal=None):
    line = Line(settings, "disc", 200_000)
    data, field = line.observed(1.0), 1.05 * ct.enclosing_radius(line.model(**line.truth))
    ours = line.ours(data.plan(field_radius=field, **plan_options(settings)), "compressed")
    plan = data.plan(**plan_options(settings))
    rows, *others = line.ours(plan, "on the rows"), *line.cubes(plan)[:1]
    figures = [
        faster("the rows", rows, ours, firsts[0]),
        *(faster("JAX", one, ours, firsts[1], goal) for one in others),
    ]
    return Result([ours, rows, *others], figures)


def posterior(settings, first, goal):
    """Each channel's image has a noise of 1 mJy, as in ALMA's large programmes."""
    if settings.quick:
        return Result(skipped="it takes minutes")
    line = Line(settings, "disc", 156_250)
    data = line.observed(1e-3 * np.sqrt(156_250), line.model(**line.truth))
    start = {name: 1.02 * value for name, value in line.truth.items()}
    fitting, fit = timed("the fit", "ours", lambda: ct.fit(line.model, data, start, **plan_options(settings)))
    sampling, samples = timed("1,000 effective samples", "ours", lambda: fit.sample(1000, seed=0, progress=False))
    assert not samples.notes and all(
        abs(fit.values[name] - line.truth[name]) < 4 * fit.errors[name] for name in start
    ), fit
    return Result(
        [fitting, sampling], [Figure("in all", (fitting.ms + sampling.ms) / 1e3, " s", first=first, goal=goal)]
    )


def rows(is_gpu):
    return {
        "line-disc": (
            "A flared disc, 20,000 baselines × 64 smoothed channels",
            partial(on_rows, case="disc", first=3 if is_gpu else 7, goal=8 if is_gpu else 25),
        ),
        "line-compressed": (
            "The same on 200,000 baselines",
            compressed if is_gpu else partial(compressed, firsts=(3, 8), goal=30),
        ),
        "line-galaxy": (
            "A rotating galaxy, 20,000 baselines × 48 channels",
            partial(on_rows, case="galaxy", first=None if is_gpu else 4, goal=None if is_gpu else 20),
        ),
        "line-posterior": (
            "From 1e7 samples to a flared disc's posterior",
            partial(posterior, first=30 if is_gpu else 900, goal=5 if is_gpu else 120),
        ),
    }
