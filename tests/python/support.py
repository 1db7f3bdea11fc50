"""What the package's tests share. A warning that no test expects is an error."""

import tempfile
import unittest
import warnings
from pathlib import Path

import numpy as np
import saltus

ROOT = Path(__file__).resolve().parents[2]
SKIPPED = 77

DECAY = """model Decay
  parameter Real k = 0.5, x0 = 2;
  Real x(start = x0, unit = "kg");
equation
  der(x) = -k * x;
end Decay;
"""
FREE = {"k": {"min": 0}, "x0": {}}
TIMES = np.arange(6.0)
# Synthetic, from k = 0.7 and x0 = 3.
COLUMNS = {"time": TIMES, "x": 3 * np.exp(-0.7 * TIMES)}
BALL = ROOT / "examples/03_bouncing_ball/ball.mo"
SCENARIO = ROOT / "examples/07_tokamak_rampup/scenario.toml"


def decay(**tables):
    return saltus.load(DECAY, **{"parameters": FREE, "time": {"stop": 5, "rtol": 1e-11}} | tables)


def decay_slopes(k, x0, times):
    """By time, then by k and x0."""
    return np.stack([-x0 * times * np.exp(-k * times), np.exp(-k * times)], -1)


def assert_close(found, expected, tolerance=1e-8):
    np.testing.assert_allclose(np.asarray(found), expected, rtol=tolerance, atol=tolerance / 100)


class PackageTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(warnings.catch_warnings())
        warnings.simplefilter("error", saltus.SaltusWarning)

    def assert_three_ways(self, case):
        """Return the gradient, once tangent, adjoint and finite differences agree on it."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the time steps are too coarse")
            rows = case.check().summary["check"]["derivatives"]
        self.assertTrue(rows)
        for row in rows.values():
            self.assertAlmostEqual(row["adjoint"] / row["tangent"], 1, delta=1e-9)
            self.assertAlmostEqual(row["difference"] / row["tangent"], 1, delta=1e-6)
        return {name: row["tangent"] for name, row in rows.items()}
