"""The driver over TORAX's own step. It needs TORAX, here or in SALTUS_TORAX_PYTHON."""

import copy
import importlib.util
import os
import sys
import unittest
import warnings
from unittest import mock

if importlib.util.find_spec("torax") is None:
    if python := os.environ.pop("SALTUS_TORAX_PYTHON", None):
        os.execv(python, [python, "-B", *sys.argv])
    print("SKIPPED: set SALTUS_TORAX_PYTHON to a Python that has TORAX")
    sys.exit(77)

# Nearly all the time is the compiler's.
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0"

import numpy as np
import saltus
import torax
from saltus._torax import guard
from support import PackageTest, assert_close
from torax._src.neoclassical.formulas import formulas

# Synthetic.
CONFIG = {
    "profile_conditions": {
        "Ip": {0: 6e6, 1: 7e6},
        "T_e": {0.0: {0.0: 8.0, 1.0: 0.5}},
        "T_i": (np.array([0.0, 0.5, 1.0]), np.array([7.0, 4.0, 0.5])),
        "initial_psi_mode": "j",
    },
    "plasma_composition": {},
    "numerics": {"t_final": 0.3, "evolve_current": True},
    "geometry": {"geometry_type": "circular", "n_rho": 10},
    "neoclassical": {"bootstrap_current": {"model_name": "sauter"}},
    "sources": {"generic_heat": {"P_total": 3e7}, "ei_exchange": {}, "ohmic": {}},
    "transport": {"model_name": "constant"},
    "pedestal": {},
    "solver": {"solver_type": "newton_raphson", "residual_tol": 1e-11, "residual_coarse_tol": 1e-8},
    "time_step_calculator": {"calculator_type": "chi"},
}
FREE = {
    name: {}
    for name in (
        "profile_conditions.Ip.1",
        "sources.generic_heat.P_total",
        "profile_conditions.T_e.0.0.0.0",
    )
}


def load(config=CONFIG, step=0.1, **tables):
    model = {"driver": "torax", "numerics": {"fixed_dt": step}}
    return saltus.load(config, model=model, **{"parameters": FREE} | tables)


def own_run(config, step):
    config = copy.deepcopy(config)
    config["numerics"] |= {"fixed_dt": step, "adaptive_dt": False}
    config["time_step_calculator"] = {"calculator_type": "fixed"}
    return torax.run_simulation(torax.ToraxConfig.from_dict(config), progress_bar=False)[0]


class Driver(PackageTest):
    def assert_same(self, ours, theirs):
        assert_close(ours.time, theirs.time, 1e-14)
        for name in ("T_e", "T_i", "n_e", "psi", "q"):
            assert_close(ours[name], theirs.profiles[name], 1e-12)
        for name in ("inner_solver_iterations", "sawtooth_crash"):
            self.assertEqual(ours[name].values.tolist(), theirs.numerics[name].values.tolist())

    def test_it_is_toraxs_own_run_with_a_parameter_changed(self):
        changed = copy.deepcopy(CONFIG)
        changed["profile_conditions"]["T_e"][0.0][0.0] = 9.0
        result = load().run(parameters={"profile_conditions.T_e.0.0.0.0": 9.0})
        self.assert_same(result.trace, own_run(changed, 0.1))
        result.save(self.folder)
        self.assertIn("Safety factor", (self.folder / "report.html").read_text())

    def test_a_sawtooth_takes_a_short_step_as_in_torax(self):
        config = copy.deepcopy(CONFIG)
        config["profile_conditions"] |= {"Ip": 1.5e7, "current_profile_nu": 3}
        config["solver"] = {"solver_type": "linear"}
        trigger = {"model_name": "simple", "s_critical": 0.01, "minimum_radius": 0.05}
        config["mhd"] = {
            "sawtooth": {"trigger_model": trigger, "redistribution_model": {"model_name": "simple"}}
        }
        ours = load(config, parameters={}).run().trace
        self.assertGreater(ours.sawtooth_crash.sum(), 0)
        self.assert_same(ours, own_run(config, 0.1))

    def test_three_steps_have_one_gradient_three_ways(self):
        case = load(objective={"final": "T_e(0.2) + q95", "integral": "W_thermal_total / 1e7"})
        self.assertEqual(case.grad(mode="adjoint").summary["mode"], "adjoint")
        self.assertEqual(len(self.assert_three_ways(case)), 3)

    def test_a_fit_finds_the_power_from_a_profile(self):
        name = "sources.generic_heat.P_total"
        truth = load().run(parameters={name: 4e7}).trace.T_e.isel(time=[1, 2, 3], rho_norm=[2, 5])
        fixed = {key: {"value": value} for key, value in load().run().parameters.items()}
        data = {"file": truth.to_dataframe().reset_index(), "radius": "rho_norm"}
        warnings.simplefilter("ignore")
        assert_close(load(data=data, parameters=fixed).fit().parameters[name], 4e7, 1e-5)

    def test_the_error_halves_with_the_step(self):
        # A limit on the step shortens it without compiling anew.
        def core(count):
            times = np.linspace(0, 0.3, count + 1)
            return (
                load(data={"time": times, "q95": np.zeros(count + 1)}).run().trace.T_e.values[-1, 0]
            )

        changes = np.diff([core(count) for count in (6, 12, 24, 48)])
        assert_close(changes[:-1] / changes[1:], [2, 2], 0.1)

    def test_a_stall_is_counted_and_names_the_floor(self):
        solver = {"solver": {"residual_tol": 1e-30, "residual_coarse_tol": 1e-29}}
        with self.assertWarns(saltus.SaltusWarning):
            result = load().run(model=solver)
        self.assertEqual(result.status, "stalled")
        self.assertEqual(result.trace.solver_error_state.values.tolist(), [0, 1, 1, 1])
        self.assertIn("solver.tau_min", result.warnings[0])

    def test_the_guard_changes_no_bit_and_only_the_known_source(self):
        self.assertTrue(guard.guard_trapped_fraction())
        geometry = torax.ToraxConfig.from_dict(CONFIG).geometry.build_provider(0.0)
        original = formulas.calculate_f_trap.__wrapped__
        np.testing.assert_array_equal(formulas.calculate_f_trap(geometry), original(geometry))
        with mock.patch.object(formulas, "calculate_f_trap", own_run):
            self.assertFalse(guard.guard_trapped_fraction())
            self.assertIs(formulas.calculate_f_trap, own_run)


if __name__ == "__main__":
    unittest.main(verbosity=2)
