"""Interferometer visibilities and χ² from sky models, on CPU and GPU, at a guaranteed accuracy.

``V(u, v) = Σ I(l, m) exp(+2πi(ul + vm))``, with l to the east and m to the north, and ``χ² = Σ w |V_obs − V|²``.
Angles are in radians, (u, v) in wavelengths, images in Jy/pixel, profiles in Jy/sr and frequencies in Hz.
"""

from . import _core, plot
from ._base import process
from ._base.device_array import DeviceArray
from ._base.notices import FitWarning
from ._closures.closures import Closures
from ._core import BeamWarning
from ._engine.calibration import Calibration
from ._engine.discs import FlaredDisk, RotatingDisk
from ._engine.gain_solutions import GainSolutions
from ._engine.gains import Gains
from ._engine.grids import image_size, pixel_coordinates
from ._engine.instrument import AiryBeam, GaussianBeam, Hanning, Smearing
from ._engine.models import (
    Component,
    Cube,
    Disk,
    Gaussian,
    Image,
    Model,
    Point,
    Points,
    Profile,
    Ring,
    Sersic,
    Spergel,
    Sphere,
    Sum,
)
from ._engine.plan import Plan, devices, enclosing_radius, sample
from ._engine.results import Gradient, Stats
from ._engine.stacking import stack
from ._fitting.comparison import Comparison, compare
from ._fitting.fit import fit
from ._fitting.load import load
from ._fitting.parameters import Parameter
from ._fitting.posterior import Posterior
from ._fitting.result import Fit, FitPeak
from ._free_profile import ProfileFit, fit_profile
from ._imaging.image import DirtyImage
from ._imaging.search import SourceSearch
from ._observation.read import read
from ._observation.read_pieces import read_pieces
from ._observation.visibilities import Visibilities
from ._spectra.cube import DirtyCube
from ._spectra.curves import FilterResponse, Spectrum

__all__ = [
    "AiryBeam",
    "BeamWarning",
    "Calibration",
    "Closures",
    "Comparison",
    "Component",
    "Cube",
    "DeviceArray",
    "DirtyCube",
    "DirtyImage",
    "Disk",
    "FilterResponse",
    "Fit",
    "FitPeak",
    "FitWarning",
    "FlaredDisk",
    "GainSolutions",
    "Gains",
    "Gaussian",
    "GaussianBeam",
    "Gradient",
    "Hanning",
    "Image",
    "Model",
    "Parameter",
    "Plan",
    "Point",
    "Points",
    "Posterior",
    "Profile",
    "ProfileFit",
    "Ring",
    "RotatingDisk",
    "Sersic",
    "Smearing",
    "SourceSearch",
    "Spectrum",
    "Spergel",
    "Sphere",
    "Stats",
    "Sum",
    "Visibilities",
    "arcsec",
    "compare",
    "deg",
    "devices",
    "enclosing_radius",
    "fit",
    "fit_profile",
    "image_size",
    "load",
    "pixel_coordinates",
    "plot",
    "read",
    "read_pieces",
    "sample",
    "stack",
]

__version__: str = _core.VERSION

arcsec: float = _core.ARCSEC
"""One second of arc, in radians."""

deg: float = _core.DEG
"""One degree, in radians."""

process.find_cuda_wheels()
process.spare_cores_in_workers()
