"""Every command on every kind of model: it works, or says why not."""

import shutil
import unittest
from pathlib import Path

from support import ProgramTest

CASES = Path(__file__).resolve().parents[1] / "compatibility/format1"
FMU = """model.file = "decay.fmu"
parameters.k = { min = 0.1, max = 1 }
objective.final = "(x - 1)^2"
time.stop = 1
"""
FOR_ALL = [
    "run",
    "grad",
    "fit",
    "check",
    "inspect",
    "sweep --set sweep.samples=8",
    "train --set train={samples=60,epochs=5,iterations=5,rounds=0}",
]
FOR_MODELICA = {
    "bound --set bound.pieces=1": "cannot be enclosed, since it is no Modelica model",
    "prove --set prove.final=h0>0": "cannot be enclosed, since it is no Modelica model",
    "fit --global --set fit.time_limit=0.2": "cannot be enclosed, since it is no Modelica model",
    "export --fmu a.fmu": "only a Modelica model can be exported",
}


class Kinds(ProgramTest):
    def test_every_command_works_or_says_why_not(self):
        shutil.copytree(CASES, self.folder, dirs_exist_ok=True)
        self.saltus("export", "decay.mo", "--fmu", "decay.fmu")
        self.write("fmu.toml", FMU)
        for kind in ("modelica", "plasma", "solid", "coupled", "fmu", "surrogate"):
            for command in [*FOR_ALL, *FOR_MODELICA]:
                reason = "" if kind == "modelica" else FOR_MODELICA.get(command, "")
                with self.subTest(f"{command} {kind}"):
                    done = self.saltus(*command.split(), f"{kind}.toml", status=2 if reason else 0)
                    self.assertIn(reason, done.stderr)


if __name__ == "__main__":
    unittest.main()
