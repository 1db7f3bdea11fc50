"""What this Python offers to every case: its packages' data files, and TORAX's step."""

import os
import sys
from typing import Any

from . import _native
from ._errors import InputError


def make_driver(*arguments: Any) -> object:
    try:
        import torax  # noqa: F401
    except ImportError as error:
        raise InputError(
            f"TORAX's own step needs TORAX ({error}); install it with: pip install 'saltus[torax]'"
        ) from None
    from ._torax.driver import Driver

    return Driver(*arguments)


def supplied() -> _native.Supplied:
    os.environ.setdefault("SALTUS_PYTHON", sys.executable)
    made = _native.Supplied()
    _native.supply_torax(made, make_driver)
    return made
