"""`fit_profile`: the radial profile of a disc, with no form assumed for it."""

from .fitting import fit_profile
from .result import ProfileFit

__all__ = ["ProfileFit", "fit_profile"]
