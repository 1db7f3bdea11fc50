"""CasADi, Diffrax and heyoka, each in the settings that may be its fastest.

What a call from Python costs is kept out of their times, since ours are taken in C++.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import casadi
import diffrax
import heyoka
import jax
import jax.numpy as jnp
import numpy as np

from .problems import Problem
from .race import Entrant, Setting, best_time

jax.config.update("jax_enable_x64", True)


def casadi_equations(problem: Problem, augment: bool, compiled: bool) -> Any:
    x = casadi.SX.sym("x", len(problem.start))
    p = casadi.SX.sym("p", len(problem.parameters))
    rates = casadi.vertcat(*problem.rates(x, p))
    if augment:
        tangents = casadi.SX.sym("s", x.numel(), p.numel())
        slopes = casadi.jacobian(rates, x) @ tangents + casadi.jacobian(rates, p) @ casadi.diag(p)
        x, rates = casadi.veccat(x, tangents), casadi.veccat(rates, slopes)
    jit = {"jit": True, "compiler": "shell", "jit_options": {"flags": ["-O3", "-march=native"]}}
    return {"x": x, "p": p, "ode": casadi.cse(rates)}, (jit if compiled else {})


def casadi_setting(
    problem: Problem, augment: bool, options: dict[str, Any], tolerance: float
) -> Setting:
    n, count = len(problem.start), len(problem.parameters)
    copies = count + 1 if augment else 1

    def build(compiled: bool) -> Any:
        equations, jit = casadi_equations(problem, augment, compiled)
        accuracy = {"reltol": tolerance, "abstol": tolerance / 100, "max_num_steps": 10**6}
        quiet = {"disable_internal_warnings": True}
        run = casadi.integrator(
            "run", "cvodes", equations, 0, problem.stop, options | accuracy | quiet | jit
        )
        p = casadi.MX.sym("p", count)
        end = run(x0=problem.start + [0] * (n * copies - n), p=p)["xf"]
        if augment:
            return casadi.Function("gradient", [p], [end[n::n] / p])
        return casadi.Function("gradient", [p], [casadi.jtimes(end[0], p, casadi.DM.eye(count)).T])

    plain = build(False)
    built: list[Any] = []

    def seconds() -> float:
        if not built:
            built.extend([plain, build(True)])
        best = float("inf")
        for function in built:
            given, result = np.array(problem.parameters), np.zeros(count)
            buffer, call = function.buffer()
            buffer.set_arg(0, given.data)
            buffer.set_res(0, result.data)
            best = min(best, best_time(call))
        return best

    return Setting(np.array(plain(problem.parameters)).ravel().tolist(), seconds)


def casadi_entrants(problem: Problem, stiff: bool) -> Iterator[Entrant]:
    adams = {"linear_multistep_method": "adams", "nonlinear_solver_iteration": "functional"}
    methods: dict[str, dict[str, Any]] = {"BDF": {}}
    if stiff:
        methods["BDF, sparse LU"] = {"linear_solver": "csparse"}
    else:
        methods["Adams"] = adams
    for name, options in methods.items():
        for augment in (True, False):
            way = "sensitivity equations" if augment else "forward sensitivities"
            yield Entrant(
                f"CasADi {name}, {way}", partial(casadi_setting, problem, augment, options)
            )


def diffrax_entrant(problem: Problem, solver: Any, pack: Any) -> Entrant:
    repeats = 50

    def final(p: Any, tolerance: Any) -> Any:
        run = diffrax.diffeqsolve(
            diffrax.ODETerm(lambda _, x, q: pack(problem.rates(x, q))),
            solver,
            0.0,
            problem.stop,
            None,
            pack([jnp.array(value) for value in problem.start]),
            args=p,
            stepsize_controller=diffrax.PIDController(rtol=tolerance, atol=tolerance / 100),
            adjoint=diffrax.ForwardMode(),
            max_steps=None,
            throw=False,
        )
        return run.ys[0][0]

    @jax.jit
    def gradients(rows: Any, tolerance: Any) -> Any:
        return jax.lax.map(lambda p: jax.jacfwd(final)(p, tolerance), rows)

    rows = jnp.tile(jnp.array(problem.parameters), (repeats, 1))

    def at_tolerance(tolerance: float) -> Setting:
        return Setting(
            gradients(rows, tolerance)[0].tolist(),
            lambda: best_time(lambda: gradients(rows, tolerance).block_until_ready()) / repeats,
        )

    return Entrant(f"Diffrax {type(solver).__name__}, forward mode, {pack.__name__}", at_tolerance)


def diffrax_entrants(problem: Problem) -> Iterator[Entrant]:
    for solver in (diffrax.Dopri8(), diffrax.Tsit5()):
        for pack in (tuple, jnp.stack):
            yield diffrax_entrant(problem, solver, pack)


def heyoka_setting(problem: Problem, options: dict[str, Any], tolerance: float) -> Setting:
    n, count = len(problem.start), len(problem.parameters)
    x = heyoka.make_vars(*(f"x{i}" for i in range(n)))
    rates = problem.rates(x, [heyoka.par[j] for j in range(count)])
    system = heyoka.var_ode_sys(list(zip(x, rates, strict=True)), heyoka.var_args.params)
    run = heyoka.taylor_adaptive(
        system, problem.start, pars=problem.parameters, tol=tolerance, **options
    )
    state, first = run.state, run.state.copy()

    def until(stop: float) -> None:
        state[:] = first
        run.time = 0.0
        run.propagate_until(stop)

    # What a run costs beyond a single short step, which stands for the call.
    def seconds() -> float:
        return best_time(lambda: until(problem.stop)) - best_time(lambda: until(1e-9), 0.1)

    until(problem.stop)
    return Setting(state[n : n + count].tolist(), seconds)


def heyoka_entrants(problem: Problem) -> Iterator[Entrant]:
    choices: dict[str, dict[str, Any]] = {
        "default": {},
        "fast math": {"fast_math": True},
        "fast math, vectorised": {"fast_math": True, "slp_vectorize": True},
    }
    for name, options in choices.items():
        yield Entrant(f"heyoka {name}", partial(heyoka_setting, problem, options))
