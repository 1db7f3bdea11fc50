"""The `saltus` command."""

import os
import signal
import sys

from . import _native
from ._host import supplied


def main() -> int:
    # As in the C++ program, which takes Ctrl-C over once there is something to save.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_program([b"saltus", *map(os.fsencode, sys.argv[1:])], supplied())


if __name__ == "__main__":
    sys.exit(main())
