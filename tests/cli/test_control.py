"""Optimal control and constraints, against optima that are known in closed form."""

import math
import random
import unittest

from support import ProgramTest

CART = (
    "input Real u; Real x(start = 0), v(start = 0);",
    "der(x) = v; der(v) = u;",
)


class ControlTest(ProgramTest):
    def pose(self, model, tables):
        self.write("m.mo", "model M\n{}\nequation\n{}\nend M;\n".format(*model))
        self.write("case.toml", f'model.file = "m.mo"\n{tables}\n')

    def solve(self, model, tables, *words, status=0):
        self.pose(model, tables)
        self.saltus("fit", "case.toml", "--strict", *words, status=status)
        return self.result()

    def assert_near(self, found, expected, delta):
        self.assertEqual(len(found), len(expected))
        for one, other in zip(found, expected, strict=True):
            self.assertAlmostEqual(one, other, delta=delta)


class Optima(ControlTest):
    def test_least_effort_has_a_linear_control_and_its_multipliers(self):
        result = self.solve(
            CART,
            'time.stop = 1\ncontrols.u = { pieces = 4, hold = "linear" }\n'
            'objective.integral = "u^2"\nconstraints.final = ["x == 1", "v == 0"]',
        )
        self.assertAlmostEqual(result["objective"], 12, delta=1e-6)
        self.assert_near(result["controls"]["u"]["value"], [6, 3, 0, -3, -6], 1e-5)
        # The effort to reach x and v is 12 x^2 - 12 x v + 4 v^2.
        self.assert_near([row["multiplier"] for row in result["constraints"]], [24, -12], 1e-4)

    def test_least_time_switches_halfway(self):
        result = self.solve(
            CART,
            "time.stop = { value = 5, max = 10 }\n"
            'controls.u = { times = [1.0], value = [1, -1], free = "times" }\n'
            'objective.final = "time"\nconstraints.final = ["x == 1", "v == 0"]',
        )
        self.assert_near(result["controls"]["u"]["time"], [0, 1, 2], 1e-6)

    def test_a_path_constraint_holds_between_the_knots(self):
        # Bryson and Denham's problem, whose optimum is 4 / (9 l).
        result = self.solve(
            ("input Real u; Real x(start = 0), v(start = 1);", CART[1]),
            'time.stop = 1\ncontrols.u = { pieces = 12, hold = "linear" }\n'
            'objective.integral = "u^2 / 2"\n'
            'constraints = { final = ["x == 0", "v == -1"], path = "x <= 1 / 9" }',
        )
        self.assertAlmostEqual(result["objective"], 4, delta=1e-4)
        self.assertEqual(result["constraints"][2]["state"], "active")
        rows = (self.out / "trace.csv").read_text().splitlines()
        column = rows[0].split(",").index("x")
        self.assertLess(max(float(row.split(",")[column]) for row in rows[1:]), 1 / 9 + 1e-6)

    def test_the_costate_jumps_at_a_switch(self):
        # The Hamiltonian is continuous: u^2 before is u^2 + 3 u after, so u falls from 2 to 1.
        model = ("input Real u; Real x(start = 0);", "der(x) = u + (if x > 1.02 then 1.5 else 0);")
        result = self.solve(
            model,
            "time.stop = 1\ncontrols.u = { pieces = 40, value = 1.5 }\n"
            'objective.integral = "u^2"\nconstraints.final = "x == 2.245"',
        )
        # That would be at 0.51. The best that pieces can do is to switch at a knot beside it.
        switch = min((0.5, 0.525), key=lambda knot: abs(result["events"][0]["time"] - knot))
        before, after = 1.02 / switch, 1.225 / (1 - switch) - 1.5
        expected = [before if k + 0.5 < 40 * switch else after for k in range(40)]
        self.assert_near(result["controls"]["u"]["value"], expected, 1e-4)

        result = self.solve(
            model,
            'time.stop = 1\ncontrols.u = { times = [0.3], value = 1.5, free = "both" }\n'
            'objective.integral = "u^2"\nconstraints.final = "x == 2.245"',
        )
        self.assert_near(result["controls"]["u"]["value"], [2, 1], 1e-4)
        self.assertAlmostEqual(result["objective"], 4 * 0.51 + 0.49, delta=1e-5)

    def test_a_regulator_needs_no_constraint(self):
        result = self.solve(
            ("input Real u; Real x(start = 1);", "der(x) = u;"),
            'time.stop = 1\ncontrols.u = { pieces = 30, hold = "linear" }\n'
            'objective.integral = "x^2 + u^2"',
        )
        self.assertAlmostEqual(result["objective"], math.tanh(1), delta=1e-7)
        self.assertEqual(result["fit"]["method"], "lbfgsb")

    def test_random_trips_take_their_least_time(self):
        draw = random.Random(1)
        for _ in range(5):
            dry, wet = draw.uniform(2, 5), draw.uniform(0.5, 2)
            border, length = draw.uniform(0.5, 1), draw.uniform(8, 20)
            result = self.solve(
                (CART[0], f"der(x) = v; der(v) = u * (if x < {border} then {dry} else {wet});"),
                "time.stop = { value = 10, max = 50 }\n"
                'controls.u = { pieces = 2, min = -1, max = 1, value = [0.5, -0.5], free = "both" }'
                f'\nobjective.final = "time"\nconstraints.final = ["x == {length}", "v == 0"]',
            )
            entry = math.sqrt(2 * dry * border)
            top = math.sqrt(dry * border + wet * (length - border))
            self.assertAlmostEqual(
                result["objective"], entry / dry + (2 * top - entry) / wet, delta=1e-5
            )

    def test_a_fit_to_data_keeps_a_constraint(self):
        self.saltus("fit", "case.toml", "--set", "constraints.final=x0 == 4 * k")
        found = self.result()["parameters"]
        self.assertAlmostEqual(found["x0"], 4 * found["k"], delta=1e-7)

        def misfit(k):
            return sum((4 * k * math.exp(-k * t) - 3 * math.exp(-0.7 * t)) ** 2 for t in range(6))

        self.assertLess(misfit(found["k"]), min(misfit(found["k"] + d) for d in (-1e-5, 1e-5)))


