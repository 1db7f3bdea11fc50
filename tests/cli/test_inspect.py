"""The command inspect, and which parameters a case can change."""

import json
import os
import shutil
import subprocess
import unittest
from math import exp

from support import PATIENCE, PROGRAM, ProgramTest

HAS_OMC = bool(os.environ.get("OPENMODELICAHOME") or shutil.which("omc"))

PLANT = """model Plant "A \\"plant\\""
  type Mode = enumeration(slow, fast);
  parameter Integer n = 2;
  parameter Mode mode = Mode.slow;
  parameter Real k(unit = "1/s", min = 0, max = 9) = 2 "Rate\\nof decay", gain;
  final parameter Real twice = 2 * k;
  parameter Real x0(fixed = false);
  input Real u, 'a, b';
  Real x[n](each start = 1, each fixed = true), a, b;
  Boolean late = time > 0.5;
initial equation
  x0 = 3;
equation
  der(x) = -twice * (if mode == Mode.fast then 2 else 1) * x;
  a + b^3 = gain * x[1] + u + 'a, b';
  a^3 - b = if x[n] < 0.5 then x0 else 2;
end Plant;
"""

LIBRARY = """package Lib
  type Mode = enumeration(slow, fast);
  block Lag
    parameter Real k = 1 annotation(Evaluate = true);
    parameter Real base = 1;
    parameter Real v[2] = {1, base} annotation(Evaluate = true);
    parameter Real s(start = 1) annotation(Evaluate = true);
    parameter Real length = 2.5;
    parameter Integer n = integer(length);
    parameter Mode mode = Mode.slow annotation(Evaluate = true);
    parameter Boolean probed = false;
    final parameter Real one = 1;
    Real x[n](each start = 1, each fixed = true);
    Real total = length * sum(x), probe = 7 if probed;
  equation
    der(x) = -(k + base + v[1] + v[2] + s) / 5 * (if mode == Mode.fast then 2 else one) * x;
  end Lag;
  model Rig "Three lags"
    Lag a, b[2](k = {1, 6});
    annotation(experiment(StopTime = 1));
  end Rig;
end Lib;
"""


class InspectTest(ProgramTest):
    def inspect(self, *words):
        return json.loads(self.saltus("inspect", *words, "--json").stdout)

    def test_lists_the_structure(self):
        self.write("plant.mo", PLANT)
        found = self.inspect("plant.mo")
        parameters = {each.pop("name"): each for each in found["parameters"]}
        self.assertEqual(
            [parameters["k"][key] for key in ("value", "unit", "min", "max", "can_free")],
            [2, "1/s", 0, 9, True],
        )
        self.assertNotIn("value", parameters["gain"])
        self.assertEqual(parameters["twice"]["value"], 4)
        for name, can_set, reason in [
            ("n", True, "is a size"),
            ("mode", True, "not Real"),
            ("twice", False, "final"),
            ("x0", False, "solved"),
        ]:
            self.assertEqual(parameters[name]["can_set"], can_set)
            self.assertIs(parameters[name]["can_free"], False)
            self.assertIn(reason, parameters[name]["reason"])
        self.assertEqual(
            [(x["name"], x["start"]) for x in found["states"]], [("x[1]", 1), ("x[2]", 1)]
        )
        self.assertEqual(
            [(x["unknowns"], x["linear"]) for x in found["loops"]], [(["a", "b"], False)]
        )
        self.assertEqual(
            sorted((x["condition"], x["kind"]) for x in found["events"]),
            [("time > 0.5", "time"), ("x[n] < 0.5", "state")],
        )
        self.assertEqual(found["jacobian"], {"size": 2, "nonzeros": 2, "colours": 1})

    def test_the_starter_runs_and_replaces_nothing(self):
        self.write('a "plant".mo', PLANT)
        self.saltus("inspect", 'a "plant".mo', "--out", "sub", "--set", "parameters.n=3")
        self.saltus("run", "sub/Plant.case.toml")
        self.assertAlmostEqual(self.result()["final"]["x[3]"], exp(-4), 7)
        starter = (self.folder / "sub/Plant.case.toml").read_text()
        self.write("sub/Plant.case.toml", starter.replace("# k = ", "k = "))
        done = self.saltus("inspect", 'a "plant".mo', "--out", "sub")
        self.assertIn("left as it is", done.stderr)
        found = self.inspect("sub/Plant.case.toml")
        self.assertEqual([x["name"] for x in found["parameters"] if x["free"]], ["k"])
        self.assertNotIn("starter", found)

    def test_a_large_model_stays_short(self):
        self.write(
            "rod.mo",
            """model Rod parameter Real k[2000] = fill(1, 2000); Real T[2000];
            equation der(T) = k .* (cat(1, {1}, T[1:1999]) - T); end Rod;""",
        )
        text = self.saltus("inspect", "rod.mo").stdout
        self.assertIn("T[*] (2000)", text)
        self.assertLess(len(text.splitlines()), 30)

    def test_a_structural_parameter_can_be_set_but_not_freed(self):
        self.write("plant.mo", PLANT)
        self.saltus("inspect", "plant.mo")
        run = ("run", "Plant.case.toml", "--set")
        self.saltus(*run, "parameters.n=4", "--set", "parameters.mode=fast")
        self.assertAlmostEqual(self.result()["final"]["x[4]"], exp(-8), 7)
        self.assertEqual(self.result()["settings"]["parameters.n"], 4)
        for setting, message in [
            ("n={}", "is structural"),
            ("n=2.5", "cannot be 2.5"),
            ("mode=fats", "did you mean 'fast'"),
            ("twice=4", "is final"),
        ]:
            self.assertIn(message, self.saltus(*run, f"parameters.{setting}", status=2).stderr)


