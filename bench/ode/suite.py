"""The figures of docs/benchmarks.md."""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .chain import chain_model
from .race import Entrant, Setting, race
from .tanks import tanks

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
EXAMPLES = ROOT / "examples"


def output_of(*words: object) -> Any:
    done = subprocess.run(list(map(str, words)), check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Work in a temporary folder, since CasADi compiles into the current one."""
    before = Path.cwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            yield Path(folder)
        finally:
            os.chdir(before)


def saltus_entrant(build: Path, model: Path, output: str, stop: float) -> Entrant:
    def at_tolerance(tolerance: float) -> Setting:
        words = [build / "bench/bench_gradient", model, output, stop, tolerance, "tangent"]
        return Setting(
            output_of(*words, 0)["gradient"], lambda: float(output_of(*words, 0.25)["seconds"])
        )

    return Entrant("Saltus", at_tolerance)


def ratios(name: str, seconds: dict[str, float]) -> dict[str, float]:
    ours = seconds["saltus"]
    return {f"{name}_vs_{team}": s / ours for team, s in seconds.items() if team != "saltus"} | {
        f"{name}_{team}_us": s * 1e6 for team, s in seconds.items()
    }


def gradients(build: Path) -> dict[str, float]:
    from . import peers
    from .problems import LOTKA_VOLTERRA as MILD
    from .problems import ROBERTSON as STIFF

    print("Lotka-Volterra", file=sys.stderr)
    mild = race(
        {
            "saltus": [saltus_entrant(build, HERE / "lotka_volterra.mo", "x", MILD.stop)],
            "casadi": peers.casadi_entrants(MILD, stiff=False),
            "diffrax": peers.diffrax_entrants(MILD),
            "heyoka": peers.heyoka_entrants(MILD),
        },
        MILD.error_measure("DOP853"),
    )
    print("Robertson", file=sys.stderr)
    model = EXAMPLES / "05_stiff_kinetics/robertson.mo"
    stiff = race(
        {
            "saltus": [saltus_entrant(build, model, "a", STIFF.stop)],
            "casadi": peers.casadi_entrants(STIFF, stiff=True),
        },
        STIFF.error_measure("Radau"),
    )
    return ratios("lv_gradient", mild) | ratios("robertson_gradient", stiff)


def cold_fit(build: Path, scratch: Path) -> dict[str, float]:
    pelts = EXAMPLES / "04_predator_prey"
    objectives, ours, theirs = [], math.inf, math.inf
    for optimiser in ["scipy", "optimistix"] * 2:
        begun = time.perf_counter()
        script = HERE / "diffrax_fit.py"
        objectives.append(output_of(sys.executable, script, pelts / "pelts.csv", optimiser))
        theirs = min(theirs, time.perf_counter() - begun)
        begun = time.perf_counter()
        fit = output_of(build / "saltus", "fit", pelts / "case.toml", "--json", "--out", scratch)
        ours = min(ours, time.perf_counter() - begun)
        objectives.append(fit["objective"])
    if max(objectives) > min(objectives) * (1 + 1e-6):
        raise RuntimeError(f"the fits disagree: {objectives}")
    return {
        "cold_fit_vs_diffrax": theirs / ours,
        "cold_fit_saltus_ms": ours * 1e3,
        "cold_fit_diffrax_ms": theirs * 1e3,
    }


def adjoint_cost(build: Path, model: Path) -> dict[str, float]:
    words = [build / "bench/bench_gradient", model, "x25", 30, 1e-8]
    runs = [[output_of(*words, sweep, 0.3) for sweep in ("none", "adjoint")] for _ in range(5)]
    plain, adjoint = (min(pair[k]["seconds"] for pair in runs) for k in (0, 1))
    pairs = zip(runs[0][1]["gradient"], output_of(*words, "tangent", 0)["gradient"], strict=True)
    if max(abs(a - b) for a, b in pairs) > 1e-4 * max(map(abs, runs[0][1]["gradient"])):
        raise RuntimeError("the adjoint and the tangent disagree")
    return {"adjoint_cost": adjoint / plain, "adjoint_cost_events": runs[0][0]["events"]}


def million_steps(build: Path, model: Path, scratch: Path) -> dict[str, float]:
    free = "\n".join(f"{kind}{i} = {{}}" for kind in "kc" for i in range(1, 51))
    case = scratch / "million.toml"
    case.write_text(
        f'[model]\nfile = "{model.name}"\n[time]\nstop = 100\nstep = 1e-4\nscheme = "dopri5"\n'
        f'[objective]\nfinal = "x25"\n[parameters]\n{free}\n'
    )
    # A child's peak counts its parent's memory at the fork, so a fresh small process starts it.
    report = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, "
    report += "stdout=s.DEVNULL); print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    command = [build / "saltus", "grad", case, "--mode", "adjoint", "--out", scratch]
    kibibytes = output_of(sys.executable, "-c", report, *command)
    result = json.loads((scratch / "result.json").read_text())
    if result["steps"]["count"] < 10**6:
        raise RuntimeError("the run took fewer than a million steps")
    return {
        "million_step_adjoint_mb": kibibytes * 1024 / 1e6,
        "million_step_adjoint_seconds": result["seconds"]["solve"],
    }


def ode(build: Path) -> dict[str, float]:
    with scratch_folder() as scratch:
        chain = scratch / "chain.mo"
        chain.write_text(chain_model())
        figures = gradients(build) | cold_fit(build, scratch)
        figures |= output_of(build / "bench/bench_generated")
        if (build / "bench/bench_tape").is_file():
            figures |= output_of(build / "bench/bench_tape")
        else:
            print("SKIPPED tape_vs_adolc: it needs ADOL-C", file=sys.stderr)
        figures |= adjoint_cost(build, chain) | million_steps(build, chain, scratch)
        table = Path(
            os.environ.get("SALTUS_TANKS", "") or "../shared/data/tanks/cascaded_tanks.csv"
        )
        if (ROOT / table).is_file():
            model = EXAMPLES / "06_overflowing_tanks/tanks.mo"
            figures |= tanks(build / "saltus", model, (ROOT / table).resolve(), scratch)
        else:
            print(f"SKIPPED tanks_test_rms: there is no {table}; set SALTUS_TANKS", file=sys.stderr)
        return figures


def jit(build: Path) -> dict[str, float]:
    program = build / "bench/bench_jit_choice"
    if not program.is_file():
        print("SKIPPED jit: it needs LLVM 14 and libgccjit", file=sys.stderr)
        return {}
    return dict(output_of(program))