class Results(ControlTest):
    TABLES = (
        "time.stop = { value = 3, max = 10 }\n"
        'controls.u = { times = [0.7, 2], value = [1, 0.2, -0.5], free = "both", hold = "step" }\n'
        'objective.integral = "1 + u^2"\nconstraints.final = ["x == 1", "v == 0"]'
    )

    def test_derivatives_by_values_times_and_the_stop_agree(self):
        model = (CART[0], "der(x) = v; der(v) = u - (if x > 0.4 then v^2 else 0.1);")
        for tables in (
            self.TABLES,
            self.TABLES.replace("step", "linear").replace("-0.5]", "-0.5, 0.3]"),
        ):
            self.pose(model, tables)
            self.saltus("check", "case.toml")
            self.assertIn("x == 1 by u.time[2]", self.result()["check"]["derivatives"])

    def test_the_curves_replay_as_inputs(self):
        best = self.solve(CART, self.TABLES.replace('"both"', '"values"'))
        (self.out / "controls.csv").rename(self.folder / "controls.csv")
        self.pose(CART, 'inputs = { file = "controls.csv", hold = "linear" }')
        self.saltus("run", "case.toml")
        self.assertAlmostEqual(self.result()["end_time"], best["end_time"], delta=1e-12)
        self.assertAlmostEqual(self.result()["final"]["x"], 1, delta=1e-6)

    def test_ipopt_reads_no_options_and_prints_nothing(self):
        self.write("ipopt.opt", "print_level 5\nmax_iter 1\n")
        self.pose(CART, self.TABLES)
        printed = self.saltus("fit", "case.toml", "--json", "--strict").stdout
        self.assertEqual(printed, (self.out / "result.json").read_text())

    def test_threads_do_not_change_the_result(self):
        one, two = (self.solve(CART, self.TABLES, "--starts=4", f"--threads={n}") for n in (1, 2))
        self.assertEqual(one["parameters"], two["parameters"])

    def test_a_constraint_stays_text_in_the_report(self):
        self.solve(
            ("input Real u; Real '<b>'(start = 0);", "der('<b>') = u;"),
            'time.stop = 1\ncontrols.u.pieces = 2\nobjective.integral = "(u - 2)^2"\n'
            "constraints.path = \"'<b>' <= 1\"",
        )
        self.assertNotIn("'<b>'", (self.out / "report.html").read_text())


