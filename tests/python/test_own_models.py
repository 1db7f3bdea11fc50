"""Steps and plasma modules that are written in Python."""

import copy
import math
import tomllib
import unittest
from types import SimpleNamespace

import numpy as np
import saltus
from support import COLUMNS, SCENARIO, PackageTest, assert_close


def decay_step(now):
    return {"x": now.x * np.exp(-now.k * now.dt)}


DECAY = saltus.StepModel(
    lambda now: {"x": now.x0}, decay_step, step_size=0.3, parameters={"k": 0.5, "x0": 2}
)


def rod_step(now):
    u = now.u.copy()
    flux = now.d * (1 + np.tanh(u[1:] + u[:-1])) * np.diff(u)
    u[1:-1] += now.dt * (np.diff(flux) + np.where(u[1:-1] > 0.3, -now.loss, 0) * u[1:-1] ** 2)
    return {"u": u, "heat": now.heat + now.dt * np.sin(now.time) * (u @ u)}


def through_aliases(a, b):
    total, kept = np.zeros_like(a), copy.copy(b)
    view = total[1:]
    view += a[:2]
    kept[0] = 0
    return total + kept + b


def into_a_plain_array(now):
    total = np.zeros(1)
    total += now.x
    return {"x": total[0]}


class Steps(PackageTest):
    def test_a_fit_finds_the_truth_between_the_steps(self):
        case = saltus.load(DECAY, parameters={"k": {}, "x0": {}}, data=COLUMNS)
        assert_close(list(case.fit().parameters.values()), [0.7, 3])

    def test_arrays_give_numpys_numbers_and_exact_derivatives(self):
        values = {"d": np.linspace(0.5, 1, 7), "loss": 0.4}
        start = {"u": np.sin(np.linspace(0, np.pi, 8)), "heat": 0.0}
        state = start
        for k in range(200):
            state = rod_step(SimpleNamespace(time=k * 0.01, dt=0.01, **state, **values))
        model = saltus.StepModel(start, rod_step, step_size=0.01, parameters=values)
        tables = {"time": {"stop": 2}, "objective": {"final": "heat", "integral": "u[3]^2"}}
        case = saltus.load(model, parameters={"d[*]": {}, "loss": {}}, **tables)
        assert_close(list(case.run().final.values()), [*state["u"], state["heat"]], 1e-12)
        gradient = self.assert_three_ways(case)
        tight = case.grad(mode="adjoint", gradient={"memory_mb": 0.002})
        assert_close(list(tight.gradient.values()), list(gradient.values()), 1e-10)

    def test_a_number_leaves_one_of_a_family_free(self):
        model = saltus.StepModel(
            {"x": 1}, lambda now: {"x": now.k.sum()}, step_size=1, parameters={"k": [1, 2]}
        )
        case = saltus.load(model, time={"stop": 1}, parameters={"k[*]": {"min": 0}})
        self.assertEqual(case.run(parameters={"k[0]": 3}).parameters, {"k[0]": 3, "k[1]": 2})

    def test_random_formulas_equal_numpys(self):
        random = np.random.default_rng(5)
        formulas = [
            lambda a, b: np.arctan2(a, b) + np.hypot(a, b) - np.sign(a - b),
            lambda a, b: np.clip(a, 0.3, 0.6) * np.maximum(a, b) / (1 + abs(-b)),
            lambda a, b: np.where((a > b) & ~(b >= 0.8) | (a != a), a**b, 2**a),
            lambda a, b: np.roll(a, 1) - np.concatenate([b[1:], [1.0]]) + a.mean() + b.max(),
            lambda a, b: np.stack([a, b, a * b]).T @ b + np.arange(9.0).reshape(3, 3) @ a,
            lambda a, b: np.sin(np.array([a[0], b[1], a[2] * b[2]])) * np.ones_like(a),
            lambda a, b: ((a > 0.3) + (a > 0.2))[::-1] * np.cumsum(b) % 0.4 + np.linalg.norm(a),
            lambda a, b: np.interp(a, [0.3, 0.5, 0.9], b) + np.outer(a, b).sum(0) * np.any(a > 0.5),
            through_aliases,
        ]
        for formula in formulas:
            a, b = random.uniform(0.1, 1, (2, 3))
            model = saltus.StepModel(
                lambda now, f=formula: {"y": f(now.a, now.b)},
                lambda now: {"y": now.y},
                step_size=1,
                parameters={"a": a, "b": b},
            )
            assert_close(
                list(saltus.load(model).run(time={"stop": 1}).final.values()), formula(a, b), 1e-14
            )

    def test_a_discrete_map_takes_inputs_and_whole_steps(self):
        model = saltus.StepModel(
            {"n": 1},
            lambda now: {"n": now.r * now.n + now.u},
            step_size=1,
            parameters={"r": 2},
            inputs=["u"],
            outputs=lambda now: {"half": now.n / 2},
            whole_steps=True,
        )
        tables = {"parameters": {"r": {}}, "objective": {"final": "half"}, "time": {"stop": 3}}
        case = saltus.load(model, inputs={"time": [0, 2, 3], "u": [0, 1, 1]}, **tables)
        self.assertEqual(case.run().final, {"half": 4.5})
        self.assertEqual(self.assert_three_ways(case), {"r": 6})
        with self.assertRaisesRegex(saltus.InputError, "whole steps"):
            case.run(time={"stop": 2.5})

    def test_mistakes_say_what_to_write(self):
        for step, error, message in (
            (lambda now: {"x": 1 if now.x > 0 else 0}, TypeError, "np.where"),
            (lambda now: {"x": math.exp(now.x)}, TypeError, "not those of math"),
            (lambda now: {"x": np.sinc(now.x)}, TypeError, "sinc cannot be used"),
            (into_a_plain_array, TypeError, "np.zeros_like"),
            (lambda now: {"y": now.x}, saltus.InputError, "the states are x"),
            (lambda now: {"x": [now.x, 1]}, saltus.InputError, "shape"),
            (lambda now: now.x, saltus.InputError, "return a dict"),
            (lambda now: {"x": np.log(now.x - 2)}, saltus.NumericalError, "'x' is not finite"),
        ):
            with self.subTest(message), self.assertRaisesRegex(error, message):
                saltus.load(saltus.StepModel({"x": 1}, step, step_size=1)).run(time={"stop": 1})


