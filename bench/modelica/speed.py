"""Time the library's samples beside OpenModelica."""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .library import SAMPLES, Example, Refusal
from .openmodelica import Simulator, compile_model
from .trace import MATCH, Trace

TOLERANCES = [10.0**-k for k in range(3, 11)]
SOLVERS = [["-s=dassl"], ["-s=ida"], ["-s=cvode"], ["-s=gbode"], ["-s=gbode", "-gbm=dopri45"]]
ROUNDS = 5


def loosest(example: Example, reference: Trace, simulate: Callable[[float], Trace]) -> float | None:
    """Return the loosest tolerance that matches the reference, as does the next."""
    candidate = None
    for tolerance in TOLERANCES:
        try:
            error = example.deviation(reference, simulate(tolerance)).size
        except (Refusal, RuntimeError):
            error = float("inf")
        if error <= MATCH and candidate is not None:
            break
        candidate = tolerance if error <= MATCH else None
    return candidate


def their_settings(example: Example, reference: Trace, simulator: Simulator) -> list[list[str]]:
    def simulate(solver: list[str], tolerance: float) -> Trace:
        return simulator.trace(*solver, f"-tolerance={tolerance}")

    found = [(solver, loosest(example, reference, partial(simulate, solver))) for solver in SOLVERS]
    return [[*solver, f"-tolerance={tolerance}"] for solver, tolerance in found if tolerance]


def race(example: Example) -> tuple[float, float]:
    """Return how many times faster Saltus is, cold and warm."""
    reference = example.reference()
    tolerance = loosest(example, reference, example.trace)
    if tolerance is None:
        return 0, 0
    example.flat_file = example.description["flat_file"]
    cold = warm = float("inf")
    for _ in range(ROUNDS):
        begun = time.perf_counter()
        result = example.run(tolerance)
        cold = min(cold, time.perf_counter() - begun)
        warm = min(warm, result["seconds"]["solve"])

    folder = example.scratch / example.name
    their_cold = compile_model(example.name, folder / "cold", "-O0").cold_seconds
    simulator = compile_model(example.name, folder / "warm", "-O2 -march=native")
    simulator.patience = 3
    their_warm, flags = min(
        (min(simulator.seconds(*flags) for _ in range(ROUNDS)), flags)
        for flags in their_settings(example, reference, simulator)
    )
    print(
        f"  {example.name}: cold {cold * 1e3:.0f} against {their_cold * 1e3:.0f} ms; warm "
        f"{warm * 1e3:.2f} at {tolerance:g} against {their_warm * 1e3:.2f} ms, {' '.join(flags)}",
        file=sys.stderr,
    )
    return their_cold / cold, their_warm / warm


def speed(program: Path, scratch: Path) -> dict[str, float]:
    cold, warm = zip(*(race(Example(name, program, scratch)) for name in SAMPLES), strict=True)
    return {
        "cold_vs_openmodelica": statistics.median(cold),
        "cold_vs_openmodelica_least": min(cold),
        "warm_vs_openmodelica": statistics.median(warm),
        "warm_vs_openmodelica_least": min(warm),
    }
