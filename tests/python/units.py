"""FMUs for the tests: made by OpenModelica, by PythonFMU, by Saltus, and from C."""

import functools
import os
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

import fmpy
import saltus

SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)

SPRING = """model Spring
  parameter Real k = 4, d = 0.3, x0 = 1;
  input Real u(unit = "N");
  output Real x(start = x0, fixed = true, unit = "m"), v(start = 0, fixed = true);
equation
  der(x) = v;
  der(v) = u - k * x - d * v;
  annotation(experiment(StopTime = 2, Interval = 0.01));
end Spring;
"""
BALL = """model Ball
  parameter Real e = 0.8;
  output Real h(start = 1, fixed = true), v(start = 0, fixed = true);
  output Integer bounces(start = 0, fixed = true);
equation
  der(h) = v;
  der(v) = -9.81;
  when h < 0 then
    reinit(v, -e * pre(v));
    bounces = pre(bounces) + 1;
  end when;
  annotation(experiment(StopTime = 1.5, Interval = 0.01));
end Ball;
"""
LAG = """from pythonfmu import Fmi2Causality as C, Fmi2Slave, Fmi2Variability as V
from pythonfmu import Boolean, Integer, Real, String


class Lag(Fmi2Slave):
    def __init__(self, **keys):
        super().__init__(**keys)
        self.rate, self.u, self.y, self.steps, self.on, self.sign = 2.0, 1.0, 0.0, 0, True, "+"
        self.register_variable(Real("rate", causality=C.parameter, variability=V.tunable))
        self.register_variable(String("sign", causality=C.parameter, variability=V.tunable))
        self.register_variable(Real("u", causality=C.input))
        self.register_variable(Boolean("on", causality=C.input, variability=V.discrete))
        self.register_variable(Real("y", causality=C.output))
        self.register_variable(Integer("steps", causality=C.output, variability=V.discrete))

    def do_step(self, time, length):
        goal = self.u if self.sign == "+" else -self.u
        self.y += self.on * length * self.rate * (goal - self.y)
        self.steps += 1
        return True
"""


@functools.cache
def by_openmodelica(text):
    if "OPENMODELICAHOME" not in os.environ:
        raise unittest.SkipTest("OpenModelica is not installed")
    home, name = Path(os.environ["OPENMODELICAHOME"]), text.split()[1]
    folder = Path(tempfile.mkdtemp(dir=FOLDER))
    (folder / "model.mo").write_text(text)
    (folder / "make.mos").write_text(
        'setCommandLineOptions("-d=-disableDirectionalDerivatives"); loadFile("model.mo");\n'
        f'buildModelFMU({name}, "2.0", "me_cs", platforms = {{"dynamic"}}); getErrorString();\n'
    )
    path = f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}"
    own = {"PATH": path, "CONDA_PREFIX": str(home), "HOME": str(folder)}
    said = subprocess.check_output(["omc", "make.mos"], cwd=folder, env=own, text=True)
    assert (folder / f"{name}.fmu").exists(), said
    return folder / f"{name}.fmu"


@functools.cache
def by_pythonfmu():
    (FOLDER / "lag_unit.py").write_text(LAG)
    subprocess.check_call(
        [sys.executable, "-m", "pythonfmu", "build", "-f", "lag_unit.py"], cwd=FOLDER
    )
    return FOLDER / "Lag.fmu"


@functools.cache
def by_saltus(text):
    file = Path(tempfile.mkdtemp(dir=FOLDER), f"{text.split()[1]}.fmu")
    saltus.load(text).export_fmu(file, time={"rtol": 1e-11})
    return file


@functools.cache
def from_c():
    source = Path(__file__).with_name("cooling")
    headers = Path(fmpy.__file__).parent / "c-code"
    binary = FOLDER / "cooling.so"
    subprocess.check_call(
        ["cc", "-shared", "-fPIC", "-I", headers, source / "cooling.c", "-o", binary]
    )
    with zipfile.ZipFile(FOLDER / "cooling.fmu", "w") as archive:
        archive.write(source / "modelDescription.xml", "modelDescription.xml")
        archive.write(binary, f"binaries/{fmpy.platform_tuple}/cooling.so")
    return FOLDER / "cooling.fmu"


def rewritten(source, target, change):
    """`change` takes the archive's files as a dict of bytes, and alters it."""
    with zipfile.ZipFile(source) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    change(files)
    with zipfile.ZipFile(target, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return target


def described(source, target, old, new):
    def change(files):
        assert old.encode() in files["modelDescription.xml"]
        files["modelDescription.xml"] = files["modelDescription.xml"].replace(
            old.encode(), new.encode()
        )

    return rewritten(source, target, change)
