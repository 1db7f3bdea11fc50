"""The figures for trust in docs/benchmarks.md."""

import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MODELS = 2000


def random_models(_build: Path) -> dict[str, float]:
    from .gradients import tally

    counts = tally(range(MODELS))
    return {
        "random_models": counts.total(),
        "silent_wrong_gradients": counts["wrong"],
        "warned_share": counts["warned"] / MODELS,
        "unjudged_models": counts["unjudged"],
    }


def kills(build: Path) -> dict[str, float]:
    from .kills import try_kills

    return try_kills(build / "saltus", 30, 5)


def kernels(build: Path) -> dict[str, float]:
    package = importlib.util.find_spec("fusion_surrogates")
    if package is None or not package.submodule_search_locations:
        sys.exit("fusion-surrogates is not on PYTHONPATH; run ./dev bench trust")
    file = Path(package.submodule_search_locations[0], "qlknn/models/qlknn_7_11.qlknn")
    lines = subprocess.check_output([build / "bench/bench_kernels", file], text=True).splitlines()
    return {name: float(value) for name, value in map(str.split, lines)}


def startup(build: Path) -> dict[str, float]:
    """NumPy is spared the start of its threads."""
    commands: list[list[str | Path]] = [
        [build / "saltus", "run", ROOT / "examples/03_bouncing_ball/case.toml"],
        [sys.executable, "-I", "-c", "import numpy"],
    ]
    alone = os.environ | {"OPENBLAS_NUM_THREADS": "1"}

    def seconds(words: list[str | Path]) -> float:
        with tempfile.TemporaryDirectory() as folder:
            begun = time.perf_counter()
            subprocess.run(words, cwd=folder, env=alone, stdout=subprocess.DEVNULL, check=True)
            return time.perf_counter() - begun

    ours, numpy = map(min, zip(*(map(seconds, commands) for _ in range(40)), strict=True))
    return {"startup_vs_numpy_import": numpy / ours, "startup_milliseconds": 1e3 * ours}


def growth(build: Path) -> dict[str, float]:
    from .growth import measure

    return measure(build / "saltus")


PARTS: dict[str, Callable[[Path], dict[str, float]]] = {
    "models": random_models,
    "kills": kills,
    "kernels": kernels,
    "startup": startup,
    "growth": growth,
}


def trust(build: Path, parts: list[str]) -> dict[str, float]:
    if unknown := [part for part in parts if part not in PARTS]:
        sys.exit(f"trust has no part {unknown[0]}; its parts are {', '.join(PARTS)}")
    sys.path.insert(0, str(build / "python"))
    figures: dict[str, float] = {}
    for part in parts or PARTS:
        print(part, file=sys.stderr)
        figures |= PARTS[part](build)
    return figures
