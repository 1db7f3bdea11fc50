"""Loading, the commands and their results."""

import gc
import html
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import tomllib
import unittest
from contextlib import chdir

import matplotlib
import numpy as np
import pandas as pd
import saltus
import xarray as xr
from support import BALL, COLUMNS, DECAY, ROOT, SCENARIO, TIMES, PackageTest, assert_close, decay

matplotlib.use("Agg")

ENDLESS = (
    "model M parameter Real w = 1e4; Real x(start = 1), v(start = 0); equation der(x) = v; "
    "der(v) = -w^2 * x; end M;"
)
FOR_EVER = {"stop": 1e6, "max_steps": 10**12, "scheme": "dop853"}


class Commands(PackageTest):
    def test_parameters_at_the_ends_of_the_range_of_numbers(self):
        case = saltus.load(
            "model M parameter Real since = -1.7976931348623157e308, faint = 1e-320;"
            " Real x(start = 0);"
            " equation der(x) = if time > since then 0.3 * faint + 1 else 0; end M;",
            parameters={"since": {}, "faint": {}},
            time={"stop": 1},
            objective={"final": "x"},
        )
        for mode in ("tangent", "adjoint"):
            assert_close(list(case.grad(mode=mode).gradient.values()), [0, 0.3], 1e-12)

    def test_a_run_follows_the_closed_form_and_leaves_the_case_alone(self):
        case = decay()
        trace = case.run(parameters={"k": np.float32(2)}).trace
        assert_close(trace.x, 2 * np.exp(-2 * trace.time.values), 1e-7)
        self.assertEqual(trace.x.attrs["units"], "kg")
        assert_close(case.run().final["x"], 2 * np.exp(-2.5))

    def test_both_modes_give_the_closed_form(self):
        case = decay(objective={"final": "x"})
        for mode in ("tangent", "adjoint"):
            result = case.grad(mode=mode)
            self.assertEqual(result.summary["mode"], mode)
            assert_close(list(result.gradient.values()), [-10 * np.exp(-2.5), np.exp(-2.5)])

    def test_data_in_every_form_give_one_fit(self):
        frame = pd.DataFrame(COLUMNS)
        frame.to_csv(self.folder / "d.csv", index=False)
        gappy = frame.copy()
        gappy.loc[2, "x"] = np.nan
        forms = [
            COLUMNS,
            frame,
            gappy,
            frame.set_index("time"),
            frame.set_index(TIMES)[["x"]],
            frame.to_records(index=False),
            xr.Dataset({"x": ("time", COLUMNS["x"])}, {"time": TIMES}),
            "d.csv",
            self.folder / "d.csv",
            {
                "file": frame.rename(columns={"x": 'mass, "dry"'}),
                "columns": {"x": 'mass, "dry"'},
                "sigma": 0.1,
            },
            [frame[:3], {"file": frame[3:], "name": "late"}],
        ]
        for data in forms:
            with self.subTest(data=repr(data)[:60]), chdir(self.folder):
                assert_close(list(decay(data=data).fit().parameters.values()), [0.7, 3], 1e-7)

    def test_a_freed_parameter_keeps_its_value_and_a_file_is_read_as_it_is(self):
        file = self.folder / "decay.mo"
        file.write_text(DECAY)
        case = saltus.load(file, time={"stop": 1}, parameters={"k": 0.0})
        self.assertEqual(case.run(parameters={"k": {"max": None}}).parameters, {"k": 0})
        file.write_text(DECAY.replace("x0 = 2", "x0 = 25"))
        self.assertEqual(case.run().final["x"], 25)

    def test_inputs_come_from_arrays(self):
        model = "model M input Real u; Real x(start = 0); equation der(x) = u; end M;"
        case = saltus.load(model, time={"stop": 2}, inputs={"time": [0, 1, 2], "u": [1, 3, 3]})
        assert_close(case.run().final["x"], 4)
        assert_close(case.run(inputs={"hold": "linear"}).final["x"], 5)

    def test_a_trace_is_a_view_that_outlives_its_result(self):
        result = decay().run()
        values = result.trace.x.values
        self.assertTrue(np.shares_memory(values, result._native.runs()[0][2]))
        self.assertFalse(values.flags.writeable)
        del result
        gc.collect()
        decay().run(parameters={"k": 3})
        assert_close(values[-1], 2 * np.exp(-2.5))

    def test_files_are_those_of_the_command(self):
        case = ROOT / "examples/04_predator_prey/case.toml"
        words = [sys.executable, "-m", "saltus", "fit", case, "--json", "--out", self.folder / "a"]
        theirs = json.loads(subprocess.run(words, capture_output=True, check=True).stdout)
        with self.assertWarns(saltus.SaltusWarning) if theirs["warnings"] else self.subTest():
            result = saltus.load(case).fit()
        self.assertEqual(result.parameters, theirs["parameters"])
        result.save(self.folder / "b")
        self.assertEqual(*((self.folder / side / "trace.csv").read_text() for side in "ab"))

    def test_a_dict_is_the_same_scenario_as_its_file(self):
        config = tomllib.loads(SCENARIO.read_text())
        config["profile_conditions"]["Ip"] = {
            float(k): v for k, v in config["profile_conditions"]["Ip"].items()
        }
        change = {"numerics": {"t_final": 10.0}}
        ours, theirs = (saltus.load(each, model=change).run() for each in (config, SCENARIO))
        xr.testing.assert_identical(ours.trace, theirs.trace)
        self.assertEqual(ours.trace.T_e.dims, ("time", "rho_norm"))
        self.assertEqual(ours.trace.time[-1], 10)
        self.assertEqual(len(ours.plot().axes), 6)

    def test_results_show_themselves_and_keep_text_as_text(self):
        model = DECAY.replace("kg", "<script>alert(1)</script>")
        result = saltus.load(model, parameters={"k": {}, "x0": {}}, data=COLUMNS).fit()
        self.assertIn("converged", repr(result))
        self.assertIn("<script>alert", html.unescape(html.unescape(result._repr_html_())))
        self.assertNotIn("<script", html.unescape(result._repr_html_()))
        self.assertNotIn("<script", result._repr_html_())
        curve, dots = result.plot().axes[0].lines
        assert_close(dots.get_ydata(), COLUMNS["x"])
        assert_close(curve.get_ydata()[-1], COLUMNS["x"][-1], 1e-6)

    def test_inspect_writes_nothing(self):
        with chdir(self.folder):
            self.assertEqual(len(saltus.load(BALL).inspect()["states"]), 2)
        self.assertEqual(list(self.folder.iterdir()), [])