class Faults(ControlTest):
    def test_what_cannot_be_met_fails_by_name(self):
        result = self.solve(
            CART,
            "time.stop = 1\ncontrols.u = { pieces = 5, min = -1, max = 1 }\n"
            'objective.integral = "u^2"\nconstraints.final = "x >= 2"',
            status=3,
        )
        self.assertEqual(result["fit"]["outcome"], "infeasible")
        self.assertIn("'x >= 2' fails by 1.5", result["failure"])

    def test_bad_tables_are_named_with_their_line(self):
        for tables, message in (
            ("controls.w.pieces = 2", "no input 'w'"),
            ("controls.u.pieces = 5000", "at most 1000 pieces"),
            ("controls.u = { pieces = 2, min = 1, max = 0 }", "is not below its max"),
            ("controls.u = { pieces = 2, value = [1, 2, 3] }", "has 3 numbers"),
            ("controls.u.times = [0.6, 0.3]", "out of order"),
            ('constraints.final = "x < 1"\ncontrols.u.pieces = 2', "not a constraint"),
            ('constraints.path = "0 <= x <= 1"\ncontrols.u.pieces = 2', "2 relations"),
            ('constraints.path = "z <= 1"\ncontrols.u.pieces = 2', "'z'"),
        ):
            with self.subTest(tables):
                self.pose(CART, f"time.stop = 1\n{tables}")
                error = self.saltus("run", "case.toml", status=2).stderr
                self.assertIn("case.toml:3", error)
                self.assertIn(message, error)


class AwkwardStartsAndScales(ControlTest):
    RATE = "input Real u; Real x(start = 0);"
    PIECES = "time.stop = 1\ncontrols.u = { pieces = 3, min = -1, max = 1 }\n"

    def test_a_stiff_penalty_hides_no_other_term(self):
        result = self.solve(
            CART,
            "time = { stop = 1, rtol = 1e-6 }\ncontrols.u.pieces = 20\n"
            'objective = { integral = "u^2", final = "1e12 * ((x - 1)^2 + v^2)" }\n'
            'constraints.path = "v <= 5"',
        )
        self.assertAlmostEqual(result["objective"], 12 / (1 - 1 / 20**2), delta=1e-4)

    def test_a_level_start_is_left_to_either_side(self):
        for rate in ("u * abs(u)", "-u * abs(u)", "u^3"):
            for limit in ("", 'constraints.path = "x <= 1"'):
                with self.subTest(rate=rate, limit=limit):
                    model = self.RATE, f"der(x) = {rate};"
                    result = self.solve(model, self.PIECES + f'objective.final = "x"\n{limit}')
                    self.assertAlmostEqual(result["objective"], -1, delta=1e-6)

    def test_an_unbounded_objective_is_no_minimum(self):
        tables = 'time.stop = 1\ncontrols.u.pieces = 3\nobjective.final = "x"'
        result = self.solve((self.RATE, "der(x) = u;"), tables, status=3)
        self.assertIn("without limit", result["warnings"][0])

    def test_a_stall_keeps_a_better_start(self):
        self.pose(
            CART,
            'time.stop = 3\nobjective.integral = "abs(u)"\n'
            "controls.u = { pieces = 6, min = -1, max = 1, value = [1, 0, 0, 0, 0, -1] }\n"
            'constraints.final = ["x == 1.25", "v == 0"]',
        )
        self.saltus("fit", "case.toml")
        self.assertAlmostEqual(self.result()["objective"], 1, delta=1e-6)

    def test_the_clock_may_start_anywhere(self):
        result = self.solve(
            CART,
            "time = { start = 1.7e9, stop = { value = 1700000500, max = 1700001000 } }\n"
            'controls.u = { pieces = 2, min = -1, max = 1, free = "both", value = [0.5, -0.5] }\n'
            'objective.final = "time"\nconstraints.final = ["x == 10000", "v == 0"]',
        )
        self.assertAlmostEqual(result["objective"] - 1.7e9, 200, delta=0.01)

    def test_an_offset_does_not_excuse_a_miss(self):
        result = self.solve(
            ("input Real u; Real T(start = 293.15);", "der(T) = u - (T - 293.15);"),
            "time = { stop = 5, rtol = 1e-5 }\ncontrols.u = { pieces = 2, min = 0, max = 1 }\n"
            'objective.integral = "u^2"\nconstraints.final = "T == 294.4"',
            status=3,
        )
        self.assertIn("fails by 0.257", result["failure"])


if __name__ == "__main__":
    unittest.main()
