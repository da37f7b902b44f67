"""Galaxies, modes and heights, each beside a plain profile and beside the same model drawn as an image."""

from functools import cached_property, partial

import cases
import numpy as np
import references
import workloads
from results import Figure, Result
from timing import Contender, race
from workloads import ARCSEC

import cittert as ct


class Sersic(cases.Case):
    """Its index changes on every call."""

    flux = 0.1

    def __init__(self, settings):
        super().__init__(settings, 1_000_000)
        self.checked = 30

    def model(self, step):
        inc, pa, dra, ddec = cases.geometry(step)
        index = 2.5 + 1.5 * np.sin(step)
        return ct.Sersic(self.flux, 0.1 * ARCSEC, float(index), inc=inc, pa=pa, dra=dra, ddec=ddec)

    def exact(self, rows, u, v):
        model = self.model(0)
        across, along = workloads.rotate(u, v, model.pa)
        centred = [
            references.exact_sersic(q, model.radius, model.index) for q in np.hypot(across * np.cos(model.inc), along)
        ]
        return self.flux * np.array(centred) * np.exp(2j * np.pi * (u * model.dra + v * model.ddec))


class Shaped(cases.Profile):
    """The standard profile, with these fields as well."""

    def __init__(self, settings, **shaping):
        super().__init__(settings, 1_000_000)
        self.shaping, self.checked = shaping, 100

    def model(self, step):
        inc, pa, dra, ddec = cases.geometry(step)
        return ct.Profile(self.radius, self.values(step), inc=inc, pa=pa, dra=dra, ddec=ddec, **self.shaping)

    @cached_property
    def annuli(self):
        radius, step = references.gauss_rule(self.radius, 4)
        area = 2 * np.pi * radius * step * np.cos(cases.geometry(0)[0])
        return radius, area * np.interp(radius, self.radius, self.values(0))

    @cached_property
    def flux(self):
        return self.annuli[1].sum()

    def exact(self, rows, u, v):
        inc, pa, dra, ddec = cases.geometry(0)
        centred = references.exact_annuli(*self.annuli, u, v, inc, pa, **self.shaping)
        return centred * np.exp(2j * np.pi * (u * dra + v * ddec))


def as_an_image(settings, case):
    """The pixels are drawn beforehand, which a fit could not do."""
    plan, size = case.plan(settings), case.data.dxy / 2
    pixels = case.model(0).to_image(settings.side(1024), size).pixels

    def chi2(step):
        _, _, dra, ddec = cases.geometry(step)
        return plan.chi2(ct.Image(pixels, size, dra=dra, ddec=ddec))

    return Contender("as a ready image 1024²", "ours", chi2)


def over_profile(settings, make_case, first):
    case, plain = make_case(settings), cases.profile(settings).ours(settings, "the plain profile")
    timings = race(settings, [case.ours(settings), plain, as_an_image(settings, case)])
    own, profile, image = (timing.ms for timing in timings)
    return Result(
        timings,
        [
            Figure("time over that of the plain profile", own / profile, "×", first=first),
            Figure("speed over the image", image / own, "×", True),
        ],
    )


ROWS = {
    "shape-sersic": ("Sérsic whose index changes", partial(over_profile, make_case=Sersic, first=2)),
    "shape-mode": (
        "Profile with one mode",
        partial(over_profile, make_case=partial(Shaped, mode=2, mode_angle=0.5), first=2),
    ),
    "shape-thick": ("Thick profile", partial(over_profile, make_case=partial(Shaped, aspect=0.1), first=5)),
}
