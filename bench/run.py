"""Run benchmarks beside their peers. `./dev bench` builds and installs what they need."""

import argparse
import importlib
import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


def suite(name: str) -> Any:
    """Imported only when it runs, since ./dev installs only that one's peers."""
    return importlib.import_module(f"{name}.suite")


def apart(name: str, python: str, build: Path, parts: list[str]) -> dict[str, float]:
    """Run a suite whose peers need a Python of their own, which the variable `python` names."""
    words = [os.environ[python], "-B", "-m", f"{name}.suite", str(build), *parts]
    folders = [str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH", "")]
    own = {"PYTHONPATH": os.pathsep.join(folders) if name == "surrogate" else folders[0]}
    done = subprocess.run(words, stdout=subprocess.PIPE, env=os.environ | own)
    if done.returncode:
        sys.exit(done.returncode)
    return dict(json.loads(done.stdout))


def main() -> None:
    benchmarks: dict[str, Callable[[Path], dict[str, float]]] = {
        "ode": lambda build: suite("ode").ode(build),
        "jit": lambda build: suite("ode").jit(build),
        "plasma": lambda build: apart("plasma", "SALTUS_TORAX_PYTHON", build, arguments.parts),
        "solid": lambda build: suite("solid").solid(build, arguments.parts),
        "modelica": lambda build: suite("modelica").modelica(build, arguments.parts),
        "python": lambda build: suite("package").package(build, arguments.parts, cores),
        "couple": lambda build: suite("couple").couple(build, arguments.parts),
        "global": lambda build: suite("guarantees").guarantees(build, arguments.parts),
        "trust": lambda build: suite("trust").trust(build, arguments.parts),
        "surrogate": lambda build: apart(
            "surrogate", "SALTUS_TORCH_PYTHON", build, arguments.parts
        ),
    }
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("name", nargs="?", choices=benchmarks)
    parser.add_argument("parts", nargs="*", help="as docs/benchmarks.md lists them")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.parts and arguments.name in ("ode", "jit"):
        parser.error(f"{arguments.name} has no parts")

    # One core for everyone, so that no peer gains or loses by its threads.
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    # Diffrax is ten times faster when XLA compiles its whole time loop as one kernel.
    os.environ["XLA_FLAGS"] = (
        "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=10000000"
    )
    # Peers print from native code; only the figures may reach stdout.
    results = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    names = [arguments.name] if arguments.name else list(benchmarks)
    figures = {name: benchmarks[name](arguments.build.resolve()) for name in names}
    with results:
        if arguments.json:
            print(json.dumps(figures, indent=2), file=results)
            return
        for name, found in figures.items():
            print(name, file=results)
            for figure, value in found.items():
                print(f"  {figure:44} {value:.4g}", file=results)


if __name__ == "__main__":
    main()
