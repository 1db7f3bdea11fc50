"""Runs the program that the environment variable SALTUS names, in a scratch folder."""

import json
import math
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

PROGRAM = str(Path(os.environ["SALTUS"]).resolve())
FILES = ["report.html", "result.json", "trace.csv", "trace.nc"]
PATIENCE = 120

MODEL = """model Decay
  parameter Real k = 0.5, x0 = 2;
  Real x(start = x0);
equation
  der(x) = -k * x;
end Decay;
"""
CASE = """[model]
file = "decay.mo"
[parameters]
k = { min = 0 }
x0 = {}
[data]
file = "synthetic.csv"
"""
TABLE = "t,x\n" + "".join(f"{t},{3 * math.exp(-0.7 * t)}\n" for t in range(6))


class ProgramTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.out = self.folder / "saltus-out"
        self.write("decay.mo", MODEL)
        self.write("case.toml", CASE)
        self.write("synthetic.csv", TABLE)

    def write(self, name, text, encoding="utf-8"):
        (self.folder / name).write_bytes(text.encode(encoding))

    def saltus(self, *words, status=0):
        done = subprocess.run(
            [PROGRAM, *words],
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE,
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def result(self):
        return json.loads((self.out / "result.json").read_text())

    def last_time(self):
        return float((self.out / "trace.csv").read_text().splitlines()[-1].split(",")[0])

    def assert_files(self, folder):
        self.assertEqual(sorted(path.name for path in folder.iterdir()), FILES)
