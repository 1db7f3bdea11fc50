"""The gradient of brusselator.mo, 2,048 stiff states and 4 parameters, beside CasADi.

Saltus runs at rtol 1e-6, with `auto` and with `bdf`; the figure is that of the quicker. An error is
the largest by relative changes of the parameters, over the largest entry, against Saltus at 1e-10,
which CasADi must confirm at 1e-8, the tightest that it gets through.
Every way of CasADi is tried at 1e-6, and the best for its error is then tightened by half decades.
It is timed at the last tolerance that is still less exact than Saltus, which favours it. Both have
one thread and an absolute tolerance of a hundredth, and neither's set-up or compiling counts.

CasADi's compiled code is left out: the equations are a small part of its time, and take minutes to
compile.
"""

import math
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from json import loads
from pathlib import Path

TOLERANCE = 1e-6
MODEL = Path(__file__).resolve().with_suffix(".mo")

Timed = tuple[float, Sequence[float]]


def timed(gradient: Callable[[], Sequence[float]]) -> Timed:
    begun = time.perf_counter()
    result = gradient()
    return time.perf_counter() - begun, result


def figures(build: Path) -> dict[str, float]:
    from . import brusselator_casadi as peer

    def ours(scheme: str, tolerance: float = TOLERANCE) -> Timed:
        final = "u[{},{}]".format(*peer.PROBE)
        words = [MODEL, final, peer.STOP, tolerance, "tangent", 0, scheme]
        program = build / "bench/bench_gradient"
        result = loads(subprocess.check_output([program, *map(str, words)]))
        return result["seconds"], result["gradient"]

    exact = peer.PARAMETERS * ours("auto", 1e-10)[1]

    def measure(name: str, run: Timed) -> tuple[float, float]:
        error = float(max(abs(peer.PARAMETERS * run[1] - exact)) / max(abs(exact)))
        print(f"  {name}: error {error:.1e}, {run[0]:.2f} s", file=sys.stderr)
        return run[0], error

    def theirs(name: str, tolerance: float) -> tuple[float, float]:
        function = peer.gradient_function(peer.WAYS[name], tolerance)
        return measure(f"CasADi {name}, tolerance {tolerance:.0e}", timed(function))

    if not theirs(next(iter(peer.WAYS)), 1e-8)[1] < TOLERANCE:
        raise RuntimeError("CasADi does not confirm the reference")
    # At order 5, time goes as the sixth root of the error.
    trials = {name: theirs(name, TOLERANCE) for name in peer.WAYS}
    best = min(trials, key=lambda name: trials[name][0] * trials[name][1] ** (1 / 6))
    ladder = [(TOLERANCE, trials[best][1])]
    found = {"brusselator_casadi_error_at_1e-6": trials[best][1]}
    for scheme in ("bdf", "auto"):
        error = measure(f"Saltus {scheme}", ours(scheme))[1]
        if not error < 10 * TOLERANCE:
            raise RuntimeError(f"the gradient by {scheme} is off by {error}")
        while ladder[-1][1] > error and ladder[-1][0] > 2e-8:
            tolerance = ladder[-1][0] / math.sqrt(10)
            ladder.append((tolerance, theirs(best, tolerance)[1]))
        tolerance = min((step for step, miss in ladder if miss > error), default=TOLERANCE)
        function = peer.gradient_function(peer.WAYS[best], tolerance)
        # Rounds alternate, so a noisy spell hurts both alike.
        rounds = [(ours(scheme)[0], timed(function)[0]) for _ in range(3)]
        saltus, casadi = map(min, zip(*rounds, strict=True))
        found |= {
            f"brusselator_{scheme}_vs_casadi": casadi / saltus,
            f"brusselator_{scheme}_seconds": saltus,
            f"brusselator_{scheme}_error": error,
        }
    quicker = min(("bdf", "auto"), key=lambda scheme: found[f"brusselator_{scheme}_seconds"])
    same = min(seconds for seconds, _ in trials.values()) / found[f"brusselator_{quicker}_seconds"]
    return {
        "brusselator_gradient_vs_casadi": found[f"brusselator_{quicker}_vs_casadi"],
        "brusselator_vs_casadi_at_1e-6": same,
    } | found
