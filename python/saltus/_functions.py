"""A case as a function of its free parameters."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import InputError

if TYPE_CHECKING:
    from ._case import Case

Numbers = NDArray[np.float64]


class OfParameters:
    def __init__(self, native: _native.Function) -> None:
        self._evaluate = native.evaluate
        free = native.free()
        self.names: list[str] = [row[0] for row in free]
        """The free parameters, in the order of a vector."""
        self.start: Numbers = np.array([row[1] for row in free])
        self.bounds: list[tuple[float, float]] = [row[2:] for row in free]


class Objective(OfParameters):
    """`value, gradient = objective(x)`, as SciPy's `minimize` takes it with `jac=True`."""

    def __call__(self, x: ArrayLike) -> tuple[float, Numbers]:
        return self._evaluate(np.ascontiguousarray(x, np.float64), True)


class Simulation(OfParameters):
    """The objective or outputs, with the Jacobian, in the shape that a framework returns."""

    def __init__(
        self, case: "Case", outputs: str | Sequence[str] | None, times: ArrayLike | None
    ) -> None:
        names = [outputs] if isinstance(outputs, str) else list(outputs or [])
        instants = np.asarray([] if times is None else times, np.float64)
        if outputs is not None and not names:
            raise InputError("'outputs' is empty; name some, or leave it out for the objective")
        if times is not None and not (names and instants.size and np.isfinite(instants).all()):
            raise InputError("'times' must hold finite numbers, and needs 'outputs'; give both")
        super().__init__(case._function(names, instants.ravel().tolist()))
        self.shape = () if times is None else instants.shape
        self._count = len(names) or 1
        if names and not isinstance(outputs, str):
            self.shape += (len(names),)

    def ordered(self, values: Mapping[str, Any]) -> list[Any]:
        """Those that are left out keep their values in the case."""
        for name in values.keys() - self.names:
            raise InputError(f"'{name}' is not a free parameter; they are {', '.join(self.names)}")
        return [
            values.get(name, start)
            for name, start in zip(self.names, self.start.tolist(), strict=True)
        ]

    def _arranged(self, numbers: Any, *each: int) -> Numbers:
        by_output = np.reshape(numbers, (self._count, -1, *each))
        return np.asarray(by_output.swapaxes(0, 1).reshape((*self.shape, *each)), np.float64)

    def value(self, x: ArrayLike) -> Numbers:
        return self._arranged(self._evaluate(np.ascontiguousarray(x, np.float64), False)[0])

    def linearise(self, x: ArrayLike) -> tuple[Numbers, Numbers]:
        value, jacobian = self._evaluate(np.ascontiguousarray(x, np.float64), True)
        return self._arranged(value), self._arranged(jacobian, len(self.names))
