"""Surrogates in place of a model, a part, a transport model or a term. All data is synthetic."""

import importlib.util
import unittest
import warnings

import numpy as np
import saltus
from support import COLUMNS, DECAY, SCENARIO, PackageTest, assert_close

RANGES = {"k": {"min": 0.3, "max": 1.0}, "x0": {"min": 1, "max": 4}}
SMALL = {"layers": [12, 12], "members": 2, "epochs": 40, "iterations": 400}
MASS = """model Mass
  parameter Real k = 4;
  input Real force;
  Real x(start = 1), v(start = 0);
equation
  der(x) = v;
  der(v) = force - k * x;
end Mass;
"""
DRAG = """model Drag
  input Real v;
  output Real force;
equation
  force = -0.3 * v - 0.1 * v^3;
end Drag;
"""


class Surrogates(PackageTest):
    def allow_the_guard(self):
        warnings.filterwarnings("ignore", ".*(guard|trained on|range of validity)")

    def test_a_whole_model_is_fitted_through_its_surrogate(self):
        case = saltus.load(DECAY, data=COLUMNS, parameters=RANGES, time={"rtol": 1e-11})
        file = case.train(self.folder, samples=400, derivatives=True, **SMALL).files[0]
        fast = case.replace(model={"surrogate": file})
        assert_close(list(fast.fit().parameters.values()), [0.7, 3], 2e-3)
        self.assert_three_ways(fast)

        with self.assertRaisesRegex(saltus.InputError, "path constraints"):
            fast.run(constraints={"path": "x <= 9"})
        self.allow_the_guard()
        far = fast.run(parameters={"k": {"value": 2.0}, "x0": 3.0}).final
        assert_close([far["x"], far["guard.ok"], far["x.std"]], [3 * np.exp(-10), 0, 0], 1e-7)
        # Between the two, where the answer is a blend.
        self.assert_three_ways(fast.replace(parameters={"k": {"value": 1.02}, "x0": {"value": 3}}))
        with self.assertRaisesRegex(saltus.InputError, "no longer gives"):
            saltus.load(
                DECAY.replace("-k", "-2 * k"), data=COLUMNS, model={"surrogate": file}
            ).run()

    def coupled(self, **drag):
        parts = {"mass": MASS, "drag": {"model": DRAG, **drag}}
        connect = [["mass.v", "drag.v"], ["drag.force", "mass.force"]]
        tables = {"time": {"step": 0.02, "stop": 3}, "parameters": {"mass.k": {"value": 4}}}
        model = {"parts": parts, "connect": connect, "tolerance": 1e-12}
        return saltus.load(model, objective={"final": "mass.x"}, **tables)

    def test_a_part_falls_back_smoothly(self):
        real = self.coupled()
        file = real.train(self.folder, part="drag", samples=500, **SMALL).files[0]
        fast = self.coupled(surrogate=str(file))
        self.assertAlmostEqual(fast.run().objective, real.run().objective, delta=1e-3)
        stiffer = {"mass.k": {"value": 16}}
        with self.assertWarnsRegex(saltus.SaltusWarning, "at time .* the real module answers"):
            found = fast.run(parameters=stiffer)
        self.assertAlmostEqual(found.objective, real.run(parameters=stiffer).objective, delta=2e-3)
        self.assertEqual(set(found.trace["drag.guard.ok"].values), {0, 1})
        with self.assertRaisesRegex(saltus.NumericalError, "at time .* guard fires"):
            self.coupled(surrogate=str(file), guard="stop").run(parameters=stiffer)
        with self.assertRaisesRegex(saltus.InputError, "change while its inputs stay"):
            real.train(self.folder / "mass", part="mass")
        late = DRAG.replace("v^3", "v^3 + (if time > 2.5 then 1 else 0)")
        with self.assertRaisesRegex(saltus.InputError, "change while its inputs stay"):
            self.coupled(model=late).train(self.folder / "late", part="drag")
        self.allow_the_guard()
        self.assert_three_ways(fast.replace(parameters=stiffer))

    def test_active_learning_covers_the_runs(self):
        """The first round has the samples of a gentle swing only."""
        v = np.linspace(-0.5, 0.5, 100)
        gentle = {"v": v, "force": -0.3 * v - 0.1 * v**3}
        done = self.coupled().train(self.folder, part="drag", file=gentle, samples=400, **SMALL)
        rejected = done.summary["guard"]["rejected_by_round"]
        self.assertGreater(rejected[0], 0.5)
        self.assertLessEqual(rejected[-1], 0.01)

    def test_a_term_is_recovered_through_the_run(self):
        times = np.linspace(0, 8, 161)
        whole = MASS.replace("input Real force;", "Real force = -0.3 * v - 0.1 * v^3;")
        trace = saltus.load(whole, time={"step": 0.005, "stop": 8}).run().trace
        networks = {"drag": {"inputs": ["v"], "outputs": ["force"], "layers": [5]}}
        data = {"time": times, "x": np.interp(times, trace["time"], trace["x"])}
        case = saltus.load(MASS, data=data, parameters={"k": {"value": 3.8}}, networks=networks)
        done = case.train(self.folder, decay=1e-8)
        self.assertAlmostEqual(done.summary["parameters"]["k"], 4, delta=0.01)
        self.allow_the_guard()
        learnt = case.replace(networks={"drag": {"file": done.files[0]}}, time={"rtol": 1e-11})
        found = learnt.run().trace
        v = found["v"].values
        np.testing.assert_allclose(found["force"], -0.3 * v - 0.1 * v**3, atol=0.015)
        self.assert_three_ways(learnt.replace(parameters={"k": {"value": 3.5}}))

    def plasma(self, **transport):
        model = {"numerics": {"t_final": 8.0}, "transport": transport}
        return saltus.load(SCENARIO, model=model if transport else {"numerics": {"t_final": 8.0}})

    def test_a_plasma_source_is_learnt(self):
        key = "sources.generic_heat.P_total.0"
        truth = self.plasma().run(parameters={key: 13e6}).trace
        data = {
            "time": truth["time"].values[1:],
            "W_thermal_total": truth["W_thermal_total"].values[1:],
        }
        networks = {
            "extra": {"inputs": ["time"], "outputs": ["electron_heat"], "layers": [2], "scale": 1e4}
        }
        case = self.plasma().replace(data=data)
        before = case.run().objective
        done = case.replace(networks=networks).train(
            self.folder, epochs=20, iterations=40, held_out=0
        )
        networks["extra"]["file"] = done.files[0]
        self.assertLess(case.run(networks=networks).objective, before / 100)

    @unittest.skipUnless(importlib.util.find_spec("fusion_surrogates"), "needs QLKNN's weights")
    def test_transport_falls_back_to_qlknn(self):
        self.allow_the_guard()
        warnings.filterwarnings("ignore", "the held-out error")
        keys = {"model_name": "qlknn", "chi_e_bohm_multiplier": None, "chi_i_bohm_multiplier": None}
        real = self.plasma(**keys)
        file = real.train(self.folder, module="transport", samples=4000, rounds=0, **SMALL).files[0]
        fast = self.plasma(surrogate=str(file), **keys)
        found = fast.run().trace
        assert_close(found["T_e"][-1], real.run().trace["T_e"][-1], 0.03)
        self.assertGreater(found["flux_std"].max(), 0)
        hot = {"sources.generic_heat.P_total.0": 60e6}
        assert_close(
            fast.run(parameters=hot).trace["T_e"][-1],
            real.run(parameters=hot).trace["T_e"][-1],
            0.03,
        )
        with self.assertRaisesRegex(saltus.NumericalError, "guard"):
            self.plasma(surrogate=str(file), guard="stop", **keys).run(parameters=hot)
        free = {"sources.generic_heat.P_total.0": {"value": 14e6}}
        self.assert_three_ways(
            fast.replace(parameters=free, objective={"final": "W_thermal_total"})
        )


if __name__ == "__main__":
    unittest.main(verbosity=2)
