"""``python -m cittert`` is the ``cittert`` command. With no arguments it describes this build and its devices."""

import sys

from ._command.main import main

if __name__ == "__main__":
    sys.exit(main())
