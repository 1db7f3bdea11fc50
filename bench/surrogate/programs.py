"""Saltus's programs, called for their JSON."""

import json
import subprocess
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]


def output_of(*words: object, given: bytes = b"") -> Any:
    done = subprocess.run(list(map(str, words)), input=given, capture_output=True)
    if done.returncode:
        raise RuntimeError(done.stderr.decode())
    return json.loads(done.stdout)


def on_rows(build: Path, rows: Array, *words: object) -> Any:
    return output_of(build / "bench/bench_surrogate", *words, given=rows.tobytes())


def saltus(build: Path, command: str, case: Path, *options: object) -> Any:
    """The results go into a folder with the case's name."""
    out = case.with_suffix("")
    return output_of(build / "saltus", command, case, "--json", "--out", out, *options)
