"""How time and memory grow from 10,000 to 100,000 equations.

The model is the thermal network of large_models.py. Times are those that the result gives for
loading, compiling and solving, at rtol 1e-6 with 21 rows of every variable. The sizes alternate,
and each keeps its best time. A grid has no size of exactly 10,000, so growth is scaled to a ratio
of ten. The peak is the whole process's resident memory, result files included, for the gradient by
every capacity and conductance, with the default trace.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from .large_models import OTHERS, Large, network

SIZES = (10_000, 100_000)

# A child's peak counts its parent's memory at the fork, so a fresh small process starts it.
MEASURE = (
    "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, "
    "stdout=s.DEVNULL); print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
)


def perform(build: Path, command: str, model: Large) -> Any:
    """Return the result of `run` or `grad`, with its peak memory as "gb" and its time as "sum"."""
    case = f'[model]\nfile = "large.mo"\n[time]\nstop = {model.stop}\nrtol = 1e-6\n'
    case += f'[objective]\nfinal = "{model.final}"\n'
    if command == "grad":
        case += "[parameters]\n" + "".join(f'"{name}" = {{}}\n' for name in model.free)
    else:
        case += f"[output]\ninterval = {model.stop / 20}\n"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "large.mo").write_text(model.text)
        (folder / "case.toml").write_text(case)
        words = [build / "saltus", command, folder / "case.toml", "--out", folder / "out"]
        kibibytes = subprocess.check_output(
            [sys.executable, "-c", MEASURE, *map(str, words), "--threads", "1"]
        )
        result = json.loads((folder / "out/result.json").read_text())
    return result | {"gb": int(kibibytes) * 1024 / 1e9, "sum": sum(result["seconds"].values())}


def growth(build: Path, small: Large, large: Large, rounds: int) -> tuple[float, Any, Any]:
    """Return the growth of the time, and the quickest result of each size."""
    pairs = [[perform(build, "run", model) for model in (small, large)] for _ in range(rounds)]
    few, many = (min((pair[k] for pair in pairs), key=lambda run: run["sum"]) for k in (0, 1))
    return many["sum"] / few["sum"] * 10 * small.equations / large.equations, few, many


def check_gradient(model: Large, result: Any) -> None:
    """Scaling all capacities and conductances alike changes no temperature."""
    terms = [result["parameters"][name] * result["gradient"][name] for name in model.free]
    if not abs(sum(terms)) < 1e-5 * sum(map(abs, terms)):
        raise RuntimeError(f"the network's gradient is off by {sum(terms)}")


def figures(build: Path) -> dict[str, float]:
    small, large = map(network, SIZES)
    ratio, few, many = growth(build, small, large, 3)
    gradient = perform(build, "grad", large)
    check_gradient(large, gradient)
    found = {
        "colours_10k": few["jacobian"]["colours"],
        "equations_growth": ratio,
        "peak_gb_100k": gradient["gb"],
        "seconds_10k": few["sum"],
        "seconds_100k": many["sum"],
        "gradient_seconds_100k": gradient["sum"],
    }
    for name, make in OTHERS.items():
        found[f"growth_{name}"] = growth(build, make(SIZES[0]), make(SIZES[1]), 1)[0]
    return found
