"""Smoothed models, against the exact ones and closed forms."""

import unittest
from math import exp, log

from support import ProgramTest

# Each has x(2) in closed form.
MODELS = {
    "if": ("", "der(x) = if time * p < 1 then 1 else -2", -1),
    "kinks": ("", "der(x) = abs(time - p) + min(time, p) + max(time, 1.5)", 1 + 1.5 + 3.125),
    "sign": ("", "der(x) = sign(p * time - 0.5)", 1),
    "logic": ("", "der(x) = if time > 0.5 * p and not time > 1 or time > 1.75 then 1 else 0", 0.75),
    "named": ("Boolean on = x < p, off = not on;", "der(x) = if off then 1 else 2", 2.5),
    "equations": ("", "if x < p then der(x) = 2; else 2 * der(x) = 1; end if", 1.75),
    "scales": (
        "Real big = 1e5 + 1e3 * time, small = 1e-9 * time;",
        "der(x) = (if big > 1.01e5 then p else 0) + (if small > 0.5e-9 then 1 else 0)",
        2.5,
    ),
    "root": ("", "der(x) = if time > p then 1.5 * sqrt(time - p) else 0", 1),
    "far limit": ("", "der(x) = min(p * time, 1e60) + min(time, 1e9)", 4),
    "at rest": ("Real u = max(0, time - 1.5);", "der(x) = if u > 0 then p else 0", 0.5),
    "start": ("Real y = if time < 0 then 0 else p; initial equation x = y;", "der(x) = y - x", 1),
    "window": ("", "der(x) = if x > 0.7 * p and x < 0.71 then 2 else 1", 2.005),
    "when": (
        "Real y = if x < p then 2 else 1; discrete Real d;",
        "der(x) = y + d; when time > 1.5 then d = y; end when",
        3,
    ),
}

WEIR = """model Weir
  parameter Real crest = 3;
  Real level = 1 - exp(-time), spilt(start = 0);
equation
  der(spilt) = if level > crest then 1 else 0;
end Weir;
"""


class SmoothingTest(ProgramTest):
    def run_model(self, declarations, equations, width, command="run"):
        self.write(
            "m.mo",
            f"model M parameter Real p = 1; Real x; {declarations}\nequation {equations}; end M;",
        )
        self.write(
            "case.toml",
            f"model = {{ file = 'm.mo', smoothing = {width} }}\n"
            "time.stop = 2\nparameters.p = {}\nobjective.final = 'x'",
        )
        self.saltus(command, "case.toml")
        return self.result()

    def test_converges_to_the_exact_model(self):
        for name, (declarations, equations, exact) in MODELS.items():
            with self.subTest(name):
                errors = []
                for width in (0.1, 1e-3, 1e-5):
                    result = self.run_model(declarations, equations, width)
                    self.assertIn("is smoothed", result["warnings"][0])
                    self.assertEqual(result["settings"]["model.smoothing"], width)
                    errors.append(abs(result["objective"] - exact))
                self.assertLess(errors[1], 0.02)
                self.assertLess(errors[2], 2e-4)
                self.run_model(declarations, equations, 0.05, "check")

    def test_follows_its_formulas(self):
        # Each guard moves by 2, so a width of 0.25 is 0.5 in its units.
        final = self.run_model(
            "Real a = abs(time - 1.5), b = max(time, 1.5), c = if time > 1.5 then 1 else 0;",
            "der(x) = 0",
            0.25,
        )["final"]
        for name, value in [("a", 0.5**0.5), ("b", (3.5 + 0.5**0.5) / 2), ("c", 1 / (1 + exp(-2)))]:
            self.assertAlmostEqual(final[name], value, 12)

    def test_says_what_stays_exact(self):
        for branch in ("1 / (time - 0.5)", "log(time - 0.5)", "exp(-50 * (time - 1))"):
            equation = f"der(x) = if time > p then {branch} else 0"
            result = self.run_model("", equation, 0.1)
            self.assertIn("exact: 'time > p' (line 2)", result["warnings"][1])
            exact = self.run_model("", equation, 0)
            self.assertAlmostEqual(result["objective"], exact["objective"], 7)
            self.assertEqual(exact["warnings"], [])

    def test_a_switch_in_a_loop_stays_exact(self):
        diode = """x = s * (if off then 1 else 1e-5); off = s < 0;
            p * time - 3 * time^2 + 1 = x + 100 * s * (if off then 1e-5 else 1)"""
        result = self.run_model("Real s; Boolean off;", diode, 0.1)
        self.assertIn("algebraic loop", result["warnings"][1])
        self.assertAlmostEqual(result["objective"], -9 / 1.001, 9)

    def test_a_fit_without_a_gradient_succeeds_by_continuation(self):
        self.write("weir.mo", WEIR)
        rows = "".join(f"{t},{max(0, t + log(1 - 0.6))}\n" for t in range(5))
        self.write("synthetic.csv", "t,spilt\n" + rows)
        self.write(
            "case.toml",
            "model.file = 'weir.mo'\ndata.file = 'synthetic.csv'\nparameters.crest.value = 1.5",
        )
        self.saltus("fit", "case.toml")
        self.assertEqual(self.result()["parameters"], {"crest": 1.5})
        for widths in ("0.3", "[0.5, 0.05]"):
            self.saltus("fit", "case.toml", "--set", f"fit.smoothing={widths}", "--strict")
            self.assertAlmostEqual(self.result()["parameters"]["crest"], 0.6, 6)
            self.assertNotIn("is smoothed", "".join(self.result()["warnings"]))
        for wrong in ("model.smoothing=-1", "fit.smoothing=[0.1, 0.2]", "fit.smoothing=true"):
            self.assertIn("width", self.saltus("fit", "case.toml", "--set", wrong, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
