"""Ensembles, against closed forms and single runs, and under threads, ranks and kills."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import unittest
import warnings

import matplotlib
import numpy as np
import pandas as pd
import saltus
import xarray as xr
from scipy import stats
from support import BALL, COLUMNS, DECAY, ROOT, PackageTest, assert_close, decay, decay_slopes

matplotlib.use("Agg")

UNIT = {"min": 0, "max": 1}
ISHIGAMI = """model Ishigami
  parameter Real a = 0, b = 0, c = 0;
  Real y = 1e6 + sin(a) + 7 * sin(b)^2 + 0.1 * c^4 * sin(a);
end Ishigami;"""
RICCATI = """model Riccati
  parameter Real a = 1, k = 1;
  Real x(start = 1), y(start = 0), z;
equation
  der(x) = a * x^2;
  der(y) = k * (cos(time) - y) + abs(time - 0.4 + a);
  z = y / x;
end Riccati;"""


class Designs(PackageTest):
    def test_a_grid_has_every_pair_with_its_curve_and_gradient(self):
        case = decay(objective={"final": "x"})
        grid = {"k": {"min": 0.01, "max": 1, "count": 3, "log": True}, "x0": [1, 3]}
        for gradient in (False, True):
            members = case.sweep(grid, times=6, gradient=gradient).members
            assert_close(members.k, np.repeat([0.01, 0.1, 1], 2), 1e-15)
            assert_close(members.x0, [1, 3] * 3)
            assert_close(members.x, members.x0 * np.exp(-members.k * members.time))
        slopes = decay_slopes(members.k.values, members.x0.values, 5.0)
        assert_close(np.stack([members.gradient_k, members.gradient_x0], -1), slopes)

    def test_a_table_keeps_its_order_however_it_is_saved(self):
        for text in (
            "x0,k\n3,0.5\n1,2\n2,0.25\n",
            "\ufeffsep=;\r\nx0;k [1/s]\r\n3;0,5\r\n1;2\r\n\r\n2;0,25\r\n",
            "# x0 k\n3.0e+00 5.0e-01\n1.0e+00 2.0e+00\n2.0e+00 2.5e-01\n",
            'Runs of May\n,"x0","k"\n0,3,0.5\n1,1,2\n2,2,0.25',
        ):
            with self.subTest(text):
                (self.folder / "sets.csv").write_bytes(text.encode())
                members = decay().sweep(file=self.folder / "sets.csv", times=1).members
                assert_close(members.x, [3, 1, 2] * np.exp(-5 * np.array([0.5, 2, 0.25])))
        assert_close(decay().sweep(file=pd.DataFrame({"k": [2, 1]})).members.k, [2, 1])

    def test_samples_follow_their_distributions(self):
        ranges = {
            "k": {"min": 0.01, "max": 10, "log": True},
            "x0": {"mean": 2, "std": 1, "min": 1.5},
        }
        exact = {"k": stats.loguniform(0.01, 10), "x0": stats.truncnorm(-0.5, np.inf, 2, 1)}
        for design in ("random", "sobol"):
            members = decay().sweep(ranges, design=design, samples=1024, times=1).members
            for name, law in exact.items():
                self.assertGreater(stats.kstest(members[name].values, law.cdf).pvalue, 0.01)
        # Sobol's first two coordinates put one point into each of 32 by 32 boxes.
        boxes = {
            tuple(int(32 * exact[n].cdf(members[n].values[m])) for n in exact) for m in range(1024)
        }
        self.assertEqual(len(boxes), 1024)

    def test_statistics_are_numpys(self):
        ensemble = decay().sweep({"k": UNIT}, design="random", samples=777, out=self.folder)
        x = ensemble.members.x.values
        bands = pd.read_csv(self.folder / "trace.csv")
        assert_close(bands["x.mean"], x.mean(0), 1e-12)
        assert_close(bands["x.std"], x.std(0, ddof=1), 1e-10)
        assert_close(
            bands[["x.q05", "x.q50", "x.q95"]].T, np.quantile(x, [0.05, 0.5, 0.95], 0), 1e-12
        )
        self.assertEqual(ensemble.statistics["x"]["max"], x[:, -1].max())
        self.assertIn("class=&#x27;band&#x27;", ensemble._repr_html_())
        assert_close(ensemble.plot().axes[0].lines[0].get_ydata(), bands["x.q50"])

    def test_sobol_indices_of_ishigamis_function(self):
        ranges = dict.fromkeys("abc", {"min": -np.pi, "max": np.pi})
        found = saltus.load(ISHIGAMI).sweep(ranges, samples=8192, indices=True).sobol["y"]
        exact = {"a": (0.3139, 0.5576), "b": (0.4424, 0.4424), "c": (0, 0.2437)}
        for name, (first, total) in exact.items():
            self.assertAlmostEqual(found[name]["first"], first, delta=0.01)
            self.assertAlmostEqual(found[name]["total"], total, delta=0.01)

    def test_bad_keys_are_named(self):
        for ranges, keys, message in (
            (None, {"file": {"k": [1, "NA"], "x0": [1, "NA"]}}, "row 1: this row has no values"),
            (None, {"file": {"name": ["low"], "k": [1]}}, "name the columns to take"),
            ({"kk": [1]}, {}, "no parameter 'kk'"),
            ({"k": {"min": 1}}, {}, "no range to sweep"),
            ({"k": {**UNIT, "log": True}}, {}, "must be positive"),
            ({"k": [1, 2]}, {"design": "grid", "samples": 9}, "belongs to the designs"),
            ({"k": UNIT}, {"samples": 10**12}, "the limit is"),
            ({"k": UNIT}, {"outputs": ["y"]}, "no output 'y'"),
            ({"k": UNIT}, {"gradient": True}, "no objective"),
            (
                None,
                {"file": {"k": [1, 2], "x0": [1, np.nan]}},
                "sweep, row 1: this row has no value for 'x0'",
            ),
            (None, {"file": {"k": [1], "xo": [1]}}, "no parameter 'xo'"),
        ):
            with self.subTest(message), self.assertRaisesRegex(saltus.InputError, message):
                decay().sweep(ranges, **keys)


class Members(PackageTest):
    def test_lanes_hand_over_what_blows_up_is_stiff_or_meets_a_kink(self):
        warnings.simplefilter("ignore")
        data = {"time": [0.3, 0.7], "z": [0.2, 0.5]}
        case = saltus.load(
            RICCATI, time={"stop": 1, "rtol": 1e-9}, data=data, objective={"integral": "y"}
        )
        ensemble = case.sweep({"a": [-1, -0.5, 0.05, 0.1, 0.5, 2], "k": [0.1, 1, 2, 3, 1e6]})
        self.assertIn("lanes", ensemble.summary["method"])
        members = ensemble.members
        self.assertEqual(list(ensemble.remarks), [25, 26, 27, 28, 29])
        self.assertRegex(ensemble.remarks[25], r"at time 0\.(5|4999).*'x'")
        self.assertEqual(members.status.values.tolist(), [0] * 25 + [2] * 5)
        self.assertTrue(np.isnan(members.x[25:]).all())
        for m in range(25):
            alone = case.run(parameters={name: members[name].values[m] for name in "ak"})
            assert_close(members.objective[m], alone.objective, 1e-7)
            assert_close(members.z[m, -1], alone.final["z"], 1e-7)

    def test_a_window_that_one_step_could_pass_is_found(self):
        model = """model M parameter Real k = 1; Real x(start = 0), y(start = 0);
          equation der(y) = 1; der(x) = max(0, 0.0004 - (y - k)^2); end M;"""
        case = saltus.load(model, time={"stop": 10})
        members = case.sweep({"k": {"min": 1, "max": 9, "count": 40}}, times=1).members
        assert_close(members.x, np.full(40, 4 / 3 * 0.02**3), 1e-4)

    def test_lanes_do_not_leap_over_a_smooth_pulse(self):
        model = """model M parameter Real k = 1; Real x(start = 0), y(start = 0);
          equation der(y) = 1; der(x) = 1e3 * exp(-((y - k) / 1e-3)^2); end M;"""
        case = saltus.load(model, time={"stop": 10})
        members = case.sweep({"k": {"min": 1, "max": 20, "count": 20}}, times=1).members
        assert_close(members.x, np.sqrt(np.pi) * np.array([1] * 9 + [0.5] + [0] * 10), 1e-5)

    def test_a_normal_keeps_to_the_cases_bounds(self):
        self.assertGreater(decay().sweep({"k": {"mean": 0, "std": 2}}).members.k.min(), 0)

    def test_both_explicit_schemes_keep_their_tolerance_in_lanes(self):
        for rtol, scheme in ((1e-4, "dopri5"), (1e-10, "dop853")):
            ensemble = decay(time={"stop": 5, "rtol": rtol}).sweep({"k": UNIT}, samples=99, times=1)
            self.assertEqual(ensemble.summary["method"], f"{scheme}, in lanes")
            assert_close(ensemble.members.x, 2 * np.exp(-5 * ensemble.members.k), 5 * rtol)

    def test_events_solids_and_several_experiments(self):
        warnings.simplefilter("ignore")
        beam = saltus.load(ROOT / "examples/10_swinging_beam/case.toml")
        for case, name, value, output in (
            (saltus.load(BALL, time={"stop": 1.5}), "e", 0.75, "h"),
            (beam, "E", 2e5, "objective"),
            (decay(data=[COLUMNS, COLUMNS]), "k", 0.3, "objective"),
        ):
            alone = case.run(parameters={name: value})
            found = case.sweep({name: [1.1 * value, value]}).members[output].values[1]
            self.assertEqual(
                np.ravel(found)[-1], (alone.final | {"objective": alone.objective})[output]
            )

    def test_a_sweep_in_which_all_fail_fails(self):
        warnings.simplefilter("ignore")
        with self.assertRaisesRegex(
            saltus.NumericalError, "every member failed; member 0: at time"
        ):
            saltus.load(RICCATI, time={"stop": 1}).sweep({"a": [2, 3]})


CASE = """model.file = "m.mo"
time.stop = {stop}
[sweep]
samples = {samples}
times = 3
parameters = {{ a = {{ min = -1, max = {most} }}, k = {{ min = 1, max = 1000, log = true }} }}
"""


class Processes(PackageTest):
    def setUp(self):
        super().setUp()
        (self.folder / "m.mo").write_text(RICCATI)
        self.pose(stop=1, samples=3000, most=1.05)

    def pose(self, **values):
        (self.folder / "case.toml").write_text(CASE.format(**values))

    def start(self, out, *words, ranks=1, command="sweep"):
        launcher = [
            "mpirun",
            "--oversubscribe",
            "--allow-run-as-root",
            "--mca",
            "btl",
            "self,vader",
            "-n",
            str(ranks),
        ]
        program = [
            sys.executable,
            "-m",
            "saltus",
            command,
            "case.toml",
            "--json",
            "--out",
            out,
            *words,
        ]
        return subprocess.Popen(
            launcher * (ranks > 1) + program,
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def finish(self, process, status=0):
        out, self.errors = process.communicate(timeout=120)
        self.assertEqual(process.returncode, status, self.errors)
        return json.loads(out or "{}")

    def assert_same(self, one, other):
        xr.testing.assert_identical(
            *(xr.load_dataset(self.folder / out / "trace.nc") for out in (one, other))
        )
        self.assertEqual(*((self.folder / out / "trace.csv").read_text() for out in (one, other)))

    def test_threads_change_no_bit(self):
        self.assertGreater(self.finish(self.start("one", "--threads", "1"))["members"]["failed"], 0)
        self.finish(self.start("five", "--threads", "5", "--strict"), 3)
        self.assert_same("one", "five")

    @unittest.skipUnless(shutil.which("mpirun"), "there is no mpirun")
    def test_ranks_change_no_bit(self):
        self.finish(self.start("one"))
        self.assertEqual(self.finish(self.start("three", ranks=3))["workers"]["ranks"], 3)
        self.assert_same("one", "three")
        self.finish(self.start("bad", "--set", "sweep.sample=3", ranks=2), 2)
        self.assertEqual(self.errors.count("'samples'"), 1)

    @unittest.skipUnless(shutil.which("mpirun"), "there is no mpirun")
    def test_ranks_share_the_starts_of_a_fit(self):
        (self.folder / "m.mo").write_text(DECAY)
        pd.DataFrame(COLUMNS).round(2).to_csv(self.folder / "d.csv", index=False)
        (self.folder / "case.toml").write_text(
            'model.file = "m.mo"\ndata.file = "d.csv"\nparameters = { k = { min = 0 }, x0 = {} }'
        )
        one, three = (
            self.finish(self.start("out", "--starts", "300", ranks=n, command="fit"))
            | {"seconds": 0}
            for n in (1, 3)
        )
        self.assertEqual(one, three)

    def stop_early(self, how, growth):
        journal = self.folder / "cut/sweep.partial"
        size = journal.stat().st_size if journal.exists() else 0
        process = self.start("cut", "--threads", "2")
        while not (journal.exists() and journal.stat().st_size > size + growth):
            self.assertIsNone(process.poll())
            time.sleep(0.002)
        process.send_signal(how)
        return process

    def test_a_killed_sweep_resumes(self):
        self.pose(stop=200, samples=2000, most=-0.1)
        self.finish(self.start("whole"))
        self.finish(self.stop_early(signal.SIGKILL, 10_000), -signal.SIGKILL)
        self.finish(self.start("cut", "--set", "sweep.seed=2"), 2)
        self.assertIn("another case", self.errors)
        journal = self.folder / "cut/sweep.partial"
        os.truncate(journal, journal.stat().st_size - 5)
        cut = self.finish(self.stop_early(signal.SIGTERM, 20_000), 130)["members"]
        self.assertGreater(min(cut["resumed"], cut["pending"]), 0)
        last = self.finish(self.start("cut"))["members"]
        self.assertEqual(last["resumed"], 2000 - cut["pending"])
        self.assert_same("whole", "cut")
        self.assertEqual(len(list((self.folder / "cut").iterdir())), 4)


if __name__ == "__main__":
    unittest.main()
