"""A case as a function for SciPy, JAX and PyTorch, against a closed form."""

import importlib.util
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import saltus
from support import COLUMNS, SCENARIO, TIMES, PackageTest, assert_close, decay, decay_slopes

X = np.array([0.4, 1.5])
ROWS = np.array([[0.4, 1.5], [0.9, 2.0], [0.1, 0.5]])


def needs(name):
    return unittest.skipUnless(importlib.util.find_spec(name), f"{name} is not installed")


def curve(x):
    return x[1] * np.exp(-x[0] * TIMES)


def misfit_gradient(x):
    return (curve(x) - COLUMNS["x"]) @ decay_slopes(*x, TIMES)


class Plain(PackageTest):
    @needs("scipy")
    def test_scipy_finds_the_truth(self):
        from scipy.optimize import minimize

        objective = decay(data=COLUMNS).objective()
        self.assertEqual(objective.names, ["k", "x0"])
        found = minimize(objective, objective.start, jac=True, bounds=objective.bounds, tol=1e-14)
        assert_close(found.x, [0.7, 3], 1e-6)

    def test_threads_may_share_one(self):
        objective = decay(data=COLUMNS).objective()
        rows = np.random.default_rng(1).uniform(0.1, 2, (200, 2))
        with ThreadPoolExecutor(4) as pool:
            for x, (_, gradient) in zip(rows, pool.map(objective, rows), strict=True):
                assert_close(gradient, misfit_gradient(x), 1e-7)

    def test_wrong_calls_are_refused(self):
        objective = decay(data=COLUMNS).objective()
        with self.assertRaisesRegex(saltus.InputError, "3 values were given for 2"):
            objective([1, 2, 3])
        with self.assertRaises(saltus.NumericalError):
            objective([np.nan, 1])
        with self.assertRaisesRegex(saltus.InputError, "no objective"):
            decay().objective()


@needs("jax")
class Jax(PackageTest):
    def setUp(self):
        import jax

        super().setUp()
        self.enterContext(jax.enable_x64())
        self.jax = jax

    def test_every_transformation_of_outputs(self):
        jax, f = self.jax, saltus.jax.function(decay(), "x", TIMES)
        slopes = decay_slopes(*X, TIMES)
        assert_close(jax.jit(f)(X), curve(X))
        assert_close(jax.jvp(f, (X,), (np.array([1.0, 2.0]),))[1], slopes @ [1, 2])
        assert_close(jax.jit(jax.jacrev(f))(X), slopes)
        batched = jax.jit(jax.vmap(jax.grad(lambda x: f(x).sum())))(ROWS)
        assert_close(batched, [decay_slopes(*x, TIMES).sum(0) for x in ROWS])

    def test_the_objective_by_name(self):
        f = saltus.jax.function(decay(data=COLUMNS))
        assert_close(self.jax.grad(f)({"k": 0.4})["k"], misfit_gradient([0.4, 2])[0])
        with self.assertRaisesRegex(saltus.InputError, "'q' is not a free parameter"):
            f({"q": 1.0})

    def test_several_outputs_keep_their_order(self):
        model = (
            "model M parameter Real a = 1; Real x(start = 0), y; equation der(x) = a; y = a^2 * "
            "time; end M;"
        )
        case = saltus.load(model, parameters={"a": {}}, time={"stop": 4})
        f = saltus.jax.function(case, ["y", "x"], [2.0, 1.0, 4.0])
        assert_close(f([3.0]), [[18, 6], [9, 3], [36, 12]])
        assert_close(self.jax.jacfwd(f)(np.array([3.0]))[..., 0], [[12, 2], [6, 1], [24, 4]])

    def test_a_profile_at_a_radius(self):
        name = "sources.generic_heat.P_total.0"
        case = saltus.load(
            SCENARIO, time={"stop": 4}, parameters={name: {}}, objective={"final": "T_e(0.5)"}
        )
        exact = case.grad()
        slope = self.jax.grad(saltus.jax.function(case, "T_e(0.5)"))(exact.parameters)
        assert_close(slope[name] / exact.gradient[name], 1)

    def test_a_second_derivative_is_refused(self):
        with self.assertRaises(ValueError):
            self.jax.hessian(saltus.jax.function(decay(data=COLUMNS)))(X)

    def test_single_precision_stays_single(self):
        x = X.astype(np.float32)
        gradient = self.jax.grad(saltus.jax.function(decay(data=COLUMNS)))(x)
        self.assertEqual(gradient.dtype, np.float32)
        assert_close(gradient, misfit_gradient(x), 1e-6)


@needs("torch")
class Torch(PackageTest):
    def test_both_modes_agree_with_differences_and_the_closed_form(self):
        import torch

        f = saltus.torch.function(decay(), "x", TIMES)
        x = torch.tensor(X, requires_grad=True)
        self.assertTrue(torch.autograd.gradcheck(f, x, check_forward_ad=True))
        for transform in (torch.func.jacrev, torch.func.jacfwd):
            assert_close(transform(f)(x.detach()), decay_slopes(*X, TIMES))
        assert_close(torch.func.vmap(f)(torch.tensor(ROWS)), list(map(curve, ROWS)))

    def test_the_objective_by_name_has_first_derivatives_only(self):
        import torch

        k = torch.tensor(0.4, dtype=torch.float64, requires_grad=True)
        value = saltus.torch.function(decay(data=COLUMNS))({"k": k})
        (slope,) = torch.autograd.grad(value, k, create_graph=True)
        assert_close(slope.item(), misfit_gradient([0.4, 2])[0])
        listed = saltus.torch.function(decay(data=COLUMNS))([k, 2.0])
        self.assertEqual(torch.autograd.grad(listed, k)[0], slope)
        with self.assertRaises(NotImplementedError):
            slope.backward()


if __name__ == "__main__":
    unittest.main(verbosity=2)