@unittest.skipUnless(HAS_OMC, "OpenModelica is not installed")
class LibraryTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("Lib.mo", LIBRARY)
        saved = dict(os.environ)
        self.addCleanup(lambda: (os.environ.clear(), os.environ.update(saved)))
        os.environ.update(XDG_CACHE_HOME=str(self.folder), MODELICAPATH=str(self.folder / "Lib.mo"))

    def change(self, *settings, command="run", status=0):
        words = [word for each in settings for word in ("--set", f"parameters.{each}")]
        final = ("--set", "objective.final=a.x[1] + b[2].x[1]")
        return self.saltus(command, "Lib.Rig", *final, *words, status=status)

    def test_evaluated_parameters_are_symbols_everywhere(self):
        free = ("a.k={}", "a.base={}", "a.s={}", "a.v[1]={}", "b[2].k={}")
        self.change(*free, command="grad")
        first = -exp(-1) / 5
        expected = [first, 2 * first, first, first, -exp(-2) / 5]
        for found, slope in zip(self.result()["gradient"].values(), expected, strict=True):
            self.assertAlmostEqual(found, slope, 7)
        self.change(*free, command="check")

    def test_a_structural_parameter_flattens_again(self):
        self.change("a.length=3.5", "a.probed=true", "a.mode=fast")
        final = self.result()["final"]
        self.assertAlmostEqual(final["a.total"], 3.5 * 3 * exp(-2), 6)
        self.assertEqual(final["a.probe"], 7)
        self.change("b[2].n=3")
        self.assertEqual([f"b[{i}].x[3]" in self.result()["final"] for i in (1, 2)], [False, True])
        self.assertIn("a.length", self.change("a.length={}", status=2).stderr)
        self.assertIn("because it is final", self.change("a.one=2", status=2).stderr)

    def test_runs_share_the_cache(self):
        words = [PROGRAM, "inspect", "Lib.Rig"]
        runs = [subprocess.Popen(words, cwd=self.folder, stdout=subprocess.DEVNULL) for _ in "ab"]
        self.assertEqual([run.wait(PATIENCE) for run in runs], [0, 0])
        (flat,) = (self.folder / "saltus/flat").iterdir()
        flat.write_text(flat.read_text()[:-200])
        self.saltus("run", "Rig.case.toml")


class Bindings(ProgramTest):
    def test_a_formula_over_a_parameter_without_a_value_is_kept(self):
        self.write(
            "m.mo",
            "model M parameter Real k, d = 2 * k; Real x(start = 0); equation der(x) = d; end M;",
        )
        self.saltus("inspect", "m.mo")
        self.saltus("run", "M.case.toml", "--set", "parameters.k=5")
        self.assertAlmostEqual(self.result()["final"]["x"], 10)


if __name__ == "__main__":
    unittest.main()
