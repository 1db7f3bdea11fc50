"""The figures for coupling in docs/benchmarks.md."""

import subprocess
import sys
from pathlib import Path

PARTS = ["tube", "master", "exchange"]


def couple(build: Path, parts: list[str]) -> dict[str, float]:
    if unknown := [part for part in parts if part not in PARTS]:
        sys.exit(f"couple has no part {unknown[0]}; its parts are {', '.join(PARTS)}")
    figures: dict[str, float] = {}
    for part in parts or PARTS:
        print(part, file=sys.stderr)
        if part == "master":
            from .master import master

            figures |= master(build)
            continue
        lines = subprocess.check_output([build / "bench/bench_couple", part], text=True)
        figures |= {name: float(value) for name, value in map(str.split, lines.splitlines())}
    return figures
