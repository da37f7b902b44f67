"""All that a stored file shows through the public interface, as plain values."""

import pickle
from collections.abc import Mapping

import numpy as np

import cittert as ct

# These depend on the machine or on the method, and are not stored.
NOT_STORED = {"threads", "nodes", "components"}
SKY = ct.Ring(0.2, 0.4 * ct.arcsec, 0.05 * ct.arcsec, inc=0.8, dra=0.1 * ct.arcsec)


def opened(path):
    if path.suffix == ".pickle":
        return pickle.loads(path.read_bytes())
    return ct.read(path) if path.name.startswith("visibilities") else ct.load(path)


def contents(value, name=""):
    """Yields (name, value) for each public attribute, and for each of its own in turn."""
    if isinstance(value, Mapping):
        parts = dict(value)
    elif isinstance(value, ct.Sum):
        parts = dict(enumerate(value.components))
    elif type(value).__module__.startswith("cittert"):
        names = [key for key in dir(value) if not key.startswith("_") and key not in NOT_STORED]
        parts = {key: part for key in names if not callable(part := getattr(value, key, None))}
        parts["class"] = type(value).__name__
        if isinstance(value, ct.Plan | ct.Closures):
            parts["chi2"] = value.chi2(SKY)
    elif isinstance(value, list | tuple):
        parts = dict(enumerate(value)) | {"length": len(value)}
    elif np.iscomplexobj(value):
        parts = {"real": np.real(value), "imag": np.imag(value)}
    elif hasattr(value, "toarray"):
        parts = {"dense": value.toarray()}
    else:
        yield name, np.asarray(value).tolist()
        return
    for key, part in parts.items():
        yield from contents(part, f"{name}/{key}")
