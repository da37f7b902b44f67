"""Fitting one observation as the options ask."""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from .._base.in_words import ANGLES, FLUXES, in_words
from .._base.notices import FitWarning, collected, silenced, warn
from .._base.tables import listed
from .._core import ARCSEC
from .._data.instrument import resolve_options
from .._engine.gains import Gains
from .._engine.instrument import AiryBeam
from .._engine.models import Model, Sum
from .._fitting.comparison import compare
from .._fitting.posterior import Posterior
from .._fitting.result import Fit
from .._fitting.summarised import Summarised
from .._free_profile import ProfileFit, fit_profile
from .._observation.visibilities import Visibilities
from .arguments import priors_in
from .detection import DETECTED_ANYWHERE, needed_parts, threshold_of
from .limits import SIGMAS, limit_of
from .neighbours import without_neighbours
from .outcome import Extent, Measurement, Outcome
from .progress import report
from .recipe import FIELDS, UNITS, Part, Recipe, Values, centre_of, in_radians
from .sight import Sight
from .starts import Fitter, Trial

# A profile's outer radius is tried at these multiples of a Gaussian's σ, until χ² falls by less than this.
_OUTER_RADII, _WORTH_WIDENING = (3.5, 5, 8, 12), 30.0


def sight_of(data: Visibilities, given: Namespace) -> Sight:
    if given.average_channels is not None:
        data = data.average(channels=given.average_channels)
    data = Summarised.of(data._live())
    if not data.totals.longest:
        raise ValueError("there is nothing to fit: no baseline has a positive weight")
    options: dict[str, Any] = {"device": given.device}
    if given.dish is not None and not data._data.has_frequency:
        raise ValueError("--dish needs the frequency, which this file lacks; give --wavelength")
    if given.spectral_index is not None and not data._data.has_frequency:
        raise ValueError("--spectral-index needs each row's frequency, which this file lacks")
    if given.dish is not None or given.apparent:
        options["beam"] = None if given.apparent else AiryBeam(given.dish)
    index = "auto" if given.spectral_index is None else given.spectral_index
    sight = Sight(data, options, index, None if given.within is None else given.within * ARCSEC)
    if given.primary_beam and not resolve_options(data._data, options).beams:
        raise ValueError("--primary-beam needs the telescope, which this file does not state; give --dish instead")
    return sight


