"""How each dataset departs from the sky."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from .._base.pickling import Record
from .models import Model


@dataclass(eq=False, slots=True, kw_only=True)
class Calibration(Record):
    """The errors of each dataset, to fit beside a model.

    The model is multiplied by ``gain * exp(2πi(u dra + v ddec))``, which moves no beam, and the weights by
    `weight_scale`. Each field is one number for all datasets, one for each, or (walkers, datasets) for a batch.

    Attributes:
        gain: The dataset's flux scale.
        dra, ddec: Its offset to the east and to the north, in radians.
        weight_scale: The factor on its weights. Fit it with `Plan.log_likelihood`, since χ² alone drives it to 0.
    """

    __module__ = "cittert"

    # What the binding reads, as of a component.
    _kind: ClassVar[str] = "Calibration"
    _fields: ClassVar[tuple[str, ...]] = ("gain", "dra", "ddec", "weight_scale")
    _linear: ClassVar[str] = "gain"

    gain: Any = 1.0
    dra: Any = 0.0
    ddec: Any = 0.0
    weight_scale: Any = 1.0


class Parts(Model):
    """What the core takes: components, of which one may be a calibration."""

    __slots__ = ("components",)

    components: tuple[Any, ...]

    def __init__(self, components: Iterable[Any]) -> None:
        self.components = tuple(components)


def calibrated(model: Model, calibration: Calibration | None) -> Model:
    """The model, followed by any calibration."""
    # What is no model is left for the binding to refuse.
    if calibration is None or not isinstance(model, Model):
        return model
    if not isinstance(calibration, Calibration):
        raise TypeError(f"calibration must be a Calibration, not {type(calibration).__name__}")
    return Parts((*model.components, calibration))
