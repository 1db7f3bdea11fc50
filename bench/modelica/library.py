"""The standard library's examples, beside OpenModelica's results at a tight tolerance."""

import json
import os
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .openmodelica import TIGHT, compile_model, examples_of
from .trace import INTERVALS, MATCH, Deviation, Trace, deviation, read_trace, states_of

PACKAGES = {
    "Modelica.Thermal.HeatTransfer": "TwoMasses ControlledTemperature Motor",
    "Modelica.Electrical.Analog": "ChuaCircuit CauerLowPassAnalog CharacteristicIdealDiodes "
    "Rectifier Resistor HeatingRectifier",
    "Modelica.Mechanics.Rotational": "First CoupledClutches Friction Backlash",
    "Modelica.Mechanics.Translational": "Oscillator Damper Friction ElastoGap",
    "Modelica.Blocks": "PID_Controller Filter LogicalNetwork1",
    "Modelica.Mechanics.MultiBody": "Elementary.Pendulum Elementary.DoublePendulum",
}
SAMPLES = [f"{p}.Examples.{name}" for p, names in PACKAGES.items() for name in names.split()]

# The share of a chaotic run that is compared.
WINDOWS = {
    "Modelica.Electrical.Analog.Examples.ChuaCircuit": 0.1,
    "Modelica.Mechanics.MultiBody.Examples.Rotational3DEffects.BevelGear1D": 0.3,
}

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "saltus/openmodelica"


class Refusal(Exception):
    """Saltus said that it has no answer."""


@dataclass
class Example:
    name: str
    program: Path
    scratch: Path
    flat_file: str = ""  # If given, it is run in place of the library's model.

    @cached_property
    def description(self) -> Any:
        return self.saltus("inspect")

    @property
    def span(self) -> tuple[float, float]:
        return self.description.get("start", 0), self.description.get("stop", 1)

    def reference(self) -> Trace:
        file = CACHE / f"{self.name}.csv"
        if not file.is_file():
            simulator = compile_model(self.name, self.scratch / self.name, "-O0")
            CACHE.mkdir(parents=True, exist_ok=True)
            simulator.write_tightest(CACHE / "partial")
            (CACHE / "partial").rename(file)
        return read_trace(file)

    def saltus(self, command: str, tables: str = "") -> Any:
        case = self.scratch / "case.toml"
        model = (
            f"file = {json.dumps(self.flat_file)}" if self.flat_file else f'name = "{self.name}"'
        )
        case.write_text(f"[model]\n{model}\n{tables}")
        words = [self.program, command, case, "--json", "--threads", "1", "--out", self.scratch]
        done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
        if done.returncode not in (0, 2, 3):
            raise RuntimeError(f"Saltus crashes on {self.name}: {done.stderr}")
        result = json.loads(done.stdout or "{}")
        if done.returncode != 0 and "check" not in result:
            raise Refusal(result.get("failure") or done.stderr.strip())
        return result

    def run(self, tolerance: float) -> Any:
        """Simulate on the reference's grid."""
        start, stop = self.span
        return self.saltus(
            "run",
            f"[time]\nrtol = {tolerance}\nstop = {stop}\n"
            f"[output]\ninterval = {(stop - start) / INTERVALS}\n",
        )

    def trace(self, tolerance: float) -> Trace:
        self.run(tolerance)
        return read_trace(self.scratch / "trace.csv")

    def deviation(self, reference: Trace, trace: Trace, every: bool = False) -> Deviation:
        """Of the states; of all variables if asked, or if there are no states."""
        states = [name for name in states_of(reference) if name in trace]
        names = states if states and not every else [name for name in reference if name in trace]
        grid = np.linspace(*self.span, INTERVALS + 1)
        return deviation(reference, trace, names, grid[: int(self.window * INTERVALS)])

    @property
    def window(self) -> float:
        return WINDOWS.get(self.name, 1)


def second_opinion(example: Example, trace: Trace) -> tuple[Deviation, str]:
    """Return the closest of OpenModelica's finer runs. Its tolerance alone does not resolve all.

    It interpolates a delay linearly between rows, and steps over what has no event.
    """
    span = example.span[1] - example.span[0]
    simulator = compile_model(example.name, example.scratch / example.name, "-O0")
    closest = Deviation(float("inf")), ""
    for flags in (
        "-tolerance=1e-12",
        f"-tolerance={TIGHT} -maxStepSize={span / 1e5}",
        f"-tolerance=1e-8 -maxStepSize={span / 1e5} -s=cvode",
        f"-tolerance={TIGHT} -stepSize={span / 1e5}",
        f"-tolerance={TIGHT} -stepSize={span / 2e5}",
    ):
        with suppress(RuntimeError):
            found = example.deviation(simulator.trace(*flags.split()), trace)
            closest = min(closest, (found, flags))
        if closest[0].size <= MATCH:
            break
    return closest


def verdict(example: Example) -> tuple[str, str]:
    try:
        trace = example.trace(TIGHT)
        reference = example.reference()
        states, every = (example.deviation(reference, trace, every) for every in (False, True))
    except Refusal as refusal:
        return "refused", str(refusal)[:300]
    except RuntimeError as error:
        return "uncompared", " ".join(str(error).split())
    detail = f"states {states}, all {every}"
    if states.size > MATCH:
        states, flags = second_opinion(example, trace)
        detail += f"; {states} with {flags}"
    return "matched" if states.size <= MATCH else "differ", detail


def tally(names: list[str], program: Path, scratch: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for name in names:
        found, detail = verdict(Example(name, program, scratch))
        print(f"  {found:10} {name}: {detail}", file=sys.stderr)
        counts[found] += 1
    return counts


def samples(program: Path, scratch: Path) -> dict[str, float]:
    return {"library_matched": tally(SAMPLES, program, scratch)["matched"]}


def others(program: Path, scratch: Path) -> dict[str, float]:
    names = [name for name in examples_of(list(PACKAGES), scratch) if name not in SAMPLES]
    counts = tally(names, program, scratch)
    return {f"others_{key}": counts[key] for key in ("matched", "refused", "differ", "uncompared")}
