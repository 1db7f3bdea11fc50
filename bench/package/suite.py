"""The figures for the Python package and for sweeps in docs/benchmarks.md."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from ode.suite import output_of

HERE = Path(__file__).resolve().parent
PARTS = ["call", "ensemble", "scaling", "memory", "torax"]


def package(build: Path, parts: list[str], cores: set[int]) -> dict[str, float]:
    if unknown := [part for part in parts if part not in PARTS]:
        sys.exit(f"python has no part {unknown[0]}; its parts are {', '.join(PARTS)}")
    sys.path.insert(0, str(build / "python"))
    os.environ["PYTHONPATH"] = str(build / "python")
    from . import calls, scaling

    measures: dict[str, Callable[[], dict[str, float]]] = {
        "call": lambda: calls.call_cost(build),
        "ensemble": calls.ensemble,
        "scaling": lambda: scaling.speedups(build, cores),
        "memory": lambda: scaling.memory(build),
        "torax": lambda: output_of(
            os.environ["SALTUS_TORAX_PYTHON"], "-B", HERE / "torax_driver.py"
        ),
    }
    figures: dict[str, float] = {}
    for part in parts or PARTS:
        print(part, file=sys.stderr)
        figures |= measures[part]()
    return figures
