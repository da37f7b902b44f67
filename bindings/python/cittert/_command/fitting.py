"""Fitting one observation as the options ask."""

from __future__ import annotations

import dataclasses
import sys
from argparse import Namespace
from typing import Any

import numpy as np

from .._base.notices import silenced
from .._core import ARCSEC
from .._data.polarisation import is_signed
from .._engine.instrument import AiryBeam
from .._engine.models import Sum
from .._fitting.posterior import Posterior
from .._fitting.result import Fit
from .._free_profile import ProfileFit, fit_profile
from .._observation.visibilities import Visibilities
from .outcome import Extent, Measurement, Outcome
from .recipe import FIELDS, UNITS, Recipe, in_radians
from .starts import Fitter

# In σ. Noise reaches 5 somewhere in a large field, and a free shape adds to that.
_DETECTED_ANYWHERE, _DETECTED_IN_PLACE = 6.0, 3.0
# A profile's outer radius is tried at these multiples of a Gaussian's σ, until χ² falls by less than this.
_OUTER_RADII, _WORTH_WIDENING = (3.5, 5, 8, 12), 30.0
# Residuals with less than this share of the data's power are rounding, not noise.
_NO_NOISE = 1e-10


class Job:
    def __init__(self, data: Visibilities, given: Namespace) -> None:
        self._within = None if given.within is None else given.within * ARCSEC
        if given.average_channels is not None:
            data = data.average(channels=given.average_channels)
        self.data, self._given = data._live(), given
        data = self.data
        if not data.baseline.any():
            raise ValueError("there is nothing to fit: no baseline has a positive weight")
        self.options: dict[str, Any] = {"device": given.device}
        if given.dish is not None and data.frequency is None:
            raise ValueError("--dish needs the frequency, which this file lacks; give --wavelength")
        if given.dish is not None or given.apparent:
            self.options["beam"] = None if given.apparent else AiryBeam(given.dish)
        self._plan = data.plan(**self.options)
        if given.primary_beam and self._plan.beam is None:
            raise ValueError("--primary-beam needs the telescope, which this file does not state; give --dish instead")
        self._power = float(data.weights @ np.abs(data.vis) ** 2)
        self._spectrum = {}
        if given.spectral_index is not None:
            if data.frequency is None:
                raise ValueError("--spectral-index needs each row's frequency, which this file lacks")
            mean = float(np.average(data.frequency, weights=data.weights))
            self._spectrum = {"spectral_index": given.spectral_index, "reference_frequency": mean}

    def run(self) -> Outcome:
        outcome = self._components(self._given.recipe) if self._given.recipe else self._disc()
        outcome.reference_frequency = self._spectrum.get("reference_frequency")
        if self._given.scale_weights:
            outcome.remarks.append(f"The weights are multiplied by {outcome.weight_scale:.3g}, to match the scatter.")
        if not outcome.detected:
            outcome.notes.append("nothing is detected: an empty sky fits about as well, so these numbers mean little")
        return outcome

    def sample(self) -> Posterior:
        """That of the sum which `run` has fitted."""
        return self._fit.sample(self._given.effective, seed=self._given.seed, progress=sys.stderr.isatty())

    def _fitter(self, recipe: Recipe) -> Fitter:
        recipe = dataclasses.replace(recipe, spectrum=self._spectrum)
        return Fitter(self.data, recipe, self._within, is_signed(self.data.stokes), self.options)

    def _components(self, recipe: Recipe) -> Outcome:
        fitter = self._fitter(recipe)
        return self._finished(recipe, fitter, fitter.search())

    def _finished(self, recipe: Recipe, fitter: Fitter, starts: list[dict[str, float]]) -> Outcome:
        scale = self._scatter_scale(self._plan.chi2(fitter.model(starts))) if self._given.scale_weights else 1.0
        self._fit = fitter.fit(starts, scale)
        return self._described(recipe, self._fit, scale)

    def _described(self, recipe: Recipe, fit: Fit, scale: float) -> Outcome:
        values, components = recipe.by_part(fit.values), fit.model.components
        # The brightest extended component leads, for the figures.
        order = sorted(range(len(values)), key=lambda k: (not recipe.parts[k].shape, -abs(values[k]["flux"])))
        outcome = Outcome(
            name="+".join(part.kind for part in recipe.parts),
            model=Sum(components[k] for k in order),
            parameters={
                full: Measurement(fit.values[full], fit.errors[full], FIELDS[name].unit)
                for full, name in recipe.fields.items()
            },
            covariance=fit.covariance,
            chi2=fit.chi2,
            reduced_chi2=fit.reduced_chi2,
            converged=fit.converged,
            extents=[],
            weight_scale=scale,
        )
        thresholds = [_threshold(dict(part.held)) for part in recipe.parts]
        self._judge(outcome, min(thresholds))
        for k in order:
            others = [one for one in components if one is not components[k]]
            if others and self._significance(self._plan.chi2(Sum(others)), outcome) < thresholds[k]:
                outcome.notes.append(f"{recipe.labels[k]} is not detected: noise alone gives such a component")
            else:
                centre = complex(values[k]["dra"], values[k]["ddec"])
                outcome.extents.append(Extent(centre * ARCSEC, recipe.parts[k].reach(values[k]) * ARCSEC))
        return outcome

    def _disc(self) -> Outcome:
        """A free profile; or for "auto", a Gaussian unless the profile is better by the Bayesian criterion."""
        given = self._given
        if given.model == "profile" and given.outer_radius is not None:
            return self._profile(given.outer_radius * ARCSEC)
        recipe = Recipe.parse("gaussian", given.fix, False)
        fitter = self._fitter(recipe)
        starts = fitter.search()
        beam, sigma = fitter.scales.beam, starts[0]["sigma"] * ARCSEC
        radii = (
            [k * sigma + 2 * beam for k in _OUTER_RADII]
            if given.outer_radius is None
            else [given.outer_radius * ARCSEC]
        )
        if given.model == "profile":
            return self._profile(self._widest_needed(radii).radius[-1])

        chi2 = self._plan.chi2(fitter.model(starts))
        remark = "The Gaussian is too faint or too small for a free profile to do better."
        if sigma > beam / 10 and (self._power - chi2) * self._scatter_scale(chi2) > _DETECTED_ANYWHERE**2:
            try:
                profile = self._widest_needed(radii)
            except ValueError as error:
                remark = f"No free profile was tried: {error}."
            else:
                gain, freedom = chi2 - profile.chi2, 2 * profile.radius[-1] / beam
                if gain * self._scatter_scale(profile.chi2) > freedom * np.log(2 * len(self.data)):
                    outcome = self._profile(profile.radius[-1])
                    outcome.remarks.append(f"A Gaussian fits worse, by {gain * outcome.weight_scale:.1f} in chi2.")
                    return outcome
                remark = f"A free profile changes chi2 by {-gain:+.1f}, which does not earn its freedom."
        outcome = self._finished(recipe, fitter, starts)
        outcome.remarks.append(remark)
        return outcome

    def _fit_profile(self, outer_radius: float, scale: float = 1.0) -> ProfileFit:
        data, given = self.data.replace(weights=scale * self.data.weights), self._given
        settings = {
            "positive": given.positive,
            "spectral_index": given.spectral_index,
            "trust_weights": True,
            **in_radians(given.fix),
        }
        return fit_profile(data, outer_radius, **settings, **self.options)

    def _widest_needed(self, radii: list[float]) -> ProfileFit:
        with silenced():
            best = self._fit_profile(radii[0])
            for radius in radii[1:]:
                wider = self._fit_profile(radius)
                if (best.chi2 - wider.chi2) * self._scatter_scale(wider.chi2) < _WORTH_WIDENING:
                    break
                best = wider
        return best

    def _profile(self, outer_radius: float) -> Outcome:
        scale = 1.0
        if self._given.scale_weights:
            with silenced():
                scale = self._scatter_scale(self._fit_profile(outer_radius).chi2)
        fit = self._fit_profile(outer_radius, scale)
        parameters = {"flux": Measurement(fit.flux, fit.flux_error, "Jy")}
        for name, value in fit.geometry.items():
            unit = FIELDS[name].unit
            parameters[name] = Measurement(value / UNITS[unit], fit.geometry_errors[name] / UNITS[unit], unit)
        parameters["outer_radius"] = Measurement(outer_radius / ARCSEC, 0.0, "arcsec")
        outcome = Outcome(
            name="profile",
            model=fit.model,
            parameters=parameters,
            profile=fit,
            chi2=fit.chi2,
            reduced_chi2=fit.reduced_chi2,
            converged=fit.converged,
            extents=[Extent(complex(fit.geometry["dra"], fit.geometry["ddec"]), outer_radius)],
            weight_scale=scale,
        )
        self._judge(outcome, _threshold(self._given.fix))
        return outcome

    def _judge(self, outcome: Outcome, threshold: float) -> None:
        outcome.rows, outcome.scatter_scale = len(self.data), self._scatter_scale(outcome.chi2 / outcome.weight_scale)
        outcome.significance = self._significance(self._power, outcome)
        outcome.detected = outcome.significance >= threshold

    def _significance(self, worse_chi2: float, outcome: Outcome) -> float:
        return float(np.sqrt(max(worse_chi2 - outcome.chi2 / outcome.weight_scale, 0) * outcome.scatter_scale))

    def _scatter_scale(self, chi2: float) -> float:
        """The factor on the weights that makes this χ² that of noise."""
        return 2 * len(self.data) / chi2 if chi2 > _NO_NOISE * self._power else 1.0


def _threshold(held: dict[str, float]) -> float:
    return _DETECTED_IN_PLACE if {"dra", "ddec"} <= held.keys() else _DETECTED_ANYWHERE