class Errors(PackageTest):
    def test_bad_input_names_what_the_caller_gave(self):
        for tables, message in (
            ({"parameters": {"kk": 1}}, r"^parameters.kk=1: .*no parameter 'kk'.*'k'"),
            ({"data": {"time": [0, 1], "x": [1, "one"]}}, r"^data, row 1: 'one'"),
            ({"data": {"time": [0, 1], "x": [1]}}, "columns of one length"),
            ({"data": np.ones((3, 2))}, "an array has no names"),
            ({"time": {"stop": object()}}, "'time.stop' is <object"),
            ({"tiem": {"stop": 1}}, "'time'"),
        ):
            with self.subTest(message), self.assertRaisesRegex(saltus.InputError, message):
                decay(**tables).run()
        with self.assertRaisesRegex(saltus.InputError, r"^model:5: .*'y'"):
            saltus.load(DECAY.replace("k * x;", "k * y;"))

    def test_a_failure_keeps_its_trace(self):
        case = saltus.load("model M Real x(start = 1); equation der(x) = x^2; end M;")
        with self.assertRaisesRegex(saltus.NumericalError, "'x'") as caught:
            case.run(time={"stop": 2})
        self.assertAlmostEqual(float(caught.exception.result.trace.time[-1]), 1, delta=1e-3)
        self.assertEqual(str(pickle.loads(pickle.dumps(caught.exception))), str(caught.exception))

    def test_a_doubt_is_a_warning_at_the_callers_line(self):
        model = (
            "model M parameter Real a = 1; Real x(start = 0); equation der(x) = noEvent(if time "
            "< a then 1 else 0); end M;"
        )
        case = saltus.load(model, time={"stop": 2}, parameters={"a": {}}, objective={"final": "x"})
        for call in (case.grad, lambda: case.objective()([1.0])):
            with self.assertWarnsRegex(saltus.SaltusWarning, "without an event") as caught:
                call()
            self.assertEqual(caught.filename, __file__)

    def test_ctrl_c_stops_every_kind_of_call(self):
        # The timer's thread needs the GIL, so this also shows that it is released.
        self.addCleanup(
            signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler)
        )
        case = saltus.load(ENDLESS, time=FOR_EVER, parameters={"w": {}}, objective={"final": "x"})
        calls = [
            case.run,
            case.fit,
            lambda: case.objective()([1e4]),
            lambda: case.sweep({"w": [1e4, 2e4]}),
        ]
        for call in calls:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            with self.assertRaises(KeyboardInterrupt) as caught:
                call()
            if call == case.run:
                self.assertGreater(caught.exception.result.trace.time[-1], 0)
        self.assertEqual(decay().run().status, "ok")


if __name__ == "__main__":
    unittest.main()
