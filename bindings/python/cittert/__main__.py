"""``python -m cittert`` describes this build and the devices that it can use."""

from . import _core

if __name__ == "__main__":
    print(_core.describe())
