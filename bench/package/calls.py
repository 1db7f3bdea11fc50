"""What is timed from Python: one gradient, and an ensemble beside Diffrax."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import diffrax
import jax
import jax.numpy as jnp
import numpy as np
import saltus
from ode.race import Entrant, Setting, best_time, race
from ode.suite import output_of
from scipy.integrate import solve_ivp

jax.config.update("jax_enable_x64", True)

HERE = Path(__file__).resolve().parent
MEMBERS = 100_000
CHECKED = 100  # Members over the same range, on which a tolerance is chosen.


def call_cost(build: Path) -> dict[str, float]:
    model, rtol = HERE.parent / "ode/lotka_volterra.mo", 1e-8
    tables: Any = {"time": {"stop": 10, "rtol": rtol}, "objective": {"final": "x"}}
    objective = saltus.load(model, parameters=dict.fromkeys("abcd", {}), **tables).objective()
    x, ours, native = objective.start, float("inf"), float("inf")
    for _ in range(7):
        found = output_of(build / "bench/bench_gradient", model, "x", 10, rtol, "tangent", 0.25)
        native, ours = min(native, found["seconds"]), min(ours, best_time(lambda: objective(x)))
    if objective(x)[1].tolist() != found["gradient"]:
        raise RuntimeError("Python and C++ give different gradients")
    return {
        "python_call_cost": ours / native,
        "python_call_us": ours * 1e6,
        "cpp_call_us": native * 1e6,
    }


def lorenz(state: Any, rho: Any) -> list[Any]:
    x, y, z = state
    return [10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z]


def saltus_setting(tolerance: float) -> Setting:
    case = saltus.load(HERE / "lorenz.mo", time={"stop": 1, "rtol": tolerance})

    def sweep(count: int) -> Any:
        return case.sweep(
            {"rho": {"min": 0, "max": 21, "count": count}}, times=1, threads=1
        ).members

    finals = sweep(CHECKED)[["x", "y", "z"]].to_array().values.T
    return Setting(finals.ravel().tolist(), lambda: best_time(lambda: sweep(MEMBERS)))


def diffrax_entrant(solver: Any, pack: Any, batch: int | None) -> Entrant:
    def final(rho: Any, tolerance: Any) -> Any:
        run = diffrax.diffeqsolve(
            diffrax.ODETerm(lambda _, state, r: pack(lorenz(state, r))),
            solver,
            0.0,
            1.0,
            None,
            pack([jnp.array(value) for value in (1.0, 0.0, 0.0)]),
            args=rho,
            stepsize_controller=diffrax.PIDController(rtol=tolerance, atol=tolerance / 100),
            adjoint=diffrax.ForwardMode(),
            max_steps=None,
            throw=False,
        )
        return jnp.concatenate(jax.tree.leaves(run.ys), axis=None)

    @jax.jit
    def finals(rhos: Any, tolerance: Any) -> Any:
        return jax.lax.map(
            lambda rho: final(rho, tolerance), rhos, batch_size=min(batch or len(rhos), len(rhos))
        )

    few, many = jnp.linspace(0, 21, CHECKED), jnp.linspace(0, 21, MEMBERS)

    def at_tolerance(tolerance: float) -> Setting:
        def seconds() -> float:
            finals(many, tolerance).block_until_ready()
            return best_time(lambda: finals(many, tolerance).block_until_ready())

        return Setting(finals(few, tolerance).ravel().tolist(), seconds)

    return Entrant(
        f"Diffrax {type(solver).__name__}, {pack.__name__}, vmap of {batch or 'all'}", at_tolerance
    )


def ensemble() -> dict[str, float]:
    exact = np.array(
        [
            solve_ivp(
                lambda _, state, r: lorenz(state, r),
                (0, 1),
                [1, 0, 0],
                "DOP853",
                args=(rho,),
                rtol=1e-13,
                atol=1e-15,
            ).y[:, -1]
            for rho in np.linspace(0, 21, CHECKED)
        ]
    ).ravel()

    def error(found: Sequence[float]) -> float:
        return float(np.abs(found - exact).max() / np.abs(exact).max())

    ways = [(diffrax.Dopri8(), jnp.stack), (diffrax.Dopri8(), tuple), (diffrax.Tsit5(), tuple)]
    seconds = race(
        {
            "saltus": [Entrant("Saltus", saltus_setting)],
            "whole": [diffrax_entrant(*way, None) for way in ways[:2]],
            "batched": [diffrax_entrant(*way, batch) for way in ways for batch in (8, 250)],
        },
        error,
    )
    return {
        "ensemble_vs_diffrax": min(seconds["whole"], seconds["batched"]) / seconds["saltus"],
        "ensemble_vs_one_vmap": seconds["whole"] / seconds["saltus"],
        "ensemble_seconds": seconds["saltus"],
    }
