"""`compare`: a choice between models of the same data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.pickling import Record
from .._base.tables import listed, table
from .archive import plain
from .parameters import Floats
from .posterior import Posterior
from .result import Fit
from .standing import Standing
from .weights import in_brief


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison(Record):
    """Models of the same data, side by side. It prints as a table. Each dictionary has the names that `compare` got.

    Attributes:
        best: The name of the most probable model.
        probability: Each model's, if they were equally likely beforehand. It follows the evidence when all have one,
            and otherwise `bic`, which is rougher.
        log_evidence, log_evidence_error: On the common scale of the weights. None for a `Fit`, and for a `Posterior`
            that has no evidence.
        chi2: At each best fit, on the common scale.
        bic: The Bayesian information criterion on that scale. The lowest is best.
        parameters: How many each model fitted.
        remarks: What the comparison rests on, in words.
        notes: Each reason for doubt, in words.
    """

    __module__ = "cittert"

    best: Any
    probability: dict[Any, float]
    log_evidence: dict[Any, float | None]
    log_evidence_error: dict[Any, float | None]
    chi2: dict[Any, float]
    bic: dict[Any, float]
    parameters: dict[Any, int]
    remarks: tuple[str, ...]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as data that `json` can write."""
        return dict(plain(vars(self)))

    def __repr__(self) -> str:
        top = self.log_evidence[self.best] if None not in self.log_evidence.values() else None
        rows = [["", "parameters", "χ²", "ΔBIC", *["Δ ln Z"] * (top is not None), "probability"]]
        for name, evidence in self.log_evidence.items():
            row = [str(name), str(self.parameters[name]), f"{self.chi2[name]:.1f}"]
            row.append(f"{self.bic[name] - min(self.bic.values()):.1f}")
            if top is not None and evidence is not None:
                row.append(f"{evidence - top:.2f} ± {self.log_evidence_error[name]:.2f}")
            rows.append([*row, f"{self.probability[name]:.3f}"])
        heading = f"Comparison, by {'BIC' if top is None else 'evidence'}: {self.best} is best"
        return table(heading, rows, self.notes, "<>>>>>"[: len(rows[0])], remarks=self.remarks)


def compare(results: Mapping[Any, Fit | Posterior]) -> Comparison:
    """Which of several models the same data support.

    Each fit scales the weights to its own residuals, which flatters a poor model. Here all take the scales of the fit
    with the lowest χ². A function that fits a `weight_scale` of its own keeps that.

    Args:
        results: A `Fit` or a `Posterior` for each name. Posteriors whose priors are all bounded are compared by their
            evidence, and anything else by the Bayesian information criterion.
    """
    standings = _standings(results)
    scales = _common_scales(list(standings.values()))
    chi2, bic = {}, {}
    evidence: dict[Any, float | None] = dict.fromkeys(results)
    errors = dict(evidence)
    for name, standing in standings.items():
        chi2[name], gain, factor = _rescaled(standing, scales)
        count = sum(sum(part["counts"]) for part in standing["parts"].values())
        bic[name] = float(standing["parameters"] * np.log(count) - 2 * (standing["log_likelihood"] + gain))
        if isinstance(result := results[name], Posterior) and result.log_evidence is not None:
            # Each parameter that the data determine costs the samples 1/2, and its width goes as 1 / √factor.
            narrowing = (standing["log_likelihood"] - standing["mean_log_likelihood"]) * float(np.log(factor))
            evidence[name], errors[name] = result.log_evidence + gain - narrowing, result.log_evidence_error
    lacking = [name for name in results if evidence[name] is None]
    scores = -np.array(list(bic.values())) / 2 if lacking else np.array(list(evidence.values()))
    remarks = []
    if ((every := np.concatenate(list(scales.values()))) != 1).any():
        remarks.append(f"the weights are multiplied by {in_brief(every)} for all, as the closest fit's scatter asks")
    if lacking and any(isinstance(result, Posterior) for result in results.values()):
        remarks.append(f"for the evidence of {listed(list(map(str, lacking)))}, bound every parameter and sample")
    return Comparison(
        best=list(results)[scores.argmax()],
        probability=dict(zip(results, np.exp(scores - np.logaddexp.reduce(scores)).tolist(), strict=True)),
        log_evidence=evidence,
        log_evidence_error=errors,
        chi2=chi2,
        bic=bic,
        parameters={name: standing["parameters"] for name, standing in standings.items()},
        remarks=tuple(remarks),
        notes=tuple(
            f"{name} has not converged, so its row is rough" for name in results if not results[name].converged
        ),
    )


def _standings(results: Mapping[Any, Fit | Posterior]) -> dict[Any, Standing]:
    if not isinstance(results, Mapping):
        raise TypeError(f"compare takes a dictionary from names to fits or posteriors, not a {type(results).__name__}")
    if not results:
        raise ValueError("there are no results to compare")
    standings: dict[Any, Standing] = {}
    first = next(iter(results))
    for name, result in results.items():
        if not isinstance(result, Fit | Posterior):
            raise TypeError(f"results[{name!r}] must be a Fit or a Posterior, not a {type(result).__name__}")
        if result._standing is None:
            raise ValueError(f"{name!r} was saved by an earlier release, and does not say of which data; fit it again")
        standings[name] = result._standing
        if difference := _difference(standings[first]["parts"], standings[name]["parts"]):
            raise ValueError(
                f"{first!r} and {name!r} are fits of unlike data: {difference}. Fit every model to the same rows, "
                "with the same weights and spectral_response"
            )
    return standings


def _difference(ours: dict[str, Any], theirs: dict[str, Any]) -> str | None:
    if ours.keys() != theirs.keys():
        return "their keys differ"
    for one, other in ((ours[key], theirs[key]) for key in ours):
        if one["counts"] != other["counts"]:
            return f"they have {sum(one['counts']):.0f} and {sum(other['counts']):.0f} measurements, or other datasets"
        # Single precision rounds the sum.
        if not np.isclose(one["signature"], other["signature"], rtol=1e-6, atol=1e-3):
            return "their values or their weights differ"
    return None


def _common_scales(standings: list[Standing]) -> dict[str, Floats]:
    """For each key, those of the closest fit whose function leaves the weights alone."""
    scales = {}
    for key in standings[0]["parts"]:
        closest = min(standings, key=lambda one: (one["parts"][key]["scales_itself"], one["chi2"]))
        scales[key] = np.array(closest["parts"][key]["scales"])
    return scales


def _rescaled(standing: Standing, scales: dict[str, Floats]) -> tuple[float, float, float]:
    """On these scales: χ², what the best log-likelihood gains, and the mean factor on the fit's own scales."""
    total, gain, factors, counts = 0.0, 0.0, [], []
    for key, part in standing["parts"].items():
        own, chi2, count = (np.array(part[name]) for name in ("scales", "chi2", "counts"))
        new = own if part["scales_itself"] else scales[key]
        total += new @ chi2
        gain += (count @ np.log(new / own) - (new - own) @ chi2) / 2
        factors += list(new / own)
        counts += list(count)
    return float(total), float(gain), float(np.average(factors, weights=counts))
