"""Coupled cases with parts of every kind."""

import math
import shutil
import unittest
import warnings

import numpy as np
import saltus
from support import ROOT, SCENARIO, PackageTest, assert_close

ADDED_MASS = ROOT / "examples/15_added_mass/case.toml"
BAR = {
    "mesh": {"box": [[0, 0, 0], [1, 0.1, 0.1]], "cells": [4, 1, 1]},
    "order": 1,
    "clamp": [{"group": "x_min"}],
    "interface": [{"name": "end", "group": "x_max"}],
    "markers": {"tip": [1, 0.05, 0.05]},
}
PATCH = [
    [1, y, z] for y in np.linspace(0.0025, 0.0975, 20) for z in np.linspace(0.0025, 0.0975, 20)
]


class Coupled(PackageTest):
    def assert_checked(self, case):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the time steps are too coarse")
            rows = case.check().summary["check"]["derivatives"]
        for row in rows.values():
            assert_close([row["adjoint"], row["difference"]], [row["tangent"]] * 2, 1e-5)
        return [row["tangent"] for row in rows.values()]

    def test_a_fit_calibrates_across_parts_and_the_report_shows_the_rounds(self):
        result = saltus.load(ADDED_MASS).fit()
        for name, truth in {"fluid.added": 5, "fluid.drag": 0.6}.items():
            self.assertLess(abs(result.parameters[name] - truth), 3 * result.std_error[name])
        for heading in ("Iterations", "Relaxation factor"):
            self.assertIn(f"<b>{heading}</b>", result._page())

    def test_a_solid_against_springs_that_are_stiffer_than_it(self):
        springs = saltus.StepModel(
            {"unused": 0},
            lambda now: {"unused": now.unused},
            step_size=1,
            parameters={"k": 1e5, "pull": 60},
            inputs={"u": (len(PATCH), 3)},
            outputs=lambda now: {
                "f": (now.pull * now.time - now.k * now.u) * np.array([1, 0, 0]) / len(PATCH)
            },
        )
        case = saltus.load(
            {
                "parts": {
                    "bar": BAR | {"time": {"scheme": "quasi-static", "step": 0.5}},
                    "springs": springs,
                },
                "connect": [
                    {"from": "bar.end.displacement", "to": "springs.u", "points": PATCH},
                    {"from": "springs.f", "to": "bar.end.force", "points": PATCH},
                ],
            },
            time={"step": 0.5, "stop": 1},
            parameters={"bar.E": {"value": 2e6}, "bar.nu": 0, "bar.rho": 1, "springs.k": {}},
            objective={"final": "1e6 * (bar.tip.x - 1)"},
        )
        assert_close(case.run().objective, 60e6 / 1.2e5, 1e-3)
        assert_close(self.assert_checked(case), [-0.6e6 / 1.2e5**2, -60e6 / 1.2e5**2], 2e-3)

    def test_the_hydrofoils_gradient(self):
        case = saltus.load(ROOT / "examples/17_hydrofoil/case.toml", time={"stop": 0.06})
        self.assertEqual(len(self.assert_checked(case)), 3)

    def test_a_controller_heats_a_plasma(self):
        control = """model Heat
          parameter Real gain = 1e6; input Real T; Real P(start = 1e7);
          equation der(P) = gain * (15 - T);
        end Heat;"""
        case = saltus.load(
            {
                "parts": {
                    "plasma": {
                        "config": SCENARIO,
                        "time": {"step": 0.5},
                        "sources": {"generic_heat": {"P_total": 1e7}},
                    },
                    "control": control,
                },
                "connect": [
                    ["plasma.T_e(0.2)", "control.T"],
                    ["control.P", "plasma.sources.generic_heat.P_total"],
                ],
            },
            time={"step": 1, "stop": 3},
            parameters={"control.gain": {}},
            objective={"final": "'plasma.T_e(0.2)'"},
        )
        final = case.run().final
        self.assertEqual(final["plasma.T_e(0.2)"], case.run().objective)
        self.assertGreater(self.assert_checked(case)[0], 0)

    def test_inputs_come_from_constants_or_a_table_and_sizes_from_parameters(self):
        text = """model Sum
          parameter Integer n = 1; input Real u, w; Real x[n](each start = 0);
          equation der(x) = fill(u + w, n);
        end Sum;"""
        case = saltus.load(
            {"parts": {"a": {"model": text, "inputs": {"u": 2}}}}, time={"step": 0.5, "stop": 1}
        )
        with self.assertRaisesRegex(saltus.InputError, "the input 'a.w' is not connected"):
            case.run()
        result = case.run(inputs={"time": [0, 1], "a.w": [3, 3]}, parameters={"a.n": 2})
        assert_close(result.final["a.x[2]"], 5)

    def test_a_sweep_and_a_constraint(self):
        case = saltus.load(
            ADDED_MASS, parameters={"fluid.drag": 0}, objective={"final": "structure.x"}
        )
        ends = case.sweep({"fluid.added": [2, 5]}).members["structure.x"][:, -1]
        assert_close(ends, [math.cos(6 * math.sqrt(24 / (1 + m))) for m in (2, 5)], 1e-2)
        with self.assertWarnsRegex(saltus.SaltusWarning, "as exact"):
            fitted = saltus.load(ADDED_MASS).fit(constraints={"final": ["structure.x >= 0.63"]})
        assert_close(fitted.final["structure.x"], 0.63, 1e-5)

    def test_faults_name_their_line(self):
        case = shutil.copytree(ADDED_MASS.parent, self.folder / "case") / "case.toml"
        text = case.read_text()
        for old, new, pattern in [
            ('"fluid.v"', '"fluid.w"', r"case\.toml:12: the part 'fluid' has no input 'w'"),
            (
                '"structure.v"',
                '"structure.x"',
                ":12: 'structure.x' is in 'm', and 'fluid.v' in 'm/s'",
            ),
            ('["structure.v", "fluid.v"],', "", ":11: the input 'fluid.v' is not connected"),
            ('["structure.v", "fluid.v"]', '["structure.v"]', ":12: .*a pair"),
            (
                "step = 0.01",
                'rtol = 1e-4\n[objective]\nintegral = "structure.x"',
                ":26: an integral",
            ),
            ("step = 0.01", "", ":23: the parts need a macro step"),
            ('"fluid.mo"', '"fluid.mo"\ntime.stop = 1', ":22: all parts start and stop together"),
            ('"coupled"', '"coupled"\nacceleration = "aitkin"', ":11: .*'aitken'"),
        ]:
            case.write_text(text.replace(old, new))
            with self.assertRaisesRegex(saltus.InputError, pattern):
                saltus.load(case).run()


if __name__ == "__main__":
    unittest.main(verbosity=2)
