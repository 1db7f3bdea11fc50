"""Differentiable simulation: run a model, take exact gradients, and fit it to measurements.

    case = saltus.load("cooling.mo", data=frame, parameters={"k": {"min": 0}})
    case.fit().plot()

`saltus.jax` and `saltus.torch` make a case a function of those frameworks.
"""

import importlib
from typing import TYPE_CHECKING

from ._errors import InputError, Interrupted, NumericalError, SaltusWarning
from ._native import version as __version__

if TYPE_CHECKING:
    from ._case import Case, load, train
    from ._functions import Objective
    from ._modules import Modules
    from ._results import Ensemble, Guarantee, Result, Training
    from ._steps import StepModel

__all__ = [
    "Case",
    "Ensemble",
    "Guarantee",
    "InputError",
    "Interrupted",
    "Modules",
    "NumericalError",
    "Objective",
    "Result",
    "SaltusWarning",
    "StepModel",
    "Training",
    "__version__",
    "load",
    "train",
]

# Imported on first use, so that the command starts without NumPy.
_HOMES = {
    "Case": "_case",
    "load": "_case",
    "train": "_case",
    "Training": "_results",
    "Objective": "_functions",
    "Modules": "_modules",
    "Ensemble": "_results",
    "Guarantee": "_results",
    "Result": "_results",
    "StepModel": "_steps",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in ("jax", "torch"):
            return importlib.import_module(f".{name}", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module 'saltus' has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
