"""Exported FMUs, in FMPy's hands."""

import math
import shutil
import subprocess
import unittest

import fmpy
import numpy as np
import saltus
import units
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu
from support import ROOT, PackageTest, assert_close

LOOP = """model Loop
  parameter Real a = 2, b = 3 * a;
  parameter Integer n = 2;
  parameter Boolean on = true;
  input Real u(start = 2, min = 0), w;
  Real x(start = 0.5), y, z;
  Boolean high = u > 1;
equation
  der(x) = if on then -b * x * u else 0;
  y + y^3 = x + w;
  z = n * x * y;
end Loop;
"""


class Export(PackageTest):
    def open(self, file, stop=None):
        self.description = fmpy.read_model_description(file)
        self.references = {
            each.name: each.valueReference for each in self.description.modelVariables
        }
        folder = fmpy.extract(file, self.folder / f"unit{len(list(self.folder.iterdir()))}")
        self.said = []
        unit = fmpy.instantiate_fmu(
            str(folder),
            self.description,
            logger=lambda *words: self.said.append(words[-1].decode()),
        )
        self.addCleanup(unit.freeInstance)
        unit.enterInitializationMode(stopTime=stop)
        return unit

    def of(self, *names):
        return [self.references[name] for name in names]

    def test_fmpy_validates_it_and_gets_the_same_run(self):
        for text in (units.BALL, units.SPRING, LOOP):
            self.assertEqual(validate_fmu(units.by_saltus(text)), [])
        theirs = fmpy.simulate_fmu(units.by_saltus(units.BALL), start_values={"e": 0.7})
        ours = saltus.load(units.BALL, parameters={"e": 0.7}, time={"rtol": 1e-11}).run().final
        assert_close([theirs[name][-1] for name in ours], list(ours.values()), 1e-9)
        self.assertEqual(theirs["bounces"].dtype, np.int32)

    def test_it_carries_the_cases_values_and_needs_nothing_else(self):
        (self.folder / "source").mkdir()
        case = (
            shutil.copytree(ROOT / "examples/04_predator_prey", self.folder / "source/case")
            / "case.toml"
        )
        loaded = saltus.load(case)
        ours = loaded.run()
        loaded.export_fmu(self.folder / "a.fmu")
        shutil.rmtree(self.folder / "source")
        theirs = fmpy.simulate_fmu(self.folder / "a.fmu", stop_time=float(ours.trace["time"][-1]))
        assert_close([theirs[name][-1] for name in ours.final], list(ours.final.values()), 1e-6)
        folder = fmpy.extract(self.folder / "a.fmu", self.folder / "unit")
        listing = subprocess.check_output(
            "ldd binaries/*/[A-Z]*.so", shell=True, cwd=folder, text=True
        )
        for line in listing.splitlines():
            self.assertRegex(
                line, r"/unit/|vdso|ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so"
            )

    def test_derivatives_three_ways_through_a_loop(self):
        unit = self.open(units.by_saltus(LOOP))
        unit.setFloat64(self.of("a", "w"), [1, 1.5])
        unit.exitInitializationMode()
        self.assertEqual(
            unit.getFloat64(self.of("b")) + unit.getBoolean(self.of("high")), [3, True]
        )
        unknowns, knowns = self.of("der(x)", "y", "z"), self.of("x", "u", "w")
        exact = np.array([[-6, -1.5, 0], [0.25, 0, 0.25], [2.25, 0, 0.25]])
        assert_close(
            [unit.getDirectionalDerivative(unknowns, knowns, seed) for seed in np.eye(3)], exact.T
        )
        assert_close(
            [unit.getAdjointDerivative(unknowns, knowns, seed) for seed in np.eye(3)], exact
        )
        sides = []
        for w in (1.5 + 1e-5, 1.5 - 1e-5):
            unit.setFloat64(self.of("w"), [w])
            sides.append(np.array(unit.getFloat64(unknowns)))
        assert_close((sides[0] - sides[1]) / 2e-5, exact[:, 2], 1e-7)

    def test_a_saved_state_goes_on_alike_even_in_another_instance(self):
        unit = self.open(units.by_saltus(units.BALL), stop=1.5)
        unit.setFloat64(self.of("e"), [0.9])
        unit.exitInitializationMode()
        unit.doStep(0, 0.6)
        state = unit.getFMUState()
        stored = unit.serializeFMUState(state)
        other = self.open(units.by_saltus(units.BALL))
        ends = []
        for each, saved in [
            (unit, state),
            (unit, state),
            (other, other.deserializeFMUState(stored)),
        ]:
            each.setFMUState(saved)
            each.doStep(0.6, 0.9)
            ends.append(each.getFloat64(self.of("h", "v")) + each.getInt32(self.of("bounces")))
        self.assertEqual(ends, [ends[0]] * 3)
        with self.assertRaises(FMICallException):
            other.deserializeFMUState(bytes(8) + stored[8:])

    def test_a_run_may_go_far_past_the_default_stop(self):
        unit = self.open(units.by_saltus(units.SPRING))
        unit.setFloat64(self.of("d"), [0])
        unit.exitInitializationMode()
        for time in range(50):
            unit.doStep(time, 1)
        assert_close(unit.getFloat64(self.of("x")), [math.cos(100)], 1e-7)

    def test_wrong_calls_fail_with_a_reason(self):
        unit = self.open(units.by_saltus(LOOP))
        unit.exitInitializationMode()
        for call, reason in [
            (lambda: unit.setFloat64(self.of("a"), [1]), "'a' cannot be set after the start"),
            (lambda: unit.setFloat64(self.of("u"), [math.nan]), "finite"),
            (lambda: unit.getFloat64([999]), "value reference 999"),
            (lambda: unit.doStep(5, 1), "is at 0"),
            (
                lambda: unit.getDirectionalDerivative(self.of("y"), self.of("a"), [1]),
                "by states and inputs",
            ),
        ]:
            with self.assertRaises(FMICallException):
                call()
            self.assertIn(reason, self.said[-1])

    def test_only_equations_are_exported_and_nothing_is_written(self):
        with self.assertRaisesRegex(saltus.InputError, "only a Modelica model"):
            saltus.load(ROOT / "examples/15_added_mass/case.toml").export_fmu(self.folder / "a.fmu")
        with self.assertRaisesRegex(saltus.InputError, "ends in .fmu"):
            saltus.load(LOOP).export_fmu(self.folder / "model.mo")
        self.assertEqual(list(self.folder.iterdir()), [])


if __name__ == "__main__":
    unittest.main(verbosity=2)
