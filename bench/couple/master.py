"""Two FMUs of OpenModelica in explicit Jacobi exchange, under Saltus and under FMPy."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fmpy
from modelica.openmodelica import environment

STEPS, STEP, ROUNDS = 100_000, 1e-4, 5
MODELS = {
    "Plant": "input Real u; output Real y(start = 1, fixed = true); Real v(start = 0, fixed = "
    "true);"
    " equation der(y) = v; der(v) = u - 4 * y;",
    "Control": "input Real u; output Real y(start = 0, fixed = true); equation der(y) = u - 5 * y;",
}
CASE = f"""[model]
scheme = "jacobi"
iterate = false
connect = [["a.y", "b.u"], ["b.y", "a.u"]]
parts = {{ a.file = "Plant.fmu", b.file = "Control.fmu" }}
[time]
step = {STEP}
stop = {STEPS * STEP}
[output]
interval = {STEPS * STEP}
"""


def make_units(folder: Path) -> None:
    script = "".join(
        f'loadString("model {name} {text} end {name};");\n'
        f'buildModelFMU({name}, "2.0", "cs", platforms = {{"dynamic"}});\n'
        for name, text in MODELS.items()
    )
    (folder / "make.mos").write_text(script)
    subprocess.check_output(["omc", "make.mos"], cwd=folder, env=environment(folder))


def under_saltus(build: Path, folder: Path) -> tuple[float, float]:
    words: list[str | Path] = [build / "saltus", "run", "case.toml", "--json"]
    result = json.loads(subprocess.check_output(words, cwd=folder))
    assert result["steps"]["count"] == STEPS
    return result["seconds"]["solve"], result["final"]["a.y"]


def opened(file: Path) -> tuple[Any, list[int], list[int]]:
    description = fmpy.read_model_description(file)
    unit = fmpy.instantiate_fmu(fmpy.extract(file, tempfile.mkdtemp(dir=file.parent)), description)
    unit.setupExperiment(startTime=0)
    unit.enterInitializationMode()
    unit.exitInitializationMode()
    references = {each.name: each.valueReference for each in description.modelVariables}
    return unit, [references["u"]], [references["y"]]


def under_fmpy(folder: Path) -> tuple[float, float]:
    """The least that a master can do with FMPy: six calls a step, and nothing recorded."""
    (a, a_in, a_out), (b, b_in, b_out) = (opened(folder / f"{name}.fmu") for name in MODELS)
    begun = time.perf_counter()
    for step in range(STEPS):
        from_a, from_b = a.getReal(a_out), b.getReal(b_out)
        a.setReal(a_in, from_b)
        b.setReal(b_in, from_a)
        a.doStep(step * STEP, STEP)
        b.doStep(step * STEP, STEP)
    return time.perf_counter() - begun, a.getReal(a_out)[0]


def master(build: Path) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        make_units(folder)
        (folder / "case.toml").write_text(CASE)
        entrants: list[Callable[[], tuple[float, float]]] = [
            lambda: under_saltus(build, folder),
            lambda: under_fmpy(folder),
        ]
        rounds = [[run() for run in entrants] for _ in range(ROUNDS)]
    (ours, our_end), (theirs, their_end) = map(min, zip(*rounds, strict=True))
    if not abs(our_end - their_end) < 1e-9:
        sys.exit(f"the masters end at {our_end} and {their_end}")
    return {"master_seconds": ours, "master_vs_fmpy": theirs / ours}
