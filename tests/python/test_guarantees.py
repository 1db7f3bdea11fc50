"""bound, prove and fit --global, against closed forms. All data is synthetic."""

import csv
import json
import subprocess
import sys
import unittest

import numpy as np
import saltus
from support import BALL, COLUMNS, PackageTest, assert_close

DECAY = "parameter Real k = 0.5, x0 = 3; Real x(start = x0); equation der(x) = -k * x;"
SPRING = "parameter Real w = 1; Real x(start = 1), v; equation der(x) = v; der(v) = -w^2 * x;"
PLANE = "parameter Real x = 1, y = 1;"


class Guarantees(PackageTest):
    def ask(self, words, model, ranges, tables="", status=0):
        (self.folder / "m.mo").write_text(f"model M {model} end M;")
        free = "".join(
            f"{k} = {{value = {b}, min = {a}, max = {b}}}\n" for k, (a, b) in ranges.items()
        )
        case = self.folder / "case.toml"
        case.write_text(f"[model]\nfile = 'm.mo'\n[parameters]\n{free}{tables}")
        words = [
            sys.executable,
            "-m",
            "saltus",
            *words.split(),
            case,
            "--json",
            "--out",
            self.folder,
        ]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return json.loads(done.stdout) if done.stdout else done.stderr

    def assert_encloses(self, found, low, high, slack):
        self.assertTrue(low - slack <= found[0] <= low and high <= found[1] <= high + slack, found)

    def data(self, times, values, sigma=1):
        rows = "".join(f"{t},{x}\n" for t, x in zip(times, values, strict=True))
        (self.folder / "d.csv").write_text("time,x\n" + rows)
        return f"[data]\nfile = 'd.csv'\nsigma = {sigma}\n"

    def test_runs_that_leave_the_enclosure_are_reported(self):
        time = "[time]\nstop = 20\n"
        for step, count in (("step = 0.1\nscheme = 'implicit-euler'", 1), ("", 0)):
            found = self.ask("bound", SPRING, {"w": (1.4, 1.40001)}, time + step)
            self.assertEqual(sum("outside the enclosure" in w for w in found["warnings"]), count)

    def test_rotation_does_not_wrap(self):
        found = self.ask("bound", SPRING, {"w": (0.999, 1.001)}, "[time]\nstop = 200")
        self.assert_encloses(found["bounds"]["x"], np.cos(199.8), np.cos(200.2), 0.01)
        self.assert_encloses(found["extremes"]["x"], -1, 1, 0.5)

    def test_functions_hold_their_closed_forms(self):
        forms = {
            "exp(-x)": lambda a: np.log(np.exp(a) + 1),
            "sqrt(x)": lambda a: (np.sqrt(a) + 0.5) ** 2,
            "1 / x": lambda a: np.sqrt(a * a + 2),
            "-x^3": lambda a: (a**-2 + 2) ** -0.5,
            "sin(x)": lambda a: 2 * np.arctan(np.e * np.tan(a / 2)),
            "tanh(x)": lambda a: np.arcsinh(np.e * np.sinh(a)),
            "x * log(x)": lambda a: a**np.e,
            "x * cos(time)": lambda a: a * np.exp(np.sin(1)),
            "if time > 0.3 then 2 else abs(x)": lambda a: a * np.exp(0.3) + 1.4,
        }
        for rate, form in forms.items():
            with self.subTest(rate):
                model = f"parameter Real a = 1; Real x(start = a); equation der(x) = {rate};"
                found = self.ask("bound", model, {"a": (0.5, 0.6)}, "[time]\nstop = 1")
                self.assert_encloses(found["bounds"]["x"], form(0.5), form(0.6), 2e-3)

    def test_guards_take_both_branches(self):
        model = "parameter Real a = 1; Real x(start = 0); equation der(x) = if x > 1 then 3 else a;"
        found = self.ask("bound", model, {"a": (0.8, 1.25)}, "[time]\nstop = 2")
        self.assert_encloses(found["bounds"]["x"], 3.25, 4.6, 0.02)
        sliding = self.ask("bound", model.replace("3", "-1"), {"a": (1, 2)}, "[time]\nstop = 2")
        self.assert_encloses(sliding["bounds"]["x"], 1, 1, 0.01)

    def test_an_event_on_a_measurement_counts_both_ways(self):
        model = "parameter Real p = 1; Real x = if time > 1 then p else 0;"
        found = self.ask(
            "bound", model, {"p": (0.5, 2)}, self.data([1, 2], [1, 1], 0.01) + "[bound]\nerror = 3"
        )
        self.assert_encloses(found["hull"]["p"], 0.97, 1.03, 0.004)
        tables = "[time]\nstop = 1\n[prove]\nfinal = 'x < 0.4'\ntime_limit = 0.5"
        self.assertNotEqual(
            self.ask("prove", model, {"p": (0.5, 2)}, tables, 3)["answer"], "proved"
        )

    def test_a_blow_up_keeps_the_valid_part(self):
        model = "parameter Real a = 1; Real x(start = a); equation der(x) = x^2;"
        found = self.ask("bound", model, {"a": (0.9, 1)}, "[time]\nstop = 2", 3)
        self.assertRegex(found["failure"], r"blows up at time 0\.9")
        self.assertNotIn("bounds", found)
        with (self.folder / "bounds.csv").open() as rows:
            row = next(row for row in csv.DictReader(rows) if row["time"] == "0.5")
        self.assert_encloses([float(row["x.min"]), float(row["x.max"])], 0.9 / 0.55, 2, 0.01)

    def test_domains_and_refusals_are_named(self):
        found = self.ask("bound", PLANE + " Real f = sqrt(x);", {"x": (-1, 4)})
        self.assert_encloses(found["bounds"]["f"], 0, 2, 1e-9)
        self.assertRegex(" ".join(found["warnings"]), "domain of sqrt")
        self.assertIn(
            "'max' to 'x'", self.ask("bound", PLANE + " Real f = x;", {"x": ("-inf", 1)}, "", 2)
        )
        ball = "".join(BALL.read_text().splitlines(keepends=True)[1:-1])
        self.assertRegex(
            self.ask("bound", ball, {}, "[time]\nstop = 1", 2), "cannot be enclosed.*events"
        )

    def test_claims_are_proved_refuted_or_left_open(self):
        def claim(text, status):
            return self.ask(
                "prove", SPRING, {"w": (1, 2)}, f"[time]\nstop = 4\n[prove]\n{text}", status
            )

        self.assertEqual(claim("always = 'x < 1.01 and (v < 2.1 or x > 5)'", 0)["answer"], "proved")
        found = claim("final = 'x < 0.999'", 3)
        self.assertGreater(np.cos(4 * found["counterexample"]["w"]), 0.999)
        self.assertEqual(
            claim("always = 'v^2 / w^2 + x^2 <= 1'\ntime_limit = 1", 3)["answer"], "unknown"
        )

    def test_the_consistent_set_is_enclosed(self):
        tables = self.data([1], [3 * np.exp(-0.7)], 0.1) + "[bound]\nerror = 1"
        found = self.ask("bound", DECAY, {"k": (0, 2)}, tables)
        low, high = -np.log(np.exp(-0.7) + np.array([0.1, -0.1]) / 3)
        self.assert_encloses(found["hull"]["k"], low, high, 0.004)
        self.assertLessEqual(2 * found["boxes"]["inside_share"], high - low)
        self.assertEqual(self.ask("bound", DECAY, {"k": (1, 2)}, tables)["answer"], "empty")

    def test_a_fit_escapes_its_local_minimum(self):
        times = np.linspace(0.2, 4, 20)
        noise = np.random.default_rng(1).normal(0, 0.05, 20)
        found = self.ask(
            "fit --global", SPRING, {"w": (1, 10)}, self.data(times, np.cos(3 * times) + noise)
        )
        grid = np.linspace(2.9, 3.1, 20001)[:, None]
        least = (0.5 * (np.cos(grid * times) - np.cos(3 * times) - noise) ** 2).sum(axis=1).min()
        self.assert_encloses([found["lower_bound"], least], least, least, 1.1e-4 * least)

    def test_constraints_bind_or_are_proved_infeasible(self):
        box, tables = (
            {"x": (-2, 2), "y": (-2, 2)},
            "[objective]\nfinal = 'x * y + x / 1000'\n[constraints]\n",
        )
        found = self.ask("fit --global", PLANE, box, tables + "final = 'x^2 + y^2 == 1'")
        assert_close(list(found["parameters"].values()), [-(0.5**0.5), 0.5**0.5], 1e-3)
        self.assertTrue(found["global"]["certified"])
        none = self.ask(
            "fit --global", PLANE, box, tables + "final = ['x * y >= 1', 'x + y == 0.5']", 3
        )
        self.assertIn("proved that no point", none["failure"])
        tables = self.data(COLUMNS["time"], COLUMNS["x"]) + "[constraints]\nfinal = 'x >= 0.2'"
        found = self.ask("fit --global", DECAY, {"k": (0, 2)}, tables)
        assert_close(found["parameters"]["k"], np.log(15) / 5, 1e-5)
        self.assertTrue(found["global"]["certified"])

    def test_the_package_has_all_three(self):
        free = {"k": {"min": 0.5, "max": 1}}
        case = saltus.load(f"model M {DECAY} end M;", parameters=free, data=COLUMNS)
        self.assert_encloses(case.bound().bounds["x"], 3 * np.exp(-5), 3 * np.exp(-2.5), 0.01)
        self.assertEqual(case.prove(final="x < 0.25").answer, "proved")
        with self.assertRaisesRegex(saltus.NumericalError, "fails at time 5"):
            case.prove(final="x < 0.24")
        self.assertTrue(case.fit(globally=True).summary["global"]["certified"])

    def test_a_time_limit_keeps_a_valid_bound(self):
        tables = "[objective]\nfinal = 'sin(900 * x * y) + cos(x)'\n[fit]\ntime_limit = 1e-6"
        found = self.ask("fit --global", PLANE, {"x": (0, 3), "y": (0, 3)}, tables)
        self.assertEqual(found["status"], "stalled")
        self.assertLessEqual(found["lower_bound"] or -np.inf, np.cos(3) - 1)


if __name__ == "__main__":
    unittest.main(verbosity=2)