class Job:
    """
    Attributes:
        sight: After `run`, its data lack any neighbours, and are corrected by any gains.
    """

    def __init__(self, data: Visibilities, given: Namespace) -> None:
        self.sight, self._given = sight_of(data, given), given
        self._neighbours: list[Values] = []
        self._gains = priors_in(given.gains)

    def run(self) -> Outcome:
        outcome = self._components(self._given.recipes) if self._given.recipes else self._disc()
        outcome.neighbours = self._neighbours
        if self._neighbours:
            each = [_in_words(values) for values in self._neighbours]
            outcome.remarks.append(f"Neighbours were fitted as Gaussians and taken out of the data: {listed(each)}.")
        return outcome

    def sample(self, checkpoint: Path) -> Posterior:
        """That of the sum which `run` has fitted."""
        given = self._given
        return self._fit.sample(given.effective, seed=given.seed, progress=sys.stderr.isatty(), checkpoint=checkpoint)

    def _searched(self, recipe: Recipe) -> Trial:
        if isinstance(self._gains, Gains):
            return Fitter(self.sight, recipe).search_under(self._gains)
        self.sight, found, self._neighbours = without_neighbours(self.sight, recipe)
        return found

    def _components(self, recipes: list[Recipe]) -> Outcome:
        """The best by the Bayesian criterion."""
        # All must see the same data. The richest is the least likely to take a part of the source for a neighbour.
        richest = max(recipes, key=lambda recipe: len(recipe.fields))
        found = self._searched(richest)
        fits, warnings = {}, {}
        for recipe in recipes:
            with collected() as warnings[recipe.name]:
                own = found if recipe is richest else Fitter(self.sight, recipe).search_under(self._gains)
                fits[recipe.name] = self._fitted(recipe, own)
        comparison = compare(fits) if len(fits) > 1 else None
        best = next(recipe for recipe in recipes if comparison is None or recipe.name == comparison.best)
        self._fit = fits[best.name]
        outcome = self._described(best, self._fit)
        outcome.comparison = comparison
        _pass_on(warnings[best.name], outcome.detected)
        return outcome

    def _fitted(self, recipe: Recipe, found: Trial) -> Fit:
        # The checks would find only that noise has many peaks.
        is_noise = self.sight.significance(self.sight.power, found.chi2) < min(map(threshold_of, recipe.parts))
        settings: dict[str, Any] = {"starts": 1, "check_errors": False} if is_noise else {}
        settings |= {"trust_weights": not self._given.scale_weights, "gains": self._gains}
        return Fitter(self.sight, recipe).fit(found.values, **settings)

    def _correct_by(self, fit: Fit | ProfileFit) -> None:
        """Once the fitting is done, so that limits and figures see the sky that the fit did."""
        if fit.gains:
            self.sight = self.sight.corrected(fit.gains)

    def _described(self, recipe: Recipe, fit: Fit) -> Outcome:
        self._correct_by(fit)
        sight, values, components = self.sight, recipe.by_part(fit.values), fit.model.components
        # The brightest extended component leads, for the figures.
        order = sorted(range(len(values)), key=lambda k: (not recipe.parts[k].shape, -abs(values[k]["flux"])))
        parameters = {
            full: Measurement(fit.values[full], fit.errors[full], FIELDS[name].unit)
            for full, name in recipe.fields.items()
        }
        model = Sum(components[k] for k in order)
        outcome = self._outcome(recipe.name, fit, model, parameters, min(map(threshold_of, recipe.parts)))

        detected, others = needed_parts(sight, recipe, fit) if outcome.detected else ([], None)
        for k in order:
            part = recipe.parts[k]
            if k in detected:
                outcome.extents.append(Extent(centre_of(values[k]) * ARCSEC, part.reach(values[k]) * ARCSEC))
            else:
                subject = f"{recipe.labels[k]} is not" if detected else "nothing is"
                self._add_limit(outcome, subject, recipe.names[k]["flux"], part, others)
        return outcome

    def _add_limit(self, outcome: Outcome, subject: str, name: str, part: Part, others: Model | None) -> None:
        flux, error, _ = outcome.parameters[name]
        limit, limited = limit_of(self.sight, part, flux, error, others)
        outcome.upper_limits[name] = limit
        words = f"{limited} is below {in_words(FLUXES, limit)} ({SIGMAS:g} sigma)"
        if (note := f"{subject} detected: noise alone gives such a fit, and {words}") not in outcome.notes:
            outcome.notes.append(note)

    def _outcome(
        self, name: str, fit: Fit | ProfileFit, model: Model, parameters: dict[str, Measurement], threshold: float
    ) -> Outcome:
        sight = self.sight
        if fit.spectral_index is not None and fit.spectral_index_error:
            parameters["spectral_index"] = Measurement(fit.spectral_index, fit.spectral_index_error, "")
        significance = sight.significance(sight.power, fit.chi2)
        return Outcome(
            name=name,
            model=model,
            parameters=parameters,
            rows=len(sight.data),
            chi2=fit.chi2,
            reduced_chi2=fit.reduced_chi2,
            converged=fit.converged,
            weight_scales=np.atleast_1d(fit.weight_scale).tolist(),
            scatter_scale=sight.scatter_scale(fit.chi2),
            significance=significance,
            detected=significance >= threshold,
            residual_peak=fit.residual_peak,
            reference_frequency=fit.reference_frequency,
            gains=fit.gains,
            covariance={"parameters": list(fit.free), "matrix": fit.covariance} if isinstance(fit, Fit) else None,
            remarks=[f"{remark[0].upper()}{remark[1:]}." for remark in fit.remarks],
        )

    def _disc(self) -> Outcome:
        """A free profile; or for "auto", a Gaussian unless the profile is better by the Bayesian criterion."""
        given, recipe = self._given, Recipe.parse("gaussian", self._given.fix, False)
        outer = None if given.outer_radius is None else given.outer_radius * ARCSEC
        self._held = in_radians(given.fix)
        if given.model == "profile" and outer and given.within is None and not recipe.parts[0].is_placed:
            return self._profile(outer, recipe.parts[0])
        found = self._searched(recipe)
        sight, (gaussian,) = self.sight, found.values
        beam, sigma = sight.scales.beam, gaussian["sigma"] * ARCSEC
        radii = [outer] if outer else [k * sigma + 2 * beam for k in _OUTER_RADII]
        if given.model == "profile":
            return self._profile(self._widest_needed(radii, gaussian).radius[-1], recipe.parts[0])

        remark = "The Gaussian is too faint or too small for a free profile to do better."
        if sigma > beam / 10 and sight.significance(sight.power, found.chi2) > DETECTED_ANYWHERE:
            try:
                profile = self._widest_needed(radii, gaussian)
            except ValueError as error:
                remark = f"No free profile was tried: {error}."
            else:
                # Gains that the profile found must also serve the Gaussian.
                rival = self._chi2_under(recipe, found, profile.gains.priors) if profile.gains else found.chi2
                gain, freedom = rival - profile.chi2, 2 * profile.radius[-1] / beam
                if gain * sight.scatter_scale(profile.chi2) > freedom * np.log(2 * len(sight.data)):
                    outcome = self._profile(profile.radius[-1], recipe.parts[0])
                    outcome.remarks.append(f"A Gaussian fits worse, by {gain:.1f} in chi2.")
                    return outcome
                remark = f"A free profile changes chi2 by {-gain:+.1f}, which does not earn its freedom."
        with collected() as warnings:
            outcome = self._described(recipe, self._fitted(recipe, found))
        _pass_on(warnings, outcome.detected)
        outcome.remarks.append(remark)
        return outcome

    def _chi2_under(self, recipe: Recipe, found: Trial, gains: Gains) -> float:
        """After one climb."""
        with silenced():
            return Fitter(self.sight, recipe).fit(found.values, gains=gains, starts=1, check_errors=False).chi2

    def _fit_profile(self, outer_radius: float, **settings: Any) -> ProfileFit:
        sight, given = self.sight, self._given
        report(f"fitting a profile out to {in_words(ANGLES, outer_radius, digits=2)}")
        settings |= {"positive": given.positive, "gains": self._gains, "trust_weights": not given.scale_weights}
        settings |= self._held | sight.options
        return fit_profile(sight.data, outer_radius, spectral_index=sight.spectral_index, **settings)

    def _widest_needed(self, radii: list[float], gaussian: Values) -> ProfileFit:
        """A profile that would leave the circle of `--within` keeps the centre of the Gaussian from here on."""

        def fitted(radius: float) -> ProfileFit:
            fit, within = self._fit_profile(radius, check_residuals=False), self.sight.within
            if within is None or abs(centre_of(fit.geometry)) <= within:
                return fit
            self._held = in_radians({name: gaussian[name] for name in ("dra", "ddec")}) | self._held
            return self._fit_profile(radius, check_residuals=False)

        with silenced():
            best = fitted(radii[0])
            for radius in radii[1:]:
                wider = fitted(radius)
                if self.sight.significance(best.chi2, wider.chi2) ** 2 < _WORTH_WIDENING:
                    break
                best = wider
        return best

    def _profile(self, outer_radius: float, part: Part) -> Outcome:
        """`part` has the geometry that is held."""
        with collected() as warnings:
            fit = self._fit_profile(outer_radius)
        self._correct_by(fit)
        parameters = {"flux": Measurement(fit.flux, fit.flux_error, "Jy")}
        for name, value in fit.geometry.items():
            unit = FIELDS[name].unit
            parameters[name] = Measurement(value / UNITS[unit], fit.geometry_errors[name] / UNITS[unit], unit)
        parameters["outer_radius"] = Measurement(outer_radius / ARCSEC, 0.0, "arcsec")
        outcome = self._outcome("profile", fit, fit.model, parameters, threshold_of(part))
        outcome.profile, outcome.extents = fit, [Extent(centre_of(fit.geometry), outer_radius)]
        _pass_on(warnings, outcome.detected)
        if not outcome.detected:
            self._add_limit(outcome, "nothing is", "flux", part, None)
        return outcome


def _pass_on(warnings: dict[str, type[Warning]], is_detected: bool) -> None:
    """A fit to noise has many faults, which its one note covers."""
    for message, category in warnings.items():
        if is_detected or category is not FitWarning:
            warn(message, category)


def _in_words(values: Values) -> str:
    place = in_words(ANGLES, values["dra"] * ARCSEC, values["ddec"] * ARCSEC, between=", ")
    return f"{in_words(FLUXES, values['flux'])} at {place}"
