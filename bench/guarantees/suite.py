"""The figures for guarantees in docs/benchmarks.md."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import maingopy

from .problems import PROBLEMS, Problem

ROOT = Path(__file__).resolve().parents[2]
PARTS = ["numbers", "problems", "enclosure", "gasoil"]
GAP, SECONDS = 1e-4, 60

Box = dict[str, tuple[float, float]]


def ask(build: Path, command: str, equations: str, box: Box, tables: str) -> Any:
    """Every search starts three tenths of the way through its box."""
    starts = {name: a + 0.3 * (b - a) for name, (a, b) in box.items()}
    declared = "".join(f"parameter Real {name} = {value}; " for name, value in starts.items())
    free = "".join(f"{name} = {{ min = {a}, max = {b} }}\n" for name, (a, b) in box.items())
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.mo").write_text(f"model M {declared}{equations} end M;")
        Path(folder, "m.toml").write_text(f"[model]\nfile = 'm.mo'\n[parameters]\n{free}{tables}")
        words = [str(build / "saltus"), *command.split(), "m.toml", "--json", "--threads", "1"]
        return json.loads(subprocess.check_output(words, cwd=folder))


def peer_seconds(problem: Problem) -> float:
    def value(text: str, variables: Any) -> Any:
        names = {f"x{i}": x for i, x in enumerate(variables, 1)}
        return eval(text.replace("^", "**"), {"cos": maingopy.cos, "exp": maingopy.exp}, names)

    class Model(maingopy.MAiNGOmodel):  # type: ignore[misc]
        def get_variables(self) -> Any:
            return [maingopy.OptimizationVariable(maingopy.Bounds(*each)) for each in problem.box]

        def get_initial_point(self) -> list[float]:
            return [a + 0.3 * (b - a) for a, b in problem.box]

        def evaluate(self, variables: Any) -> Any:
            result = maingopy.EvaluationContainer()
            result.objective = value(problem.objective, variables)
            for sign, kind in (("<=", "ineq"), ("==", "eq")):
                gaps = [
                    f"{text.replace(sign, '- (')})" for text in problem.constraints if sign in text
                ]
                setattr(result, kind, [value(gap, variables) for gap in gaps])
            return result

    model, begun = Model(), time.perf_counter()
    solver = maingopy.MAiNGO(model)
    options = {"epsilonA": GAP, "epsilonR": GAP, "maxTime": SECONDS, "loggingDestination": 0}
    for key, setting in (options | {"writeResultFile": 0}).items():
        solver.set_option(key, setting)
    solver.solve()
    return time.perf_counter() - begun


def problems(build: Path) -> dict[str, float]:
    ratios, solved = [], 0
    for name, problem in PROBLEMS.items():
        tables = f"[objective]\nfinal = '{problem.objective}'\n[fit]\nabsolute_gap = {GAP}\n"
        tables += f"[constraints]\nfinal = {problem.constraints}" * bool(problem.constraints)
        box = {f"x{i}": each for i, each in enumerate(problem.box, 1)}
        found = ask(build, "fit --global", "Real unused = 0;", box, tables)
        slack = 2 * GAP * max(1, abs(problem.least))
        if found["lower_bound"] > problem.least + slack / 10:
            sys.exit(f"the bound for {name} is above its published least value")
        is_solved = found["global"]["certified"] and abs(found["objective"] - problem.least) < slack
        ours, theirs = sum(found["seconds"].values()), peer_seconds(problem)
        print(f"  {name:16} {is_solved} {ours:8.3f} s, MAiNGO {theirs:8.3f} s", file=sys.stderr)
        solved += is_solved
        ratios.append(theirs / ours)
    return {
        "solved_share": solved / len(PROBLEMS),
        "solve_vs_maingo": statistics.geometric_mean(ratios),
    }


def enclosure(build: Path) -> dict[str, float]:
    model = "Real x(start = 1.2), y(start = 1.1); equation der(x) = a * x * (1 - y); "
    model += "der(y) = b * y * (x - 1);"
    tables = "[time]\nstop = 10\nrtol = 1e-10\n[bound]\npieces = 1"
    found = ask(build, "bound", model, {"a": (2.97, 3.03), "b": (0.99, 1.01)}, tables)
    pairs = zip(found["bounds"].values(), found["sampled"].values(), strict=True)
    return {"enclosure_width_ratio": max((b - a) / (d - c) for (a, b), (c, d) in pairs)}


def gasoil(build: Path) -> dict[str, float]:
    table = ROOT / (os.environ.get("SALTUS_GASOIL") or "../shared/data/kinetics/gasoil.csv")
    if not table.is_file():
        print(f"SKIPPED gasoil: there is no {table}; set SALTUS_GASOIL", file=sys.stderr)
        return {}
    model = "Real gas_oil(start = 1), gasoline(start = 0); equation "
    model += (
        "der(gas_oil) = -(k1 + k3) * gas_oil^2; der(gasoline) = k1 * gas_oil^2 - k2 * gasoline;"
    )
    box: Box = dict.fromkeys(("k1", "k2", "k3"), (0, 20))
    found = ask(build, "fit --global", model, box, f"[data]\nfile = {json.dumps(str(table))}")
    return {
        "gasoil_certified_gap": 1 - found["lower_bound"] / found["objective"],
        "gasoil_seconds": found["seconds"]["solve"],
    }


def numbers(build: Path) -> dict[str, float]:
    lines = subprocess.check_output([build / "bench/bench_enclosures"], text=True)
    return {name: float(value) for name, value in re.findall(r"(\w+) (\S+)", lines)}


def guarantees(build: Path, parts: list[str]) -> dict[str, float]:
    if unknown := [part for part in parts if part not in PARTS]:
        sys.exit(f"global has no part {unknown[0]}; its parts are {', '.join(PARTS)}")
    jobs = dict(zip(PARTS, (numbers, problems, enclosure, gasoil), strict=True))
    return {name: value for part in parts or PARTS for name, value in jobs[part](build).items()}
