"""The package that ``install(exact=False)`` puts in galario's place."""

from functools import cache, partial
from types import ModuleType

MODULES = ("single", "double", "single_cuda", "double_cuda")
_MAIN_CALLS = ("sampleImage", "chi2Image", "sampleProfile", "chi2Profile")


def _renamed(module: ModuleType, name: str) -> ModuleType:
    copy = ModuleType(name)
    vars(copy).update(vars(module), __name__=name)
    return copy


@cache
def copy_of(package: ModuleType) -> ModuleType:
    """The default lives in each function, not in the process, so that it reaches a pool's workers."""
    copy = _renamed(package, "galario")
    for name in MODULES:
        module = _renamed(getattr(package, name), f"galario.{name}")
        vars(module).update({call: partial(getattr(module, call), exact=False) for call in _MAIN_CALLS})
        setattr(copy, name, module)
    return copy
