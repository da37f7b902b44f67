"""Simulate a ringed disc, fit it, sample its posterior, and plot the result."""

from pathlib import Path

import common
import matplotlib.pyplot as plt
import numpy as np
from simulation import GUESS, RADIUS, TRUTH, observe, ringed_disc

import cittert as ct
from cittert import arcsec


def plot(data, samples, best, path):
    figure = plt.figure(figsize=(9.5, 7.6), layout="constrained")
    above, below = figure.subfigures(2, height_ratios=[1, 1])
    ct.plot.dirty_images(data, best, field_of_view=2.4 * arcsec, robust=0.3, axes=above.subplots(1, 3, sharey=True))

    left, right = below.subfigures(1, 2)
    axes = left.subplots(3, sharex=True, height_ratios=[2, 1, 1])
    ct.plot.visibility_profile(data, best, bins=np.linspace(0, 1.6e6, 90), axes=axes)
    for ax, label in zip(axes[1:], ["Im (mJy)", r"Res. ($\sigma$)"], strict=True):
        ax.set_ylabel(label)

    ax = right.subplots()
    some = ringed_disc(**samples)
    low, high = np.percentile(some.intensity / 1e9, [0.15, 99.85], axis=0)
    ax.plot(RADIUS, ringed_disc(**GUESS).intensity / 1e9, ":", color="0.5", label="Starting guess")
    ax.fill_between(RADIUS, low, high, color="#d1495b", linewidth=1.5, label=r"Posterior, $\pm 3\sigma$")
    ax.plot(RADIUS, ringed_disc(**TRUTH).intensity / 1e9, "--", color="black", linewidth=0.9, label="Truth")
    ax.set(xlabel="Radius (arcsec)", ylabel="Intensity ($10^9$ Jy sr$^{-1}$)", xlim=(0, 1.2), ylim=(0, None))
    ax.minorticks_on()
    ax.tick_params(which="both", direction="in", top=True, right=True)
    ax.legend(frameon=False)
    figure.savefig(path, dpi=130, bbox_inches="tight")


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--output", type=Path, default=Path("figures"), help="the folder for the plots")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)

    data = observe(ringed_disc(**TRUTH))
    # With vectorize, the function gets many walkers at once, and they become one batch.
    fit = ct.fit(ringed_disc, data, GUESS, vectorize=True, device=arguments.device)
    print(f"Fitted {len(GUESS)} parameters to {len(data):,} simulated visibilities on {fit.plan.devices[0]}")
    print(f"χ² is {fit.reduced_chi2:.3f} per degree of freedom", flush=True)
    posterior = fit.sample(seed=0)
    common.report(TRUTH, posterior.values, posterior.errors)

    plot(data, posterior.samples, fit.model, arguments.output / "demo.png")
    posterior.corner(["outer_peak", "outer_radius", "outer_sigma", "inc", "pa"], truths=TRUTH).savefig(
        arguments.output / "corner.png", dpi=130
    )
    print(f"Saved demo.png and corner.png in {arguments.output}")


if __name__ == "__main__":
    main()