def constant(plasma, parameters):
    return {"chi_i": parameters.chi, "chi_e": parameters.chi, "D_e": 1.0, "V_e": -0.1}


def critical(plasma, parameters):
    drive = -plasma.T_e.slope / plasma.T_e.face - 1
    chi = 0.5 + parameters.chi * np.log(1 + np.exp(drive))
    return {"chi_i": chi, "chi_e": chi, "D_e": 0.5}


def heater(plasma, parameters):
    shape = np.exp(-((plasma.grid.rho.cell / 0.3) ** 2))
    volume = np.sum(shape * plasma.geometry.volume_slope.cell * plasma.grid.width)
    return {"electron_heat": parameters.power * shape / volume}


class Modules(PackageTest):
    def load(self, modules, **tables):
        return saltus.load(SCENARIO, modules=modules, time={"stop": 4}, **tables)

    def test_constant_transport_is_the_built_in_one(self):
        config = tomllib.loads(SCENARIO.read_text())
        config["transport"] = {
            "model_name": "constant",
            "chi_i": 2.0,
            "chi_e": 2.0,
            "D_e": 1.0,
            "V_e": -0.1,
        }
        theirs = saltus.load(config, time={"stop": 4}).run().trace
        config["transport"] = {"model_name": "constant"}
        modules = saltus.Modules(transport=constant, parameters={"chi": 2})
        ours = saltus.load(config, modules=modules, time={"stop": 4}).run().trace
        assert_close(ours.T_e, theirs.T_e, 1e-12)

    def test_a_source_deposits_its_power_and_both_have_derivatives(self):
        modules = saltus.Modules(
            transport=critical, sources={"heater": heater}, parameters={"chi": 1, "power": 5e6}
        )
        case = self.load(
            modules, parameters={"chi": {}, "power": {}}, objective={"final": "T_e(0.2)"}
        )
        trace = case.run().trace
        assert_close(trace.P_heater_e[-1], 5e6)
        gradient = self.assert_three_ways(case)
        self.assertLess(gradient["chi"], 0)
        self.assertGreater(gradient["power"], 0)
        members = case.sweep({"chi": [1, 2, 3]}, outputs=["T_e(0.2)"], threads=2).members
        assert_close(members.objective[0], case.run().objective)

    def test_mistakes_keep_their_own_exception(self):
        for module, error, message in (
            (lambda plasma, _: {"chi": 1}, saltus.InputError, "some of chi_i, chi_e"),
            (lambda plasma, _: {"chi_e": plasma.T_e.cell}, ValueError, "one on cells"),
            (lambda plasma, _: {"chi_e": plasma.T_e.cell * plasma.q}, TypeError, "all on cells"),
            (lambda plasma, _: np.max(plasma.q, initial=5), TypeError, "cannot be used so"),
            (lambda plasma, _: 1 / 0, ZeroDivisionError, "zero"),
        ):
            with self.subTest(message), self.assertRaisesRegex(error, message):
                self.load(saltus.Modules(transport=module)).run()


if __name__ == "__main__":
    unittest.main()
