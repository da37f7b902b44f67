"""Makes each of the four modules out of the one set of functions."""

from collections.abc import Callable
from typing import Any

from . import _constants, _sizes
from ._calls import Calls

_PRIVATE = ["_fft2d", "_fftshift", "_fftshift_axis0"]


def fill(namespace: dict[str, Any], *, single: bool, gpu: bool) -> Callable[[str], Any]:
    """Fills a module's globals, and returns a `__getattr__` for it, which tells type checkers that they exist."""
    public = [name for name in dir(Calls) if not name.startswith("_")]
    sources = [
        (Calls(single, gpu), public + _PRIVATE),
        (_sizes, ["check_image_size", "check_obs", "get_image_size", "set_v_origin"]),
        (_constants, ["arcsec", "au", "cgs_to_Jy", "deg", "pc"]),
    ]
    contents = {name: getattr(source, name) for source, names in sources for name in names}
    namespace.update(contents, __all__=sorted(contents.keys() - _PRIVATE))

    def missing(name: str) -> Any:
        raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")

    return missing
