"""Surrogates that are learnt from tables, and their files. All data here is synthetic."""

import json
import shutil
import signal
import subprocess
import sys
import time
import unittest

import numpy as np
import onnx
import onnxruntime
import saltus
import xarray as xr
from onnx import helper, numpy_helper
from support import PackageTest, assert_close

QUICK = {"inputs": ["a", "b"], "outputs": ["y"], "layers": [12], "members": 2, "epochs": 30}


def table(count=400):
    a, b = np.random.default_rng(1).uniform(-1, 1, (2, count))
    return {"a": a, "b": b, "y": np.sin(2 * a) + a * b}


def use(file, guard="stop", **parameters):
    return saltus.load(
        {"kind": "surrogate", "file": str(file), "guard": guard}, parameters=parameters
    )


class Tables(PackageTest):
    def train(self, columns=None, out="out", **keys):
        return saltus.train(
            table() if columns is None else columns, self.folder / out, **QUICK | keys
        )

    def test_it_learns_the_formula_and_knows_its_error(self):
        done = self.train()
        self.assertLess(done.errors["y"], 3e-3)
        final = use(done.files[0], a=0.3, b=-0.5).run().final
        self.assertAlmostEqual(final["y"], np.sin(0.6) - 0.15, delta=4 * final["y.std"])
        self.assertLess(final["y.std"], 5e-3)
        self.assertEqual(final["guard.ok"], 1)

    def test_a_seed_gives_one_result_on_any_threads(self):
        one, two = (self.train(out=f"t{n}", threads=n).files[0].read_bytes() for n in (1, 2))
        self.assertEqual(one, two)
        self.assertNotEqual(one, self.train(seed=2).files[0].read_bytes())

    def test_the_spread_is_calibrated_on_noise(self):
        columns = table(3000)
        columns["y"] += np.random.default_rng(2).normal(0, 0.05, 3000)
        final = use(self.train(columns, members=4).files[0], a=0.1, b=0.2).run().final
        self.assertAlmostEqual(final["y.std"], 0.05, delta=0.012)

    def test_derivatives_make_up_for_few_samples(self):
        few = table(30)
        few |= {"dy/da": 2 * np.cos(2 * few["a"]) + few["b"], "dy/db": few["a"]}
        plain, matched = (self.train(few, derivatives=each).errors["y"] for each in (False, True))
        self.assertLess(matched, plain / 2)

    def test_the_guard_sees_ranges_and_holes(self):
        columns = table(2000)
        kept = (columns["a"] < 0) | (columns["b"] < 0)
        file = self.train({name: each[kept] for name, each in columns.items()}).files[0]
        with self.assertRaisesRegex(saltus.NumericalError, "'a' is 2, outside the trained range"):
            use(file, a=2, b=-0.5).run()
        with self.assertRaisesRegex(saltus.NumericalError, "far from all training data"):
            use(file, a=0.8, b=0.8).run()
        with self.assertWarnsRegex(saltus.SaltusWarning, "clamped"):
            final = use(file, "clamp", a=2, b=-0.5).run().final
        self.assertAlmostEqual(final["y"], np.sin(2) - 0.5, delta=0.02)
        self.assertEqual(final["guard.ok"], 0)

    def test_bad_rows_are_named_and_constants_work(self):
        columns = table() | {"c": np.full(400, 7.0), "z": np.full(400, -2.0)}
        columns["y"][3], columns["a"][10] = np.nan, np.inf
        with self.assertWarnsRegex(saltus.SaltusWarning, r"2 of 400 rows.*\(y\).*\(a\)"):
            done = self.train(columns, inputs=["a", "b", "c"], outputs=["y", "z"])
        self.assertEqual(done.errors["z"], 0)
        self.assertEqual(use(done.files[0], a=0, b=0, c=7).run().final["z"], -2)
        with self.assertRaisesRegex(saltus.NumericalError, "'c' is 7.1"):
            use(done.files[0], a=0, b=0, c=7.1).run()

    def test_mistakes_are_named(self):
        with self.assertRaisesRegex(saltus.InputError, "9 usable samples are too few"):
            self.train(table(9))
        with self.assertRaisesRegex(saltus.InputError, "'q'"):
            self.train(inputs=["a", "q"])
        file = self.train().files[0]
        with self.assertRaisesRegex(saltus.InputError, "'q'"):
            use(file, q=1).run()
        text = file.read_text()
        for damaged in (text[: len(text) // 2], text.replace("7", "8", 5)):
            file.write_text(damaged)
            with self.assertRaisesRegex(saltus.InputError, r"model\.surrogate.*no sound surrogate"):
                use(file)

    def test_netcdf_grids_are_unrolled(self):
        a, b = np.linspace(-1, 1, 20), np.linspace(0, 1, 15)
        y = (("b", "a"), np.outer(b, a) + a, {"units": "V"})
        xr.Dataset({"y": y}, {"a": a, "b": b}).to_netcdf(self.folder / "grid.nc")
        done = self.train(self.folder / "grid.nc")
        self.assertEqual(done.summary["samples"]["count"], 300)
        self.assertEqual(done.summary["held_out"]["y"]["unit"], "V")
        self.assertAlmostEqual(use(done.files[0], a=0.5, b=0.2).run().final["y"], 0.6, delta=3e-3)

    def test_netcdf_marks_of_missing_values_are_known(self):
        columns = table()
        columns["b"] = np.where(np.arange(400) == 5, -32767, columns["b"] * 100).astype("i2")
        columns["y"][7] = -999
        data = xr.Dataset({name: ("row", each) for name, each in columns.items()})
        data["y"].attrs["valid_range"] = [-9.0, 9.0]
        data.to_netcdf(self.folder / "gaps.nc")
        with self.assertWarnsRegex(saltus.SaltusWarning, r"index 5 \(b\), index 7 \(y\)"):
            self.train(self.folder / "gaps.nc")

    def test_an_interrupted_training_keeps_its_weights_and_resumes(self):
        columns = table(4000)
        np.savetxt(
            self.folder / "t.csv",
            np.transpose(list(columns.values())),
            delimiter=",",
            header="a,b,y",
            comments="",
        )
        keys = QUICK | {"file": "t.csv", "epochs": 3000, "patience": 3000, "iterations": 0}
        lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
        (self.folder / "case.toml").write_text(f"format = 1\n[train]\n{lines}")
        words = [
            sys.executable,
            "-m",
            "saltus",
            "train",
            self.folder / "case.toml",
            "--json",
            "--out",
        ]
        whole = json.loads(subprocess.check_output([*words, self.folder / "whole"]))
        with subprocess.Popen([*words, self.folder / "cut"], stdout=subprocess.PIPE) as running:
            time.sleep(0.2 + whole["seconds"]["solve"] / 3)
            running.send_signal(signal.SIGINT)
            running.communicate()
        if not (self.folder / "cut/training.state").exists():
            self.skipTest("the signal missed the training")
        self.assertEqual(running.returncode, 130)
        early = use(self.folder / "cut/model.surrogate", a=0, b=0).run().final["y"]
        self.assertAlmostEqual(early, 0, delta=0.2)
        self.assertTrue(
            json.loads(subprocess.check_output([*words, self.folder / "cut"]))["resumed"]
        )
        found, expected = (
            (self.folder / name / "model.surrogate").read_bytes() for name in ("cut", "whole")
        )
        self.assertEqual(found, expected)

    def test_onnx_runtime_runs_the_export_and_saltus_reads_it_whole(self):
        for errors in ("absolute", "relative"):
            done = self.train(errors=errors, layers=[8, 8])
            done.export_onnx(file := self.folder / "net.onnx")
            onnx.checker.check_model(file, full_check=True)
            theirs = onnxruntime.InferenceSession(file).run(
                None, {"inputs": np.array([[0.3, 0.4]])}
            )
            ours = use(done.files[0], a=0.3, b=0.4).run().final
            assert_close(theirs[0][0, 0], ours["y"], 1e-12)
            self.assertEqual(use(file, a=0.3, b=0.4).run().final, ours)
            shutil.rmtree(self.folder / "out")

    def foreign(self, activation):
        draw = np.random.default_rng(3).normal
        sizes = {"w1": (5, 2), "b1": 5, "w2": (5, 1), "b2": 1, "mean": 2}
        nodes = [
            helper.make_node("Sub", ["x", "mean"], ["c"]),
            helper.make_node("Gemm", ["c", "w1", "b1"], ["z"], transB=1),
            helper.make_node(activation, ["z"], ["h"]),
            helper.make_node("MatMul", ["h", "w2"], ["m"]),
            helper.make_node("Add", ["m", "b2"], ["y"]),
        ]
        ends = [
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n", width])]
            for name, width in (("x", 2), ("y", 1))
        ]
        weights = [
            numpy_helper.from_array(draw(size=size).astype("f"), name)
            for name, size in sizes.items()
        ]
        graph = helper.make_graph(nodes, "net", *ends, weights)
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])
        onnx.save(model, self.folder / "foreign.onnx")
        return self.folder / "foreign.onnx"

    def test_a_foreign_network_matches_onnx_runtime_and_gets_a_guard(self):
        for activation in ("Relu", "Sigmoid", "Tanh"):
            file = self.foreign(activation)
            theirs = onnxruntime.InferenceSession(file).run(
                None, {"x": np.array([[0.3, 0.4]], "f")}
            )
            with self.assertWarnsRegex(saltus.SaltusWarning, "no guard"):
                assert_close(use(file, x1=0.3, x2=0.4).run().final["y1"], theirs[0][0, 0], 1e-5)
        keys = {"inputs": ["a", "b"], "outputs": ["y"], "from": file}
        guarded = saltus.train(table(), self.folder / "out", **keys).files[0]
        with self.assertRaisesRegex(saltus.NumericalError, "outside the trained range"):
            use(guarded, a=3, b=0).run()

    def test_other_operators_and_cut_files_are_refused(self):
        with self.assertRaisesRegex(saltus.InputError, "operator 'Softmax'.* not supported"):
            use(self.foreign("Softmax"))
        file = self.foreign("Tanh")
        file.write_bytes(file.read_bytes()[:150])
        with self.assertRaisesRegex(saltus.InputError, r"foreign\.onnx.*damaged"):
            use(file)


if __name__ == "__main__":
    unittest.main(verbosity=2)
