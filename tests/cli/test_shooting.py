"""Multiple shooting, on synthetic records that one unbroken run loses."""

import math
import random
import unittest

from support import ProgramTest

LORENZ = """model Lorenz
  parameter Real s = 10, r = 28, b = 8 / 3, x0 = -5, y0 = -7, z0 = 20;
  Real x(start = x0), y(start = y0), z(start = z0);
equation
  der(x) = s * (y - x);
  der(y) = x * (r - z) - y;
  der(z) = x * y - b * z;
end Lorenz;
"""


def lorenz_record(stop):
    """By the classical Runge-Kutta method, every 0.05."""

    def rates(state, step=0, slopes=(0, 0, 0)):
        x, y, z = (value + step * slope for value, slope in zip(state, slopes, strict=True))
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    state, h = (-5, -7, 20), 1e-3
    for k in range(round(stop / h) + 1):
        if k % 50 == 0:
            yield k * h, *state
        a = rates(state)
        b = rates(state, h / 2, a)
        c = rates(state, h / 2, b)
        d = rates(state, h, c)
        state = [state[i] + h / 6 * (a[i] + 2 * b[i] + 2 * c[i] + d[i]) for i in range(3)]


class Shooting(ProgramTest):
    def pose(self, model, header, rows, noise, parameters):
        draw = random.Random(1)
        lines = (",".join(map(str, [t, *(draw.gauss(v, noise) for v in row)])) for t, *row in rows)
        self.write("synthetic.csv", "\n".join([header, *lines]))
        self.write("m.mo", model)
        self.write(
            "case.toml",
            f'model.file = "m.mo"\ndata.file = "synthetic.csv"\n[parameters]\n{parameters}',
        )

    def assert_found(self, segments, truths, share):
        self.saltus("fit", "case.toml", "--strict", "--set", f"fit.segments={segments}")
        result = self.result()
        self.assertEqual(result["fit"]["method"], "multiple_shooting")
        for name, truth in truths.items():
            error = result["std_error"][name]
            self.assertLess(error, share * truth, name)
            self.assertAlmostEqual(result["parameters"][name], truth, delta=4 * error, msg=name)
        return result

    def test_a_frequency_is_found_from_far_off(self):
        self.pose(
            "model M parameter Real w = 1; Real x(start = 1), v(start = 0);"
            "equation der(x) = v; der(v) = -w^2 * x; end M;",
            "t,x",
            [(k / 10, math.cos(3 * k / 10)) for k in range(300)],
            0.02,
            "w = { min = 0.1 }",
        )
        self.assertIn("fit.segments", self.saltus("fit", "case.toml").stderr)
        self.assertGreater(abs(self.result()["parameters"]["w"] - 3), 0.1)
        self.assert_found(40, {"w": 3}, 1e-4)

    def test_a_chaotic_record_is_fitted_beyond_any_one_run(self):
        free = "s = { value = 6 }\nr = { value = 20 }\nb = { value = 4 }\nx0 = {}\ny0 = {}\nz0 = {}"
        self.pose(LORENZ, "t,x,y,z", lorenz_record(40), 0.3, free)
        result = self.assert_found(100, {"s": 10, "r": 28, "b": 8 / 3}, 0.01)
        self.assertLess(result["rms"]["x"], 0.35)
        self.assertIn("drifts away", " ".join(result["warnings"]))

    def test_events_pass_through_the_segments(self):
        # A ball that keeps 0.9 of its speed.
        def height(time):
            speed = math.sqrt(2 * 9.81)
            time += speed / 9.81
            while time > 2 * speed / 9.81:
                time -= 2 * speed / 9.81
                speed *= 0.9
            return speed * time - 9.81 * time**2 / 2

        self.pose(
            "model M parameter Real g = 7, e = 0.98; Real h(start = 1), v(start = 0); equation "
            "der(h) = v; der(v) = -g; when h < 0 then reinit(v, -e * pre(v)); end when; end M;",
            "t,h",
            [(k / 50, height(k / 50)) for k in range(200)],
            0.002,
            "g = { min = 1 }\ne = { min = 0.5, max = 1 }",
        )
        self.saltus("fit", "case.toml")
        self.assertGreater(self.result()["rms"]["h"], 0.1)
        self.assert_found(20, {"g": 9.81, "e": 0.9}, 1e-3)

    def test_what_cannot_be_cut_is_refused(self):
        words = "fit", "case.toml", "--set", "fit.segments=3"
        error = self.saltus(*words, "--set", "objective.final=x", status=2).stderr
        self.assertIn("multiple shooting is least squares", error)


if __name__ == "__main__":
    unittest.main()
