"""Fitting a rotating disc to the brightest line, from starts that the data give."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..._base.in_words import ANGLES, in_words
from ..._base.notices import silenced
from ..._core import ARCSEC
from ..._data.columns import SPEED_OF_LIGHT
from ..._engine.models import Gaussian, Model
from ..._engine.stacking import stack
from ..._fitting.fit import climb, fit
from ..._fitting.parameters import Parameter
from ..._fitting.result import Fit
from ..._spectra.bins import radio_velocity
from ..fitting import Job
from ..outcome import Extent, Measurement, Outcome
from ..progress import report
from ..recipe import FIELDS, Values, centre_of, in_radians
from .discs import EARTH_SPEED, PRIORS, Disc, planck, rotation_curve
from .finding import DETECTED_LINE, Line, brightest_spot, find_line, searched_channels

_CONTINUUM, _FLUX = "continuum_", "continuum_flux"
# The channels that are fitted reach so many of the line's widths, and so many channels more, past each of its ends.
_MARGIN, _SPARE_CHANNELS = 0.4, 3
_INCLINATIONS, _SPEEDS = (25.0, 45.0, 65.0), (0.7, 1.0, 1.4)
_ITERATIONS, _MOST_ITERATIONS, _MOST_REDRAWINGS = 6, 60, 3
# In σ: a continuum that is fitted at all, and one whose place is fitted too.
_SEEN, _PLACED = 4.0, 10.0
# A fall in χ², on the scale of the scatter, that settles a choice.
_DECISIVE = 9.0
# In scale lengths. It holds 80% of the flux.
_WEIGHED_RADIUS = 3


class Trial(NamedTuple):
    chi2: float
    values: Values


class LineJob(Job):
    """
    Attributes:
        sight: After `run`, it has only the channels that were fitted.
    """

    line: Line

    def run(self) -> Outcome:
        given = self._given
        if (line := find_line(searched_channels(self.sight, given), given)) is None:
            raise ValueError(
                f"no line reaches {DETECTED_LINE:g} sigma; check --rest-frequency, and give --within if it is far out"
            )
        margin = _MARGIN * (line.high - line.low) + _SPARE_CHANNELS * line.step
        self.line, self._ends = line, (line.low - margin, line.high + margin)
        self.sight = line.between(*self._ends)
        self._disc_kind = Disc(given.model, given.rest_frequency, line.frame, given.distance)
        self._doubts: list[str] = []
        with silenced():
            best = self._search()
            continuum = self._continuum_parameters(best)
        report(f"fitting the {given.model} disc and checking it")
        parameters = self._parameters(best.values) | continuum
        function = partial(self._with_continuum, self._disc_kind.reach(best.values))
        settings: dict[str, Any] = {"trust_weights": not given.scale_weights, "starts": 1, "spectral_index": None}
        # Sampling fifteen parameters would take a hundred times as long as the fit, for errors that matter least.
        settings |= {"check_errors": given.model != "keplerian", "max_iterations": _MOST_ITERATIONS}
        self._fit = fit(function, self.sight.data, parameters, gains=self._gains, **settings, **self.sight.options)
        return self._line_outcome(self._fit)

    def _search(self) -> Trial:
        disc, start = self._disc_kind, self._best_of_bank()
        if disc.kind == "keplerian":
            start = self._climbed(start, held=set(PRIORS) - {"aspect"}).values
        best = self._settled(start)
        if disc.kind == "keplerian" and "inc" not in self._given.fix:
            report("trying the other side as the near one")
            mirrored = best.values | {"inc": -best.values["inc"]}
            if "aspect" not in self._given.fix:
                mirrored["aspect"] = max(mirrored["aspect"], 0.1)
            best, other = sorted([best, self._climbed(mirrored)], key=lambda trial: trial.chi2)
            if self.sight.significance(other.chi2, best.chi2) ** 2 < _DECISIVE:
                self._doubts.append("the data do not say which side is near, so inc may have the other sign")
            best = self._settled(best.values) if best.values["inc"] * mirrored["inc"] > 0 else best
        return best

    def _settled(self, values: Values) -> Trial:
        """Climbs until the disc is drawn about as far out as it needs."""
        for _ in range(_MOST_REDRAWINGS):
            drawn, best = self._disc_kind.reach(values), self._climbed(values)
            if 0.7 < self._disc_kind.reach(values := best.values) / drawn < 1.2:
                break
        return best

    def _climbed(self, start: Values, held: Collection[str] = ()) -> Trial:
        report(f"climbing from inc {start['inc']:.0f}, pa {start['pa'] % 360:.0f}")
        sight, parameters = self.sight, self._parameters(start, held)
        function = partial(self._with_continuum, self._disc_kind.reach(start))
        if self.line.continuum is not None:
            parameters[_FLUX] = Parameter(start.get(_FLUX, self.line.continuum.parameters["flux"].value))
        if all(one.fixed for one in parameters.values()):
            return Trial(sight.plan.chi2(function(**start)), start)
        options: dict[str, Any] = sight.options | {"exact_beam": False, "max_iterations": _ITERATIONS}
        found = climb(function, sight.data, parameters, **options)
        return Trial(found.chi2, found.values)

    def _best_of_bank(self) -> Values:
        """Of discs with the line's size and width, that rotate in either sense, each at its best brightness."""
        report("looking for the rotation")
        disc, line = self._disc_kind, self.line
        fixed: Values = self._given.fix
        systemic, spread, angle = self._moments()
        common = {"systemic": systemic, "dra": line.shape["dra"], "ddec": line.shape["ddec"]}
        size, channel = line.shape["sigma"], self._in_km(line.step)
        if disc.kind == "rotating":
            common |= {"flux": 1.0, "scale": size / 1.3, "turnover": size / 3, "sigma": max(spread / 4, channel / 2)}
        else:
            common |= {name: mean for name, (mean, _) in PRIORS.items()} | {"aspect": 0.1, "radius": 1.8 * size}
            common |= {"temperature": 20.0, "sigma": max(spread / 10, channel / 2)}
        starts: list[Values] = []
        # The Gaussian's own axis is the better one unless the disc is nearly round.
        axis = line.shape["pa"] + 180 * round((angle - line.shape["pa"]) / 180)
        angles = [angle, angle + 180] + ([axis, axis + 180] if abs(axis - angle) > 20 else [])
        for inc, pa, factor in product(_INCLINATIONS, angles, _SPEEDS):
            speed = factor * spread / abs(np.sin(np.radians(fixed.get("inc", inc))) or 1.0)
            speed *= 1.8 if disc.kind == "rotating" else np.sqrt(common["radius"])
            motion = {"mass": (speed / EARTH_SPEED) ** 2 * (disc.distance or 0), "speed": speed, "inc": inc, "pa": pa}
            start = {name: (common | motion | fixed)[name] for name in disc.fields}
            starts += [start] * (start not in starts)
        plan = line.alone(*self._ends).data.plan(**self.sight.options | {"exact_beam": False})
        matrix, overlaps = plan.normal_equations(stack(disc.model(disc.reach(one), one) for one in starts))
        best = int(np.argmax(overlaps / np.sqrt(matrix.diagonal())))
        start, factor = starts[best], max(overlaps[best] / matrix[best, best], 1e-12)
        if disc.kind == "rotating":
            return start | {"flux": factor * start["flux"]} | fixed
        kelvins = np.geomspace(2, 5000, 100)
        wanted = factor * planck(disc.rest_frequency, start["temperature"])
        return start | {"temperature": float(np.interp(wanted, planck(disc.rest_frequency, kelvins), kelvins))} | fixed

    def _moments(self) -> tuple[float, float, float]:
        """The line's mean velocity and spread in km/s, and the position angle in degrees towards which it recedes."""
        line, rest = self.line, self._disc_kind.rest_frequency
        sight, gaussian = line.alone(line.low, line.high), line.gaussian
        options: dict[str, Any] = sight.options | {"rest_frequency": rest, "frame": line.frame, "exact_beam": False}
        spectrum = sight.data.spectrum(gaussian, **options)
        velocity, flux = radio_velocity(spectrum.frequency, rest) / 1e3, np.maximum(spectrum.flux, 1e-30)
        mean = float(np.average(velocity, weights=flux))
        spread = max(float(np.sqrt(np.average((velocity - mean) ** 2, weights=flux))), self._in_km(line.step) / 2)
        step, redness = max(line.shape["sigma"] * ARCSEC, sight.scales.beam / 2), []
        for direction in 1, -1, 1j, -1j:
            beside = sight.data.spectrum(gaussian.shift(step * direction.real, step * direction.imag), **options)
            redness.append(beside.flux @ np.tanh((radio_velocity(beside.frequency, rest) / 1e3 - mean) / spread))
        return mean, spread, float(np.degrees(np.arctan2(redness[0] - redness[1], redness[2] - redness[3])))

    def _in_km(self, hertz: float) -> float:
        return SPEED_OF_LIGHT * hertz / self._disc_kind.rest_frequency / 1e3

    def _parameters(self, start: Values, held: Collection[str] = ()) -> dict[str, Parameter]:
        """Sizes, speeds and angles are bounded, so that a faint line still has a posterior to sample."""
        from scipy.stats import norm

        disc, line, parameters = self._disc_kind, self.line, {}
        reach, span, beam = disc.reach(start), self._in_km(np.ptp(self._ends)), self.sight.scales.beam / ARCSEC
        limits = {name: (start[name] - reach - beam, start[name] + reach + beam) for name in ("dra", "ddec")}
        limits |= {"pa": (start["pa"] % 360 - 180, start["pa"] % 360 + 180), "speed": (0, 20 * span * max(1, reach))}
        limits |= dict.fromkeys(["scale", "turnover", "radius"], (min(beam / 50, reach / 50), reach))
        limits |= {"systemic": (start["systemic"] - span / 2, start["systemic"] + span / 2)}
        limits |= {"sigma": (self._in_km(line.step) / 20, span)}
        for name, (_, low, high) in disc.fields.items():
            if name in self._given.fix or name in held:
                parameters[name] = Parameter(start[name], fixed=True)
                continue
            low, high = max(low, limits.get(name, (low,))[0]), min(high, limits.get(name, (high,))[-1])
            value = float(np.clip(start[name] % 360 if name == "pa" else start[name], low, high))
            prior = norm(*PRIORS[name]) if name in PRIORS else None
            parameters[name] = Parameter(value, low=low, high=high, prior=prior)
        return parameters

    def _continuum_parameters(self, best: Trial) -> dict[str, Parameter]:
        """Its flux, and whatever of a Gaussian's shape the data determine. One that was the line's wings is dropped."""
        if (continuum := self.line.continuum) is None:
            return {}
        found, flux, sight = continuum.parameters, best.values[_FLUX], self.sight
        disc = self._disc_kind.model(self._disc_kind.reach(best.values), best.values)
        basis = continuum.model * [flux / found["flux"].value, 0.0] + disc * [0.0, 1.0]
        matrix = sight.scatter_scale(best.chi2) * sight.plan.normal_equations(basis)[0]
        significance = np.sign(flux) * np.sqrt(max(matrix[0, 0] - matrix[0, 1] ** 2 / matrix[1, 1], 0))
        if significance < _SEEN:
            self.line = replace(self.line, continuum=None)
            return {}
        free = []
        if continuum.profile is None and significance > _PLACED:
            free += ["dra", "ddec"] + ["sigma"] * (found["sigma"].value > 5 * found["sigma"].error)
            free += ["inc", "pa"] * ("sigma" in free and max(found["inc"].error, found["pa"].error) < 8)
        return {_FLUX: Parameter(flux)} | {_CONTINUUM + name: Parameter(found[name].value) for name in free}

    def _with_continuum(self, reach: float, **p: Any) -> Model:
        disc = self._disc_kind.model(reach, p)
        if (continuum := self.line.continuum) is None:
            return disc
        found = {name: p.get(_CONTINUUM + name, one.value) for name, one in continuum.parameters.items()}
        if continuum.profile is not None:
            return disc + continuum.model * float(found["flux"] / continuum.parameters["flux"].value)
        return disc + Gaussian(**in_radians({name: x for name, x in found.items() if name in FIELDS}))

    def _about_channels(self, model: Model) -> list[str]:
        """A wrong motion leaves residuals that cancel in the image of all channels, which is what a fit looks at."""
        with silenced():
            spot = brightest_spot(self.sight.less(model), signed=True)
        if spot.significance < DETECTED_LINE:
            return []
        place = in_words(ANGLES, spot.place.real, spot.place.imag, between=", ")
        velocity = radio_velocity(spot.frequency, self._disc_kind.rest_frequency) / 1e3
        return [
            f"the residuals reach {spot.significance:.0f} σ at {place} and {velocity:.4g} km/s, so the disc does not "
            "describe the line and its errors are too small; look at channel_maps"
        ]

    def _line_outcome(self, found: Fit) -> Outcome:
        disc, line, values = self._disc_kind, self.line, found.values
        fields = disc.fields | {_CONTINUUM + name: one for name, one in FIELDS.items()}
        parameters = {name: Measurement(x, found.errors[name], fields[name].unit) for name, x in values.items()}
        outcome = self._outcome(disc.kind, found, found.model, parameters, 0.0)
        radius = 4 * values["scale"] if disc.kind == "rotating" else min(disc.reach(values), 1.6 * values["radius"])
        outcome.extents = [Extent(centre_of(values) * ARCSEC, radius * ARCSEC)]
        outcome.notes += self._doubts + self._about_channels(found.model)

        fitted = radio_velocity(np.array(self._ends[::-1]), disc.rest_frequency) / 1e3
        band = np.sort(radio_velocity(np.quantile(line.frequency, [0, 1]), disc.rest_frequency)) / 1e3
        low, high = np.clip(fitted, *band)
        frame = f"in the frame {line.frame}" if line.frame else "in the file's own frame"
        remarks = [f"The channels from {low:.4g} to {high:.4g} km/s were fitted. Velocities are radio, {frame}."]
        if line.continuum is not None:
            kind = "a profile with the shape that the other channels show" if line.continuum.profile else "a Gaussian"
            remarks.append(f"The continuum was fitted with the line, as {kind}.")
        if disc.kind == "keplerian":
            near = (values["pa"] + np.copysign(90, values["inc"])) % 360
            nearness = "" if self._doubts else f", and that towards {near:.0f} deg is near"
            remarks.append(f"The side towards pa recedes{nearness}.")
            remarks.append("The errors are those of the curvature; --sample gives the whole posterior.")
            if disc.distance is None:
                remarks.append("The speed is that of an orbit at 1 arcsec; give --distance for the star's mass.")
        elif disc.distance is not None:
            parameters["mass"] = _dynamical_mass(found, disc.distance)
            remarks.append(f"The mass is v² r / G at {_WEIGHED_RADIUS} scale lengths.")
        outcome.remarks[:0] = remarks
        return outcome


def _dynamical_mass(found: Fit, distance: float) -> Measurement:
    def mass(values: Values) -> float:
        radius = _WEIGHED_RADIUS * values["scale"]
        return float((rotation_curve(radius, values) / EARTH_SPEED) ** 2 * radius * distance)

    values, names = found.values, [name for name in ("scale", "speed", "turnover") if name in found.free]
    steps = {name: 1e-6 * values[name] or 1e-6 for name in names}
    slopes = np.array([(mass(values | {name: values[name] + x}) - mass(values)) / x for name, x in steps.items()])
    places = [found.free.index(name) for name in names]
    covariance = found.covariance[np.ix_(places, places)]
    error = np.sqrt(slopes @ covariance @ slopes) if np.isfinite(covariance).all() else np.inf
    return Measurement(mass(values), float(error), "Msun")
