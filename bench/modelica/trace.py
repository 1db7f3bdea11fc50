"""Compare two simulations of one model."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Trace = dict[str, NDArray[np.float64]]

INTERVALS = 500
MATCH = 1e-4


@dataclass(order=True)
class Deviation:
    """The largest difference, as a share of the variable's range."""

    size: float = 0
    variable: str = ""
    time: float = 0

    def __str__(self) -> str:
        return f"{self.size:.1e} ({self.variable} at {self.time:g})" if self.size else "0"


def read_trace(file: Path) -> Trace:
    with file.open() as lines:
        names = next(csv.reader(lines))
        rows = np.loadtxt(lines, delimiter=",", ndmin=2)
    return dict(zip(names, rows.T, strict=True))


def states_of(reference: Trace) -> list[str]:
    """Return the variables that OpenModelica differentiates."""
    return [name[4:-1] for name in reference if name.startswith("der(") and name[4:-1] in reference]


def range_of(values: NDArray[np.float64]) -> float:
    """The floors serve variables that barely move, whose range is noise."""
    return float(max(np.ptp(values), 1e-3 * np.max(np.abs(values)), 1e-5))


def common_rows(traces: list[Trace], grid: NDArray[np.float64]) -> list[NDArray[np.intp]]:
    """Return each trace's rows at the grid's times, but for those where any has an event.

    Where a model samples at most of those times, the rows after the events are taken.
    """
    near = 1e-7 * (grid[-1] - grid[0])
    firsts = np.array([np.searchsorted(trace["time"], grid - near) for trace in traces])
    ends = np.array([np.searchsorted(trace["time"], grid + near) for trace in traces])
    for kept in (ends == firsts + 1, ends > firsts):
        if kept.all(axis=0).sum() >= len(grid) / 2:
            return list(ends[:, kept.all(axis=0)] - 1)
    raise RuntimeError("the traces have too few times in common")


def deviation(
    reference: Trace, trace: Trace, names: list[str], grid: NDArray[np.float64]
) -> Deviation:
    theirs, ours = common_rows([reference, trace], grid)
    worst = Deviation()
    for name in names:
        errors = np.nan_to_num(np.abs(reference[name][theirs] - trace[name][ours]), nan=np.inf)
        k = int(np.argmax(errors))
        size = float(errors[k]) / range_of(reference[name])
        worst = max(worst, Deviation(size, name, float(trace["time"][ours[k]])))
    return worst
