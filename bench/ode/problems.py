"""The benchmark problems as plain arithmetic, which every peer can trace.

The gradient is that of the first state at the stop time, by every parameter.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp

Rates = Callable[[Any, Any], list[Any]]


@dataclass
class Problem:
    rates: Rates
    start: list[float]
    parameters: list[float]
    nominal: list[float]
    stop: float

    def error_measure(self, method: str) -> Callable[[Sequence[float]], float]:
        """Return the error of a gradient by relative changes, over its largest entry.

        The reference solves the sensitivity equations with SciPy, which is not in the race.
        """
        n, p = len(self.start), np.array(self.parameters)

        def augmented(_: float, y: Any) -> Any:
            x, tangents = y[:n], y[n:].reshape(-1, n)
            # The complex step differentiates the rates to round-off.
            slopes = [
                np.imag(self.rates(x + 1e-100j * tangent, p + 1e-100j * seed)) * 1e100
                for tangent, seed in zip(tangents, np.diag(p), strict=True)
            ]
            return np.concatenate([self.rates(x, p), *slopes])

        first = np.concatenate([self.start, np.zeros(n * len(p))])
        floor = np.tile(self.nominal, len(p) + 1) * 1e-14
        run = solve_ivp(augmented, (0, self.stop), first, method, rtol=1e-13, atol=floor)
        exact = run.y[n::n, -1]
        return lambda gradient: float(max(abs(p * gradient - exact)) / max(abs(exact)))


def lotka_volterra(x: Any, p: Any) -> list[Any]:
    return [(p[0] - p[1] * x[1]) * x[0], (p[3] * x[0] - p[2]) * x[1]]


def robertson(x: Any, p: Any) -> list[Any]:
    slow, fast, back = p[0] * x[0], p[1] * x[1] * x[1], p[2] * x[1] * x[2]
    return [back - slow, slow - back - fast, fast]


LOTKA_VOLTERRA = Problem(lotka_volterra, [1.0, 1.0], [1.5, 1.0, 3.0, 1.0], [1.0, 1.0], 10.0)
ROBERTSON = Problem(robertson, [1.0, 0.0, 0.0], [0.04, 3e7, 1e4], [1.0, 1e-5, 1.0], 1e5)
