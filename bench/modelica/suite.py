"""The figures for Modelica models in docs/benchmarks.md."""

import os
import sys
import tempfile
from pathlib import Path

from . import brusselator, large
from .gradients import gradients
from .library import others, samples
from .openmodelica import find_library
from .speed import speed

LIBRARY_PARTS = {"samples": samples, "gradients": gradients, "speed": speed, "others": others}
OWN_PARTS = {"large": large.figures, "brusselator": brusselator.figures}
PARTS = [*LIBRARY_PARTS, *OWN_PARTS]


def modelica(build: Path, parts: list[str]) -> dict[str, float]:
    if unknown := [part for part in parts if part not in PARTS]:
        sys.exit(f"modelica has no part {unknown[0]}; its parts are {', '.join(PARTS)}")
    has_library = "OPENMODELICAHOME" in os.environ and find_library() is not None
    figures: dict[str, float] = {}
    # OpenModelica takes long to compile all the others, so they are run only by name.
    for part in parts or [part for part in PARTS if part != "others"]:
        print(part, file=sys.stderr)
        if part in OWN_PARTS:
            figures |= OWN_PARTS[part](build)
        elif has_library:
            with tempfile.TemporaryDirectory() as scratch:
                figures |= LIBRARY_PARTS[part](build / "saltus", Path(scratch))
        else:
            print("  SKIPPED: set OPENMODELICAHOME and MODELICAPATH", file=sys.stderr)
    return figures
