"""The errors and warnings, whose texts are those of the command line."""

import sys
import warnings
from typing import Any


class InputError(ValueError):
    """A model, case, table or argument is wrong."""


class NumericalError(RuntimeError):
    """A run, fit or check failed. `result` holds what was reached, if anything."""

    result: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        """The result cannot leave its process."""
        return type(self), self.args


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a command. `result` holds what was reached."""

    result: Any = None


class SaltusWarning(UserWarning):
    """A reason to doubt a number."""


def warn(text: str) -> None:
    """Blame the nearest line outside the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(text, SaltusWarning, stacklevel=level)
