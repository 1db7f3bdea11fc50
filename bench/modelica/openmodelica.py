"""Have OpenModelica compile and simulate a model of the standard library."""

import os
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from .trace import INTERVALS, Trace, read_trace

TIGHT = 1e-10


def find_library() -> Path | None:
    """Return the folder of MODELICAPATH that holds the standard library."""
    folders = map(Path, filter(None, os.environ.get("MODELICAPATH", "").split(os.pathsep)))
    return next((f.resolve() for f in folders if (f / "Modelica/package.mo").is_file()), None)


def environment(folder: Path) -> dict[str, str]:
    home = Path(os.environ["OPENMODELICAHOME"])
    return {
        "PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "CONDA_PREFIX": str(home),
        "HOME": str(folder),
        "OPENMODELICALIBRARY": str(folder),
        "OPENBLAS_NUM_THREADS": "1",
    }


def run_script(commands: str, folder: Path) -> str:
    library = find_library()
    assert library is not None
    script = 'setCommandLineOptions("--loadMissingLibraries=false");\n'
    for file in ("Complex.mo", "ModelicaServices/package.mo", "Modelica/package.mo"):
        script += f'loadFile("{library / file}", uses = false);\n'
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "script.mos").write_text(script + commands)
    words = ["omc", "-n=1", "script.mos"]
    return subprocess.run(
        words, cwd=folder, env=environment(folder), capture_output=True, text=True, check=False
    ).stdout


def examples_of(packages: list[str], folder: Path) -> list[str]:
    commands = "".join(
        f"for c in getClassNames({package}.Examples, recursive = true, qualified = true) loop\n"
        '  if isExperiment(c) then print(typeNameString(c) + "\\n"); end if;\n'
        "end for;\n"
        for package in packages
    )
    return re.findall(r"^Modelica\.[\w.]+$", run_script(commands, folder), re.MULTILINE)


@dataclass
class Simulator:
    folder: Path
    cold_seconds: float  # From the flat model to the result, without loading or flattening.
    patience: int = 30  # Seconds.

    def run(self, *flags: str) -> str:
        done = subprocess.run(
            [self.folder / "model", f"-alarm={self.patience}", *flags],
            cwd=self.folder,
            env=environment(self.folder),
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0 or "finished successfully" not in done.stdout:
            raise RuntimeError(f"OpenModelica's simulation fails: {done.stdout[-200:]}")
        return done.stdout

    def write(self, file: Path, *flags: str) -> None:
        self.run("-outputFormat=csv", f"-r={file}", *flags)

    def write_tightest(self, file: Path) -> None:
        """At the tightest tolerance at which one of its solvers gets through."""
        for tolerance, solver in product((TIGHT, 10 * TIGHT, 100 * TIGHT), ("dassl", "cvode")):
            with suppress(RuntimeError):
                return self.write(file, f"-s={solver}", f"-tolerance={tolerance}")
        raise RuntimeError("OpenModelica cannot simulate it at a tight tolerance")

    def trace(self, *flags: str) -> Trace:
        self.write(self.folder / "trace.csv", *flags)
        return read_trace(self.folder / "trace.csv")

    def seconds(self, *flags: str) -> float:
        """Its own time to initialise and integrate, without set-up or output."""
        log = self.run("-outputFormat=empty", "-lv=LOG_STATS", *flags)
        timers = {name: float(s) for s, name in re.findall(r"(\S+)s \[.*%\] (.+)", log)}
        return timers["total"] - timers["pre-initialization"] - timers["creating output-file"]


def compile_model(name: str, folder: Path, optimisation: str, tolerance: float = 1e-6) -> Simulator:
    """Compile the model, and simulate it once. The flags are those that conda-forge's omc needs."""
    compilers = list(Path(os.environ["OPENMODELICAHOME"]).glob("bin/*-conda-*-cc"))
    commands = "".join(f'setCompiler("{c}"); setLinker("{c}");\n' for c in compilers[:1]) + (
        f'setCFlags("-DOM_HAVE_PTHREADS -fPIC {optimisation}");\n'
        f"simulate({name}, tolerance = {tolerance}, numberOfIntervals = {INTERVALS},\n"
        '  fileNamePrefix = "model", simflags = "-alarm=30");\n'
        "getErrorString();\n"
    )
    log = run_script(commands, folder)
    timers = {name: float(s) for name, s in re.findall(r"time(\w+) = ([\d.e+-]+)", log)}
    if not (folder / "model").is_file():
        raise RuntimeError(f"OpenModelica cannot compile it: {log[-300:]}")
    return Simulator(folder, timers["Total"] - timers["Frontend"])
