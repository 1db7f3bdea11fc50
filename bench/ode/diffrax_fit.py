"""The pelts fit with Diffrax, as a whole process. Prints the objective.

usage: diffrax_fit.py TABLE scipy|optimistix
"""

import sys
from typing import Any

import diffrax
import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)


def main() -> None:
    year, lynx, hare = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1, unpack=True)
    measured = np.stack([hare, lynx], axis=1)
    start = np.array([0.5, 0.02, 0.8, 0.02, 30, 4])

    def rates(_: Any, x: Any, p: Any) -> Any:
        return jnp.stack([(p[0] - p[1] * x[1]) * x[0], (p[3] * x[0] - p[2]) * x[1]])

    def residuals(p: Any, _: Any = None) -> Any:
        run = diffrax.diffeqsolve(
            diffrax.ODETerm(rates),
            diffrax.Tsit5(),
            year[0],
            year[-1],
            0.01,
            p[4:],
            args=p,
            saveat=diffrax.SaveAt(ts=year),
            stepsize_controller=diffrax.PIDController(rtol=1e-9, atol=1e-11),
            adjoint=diffrax.ForwardMode(),
            throw=False,
        )
        return (run.ys - measured).ravel()

    if sys.argv[2] == "scipy":
        from scipy.optimize import least_squares

        # One compilation serves both, and compiling is most of the time.
        both = jax.jit(jax.jacfwd(lambda p: (residuals(p),) * 2, has_aux=True))
        fit = least_squares(
            lambda p: np.asarray(both(p)[1]), start, lambda p: np.asarray(both(p)[0]), x_scale=start
        )
        print(fit.cost)
    else:
        import optimistix

        solver = optimistix.LevenbergMarquardt(rtol=1e-6, atol=1e-8)
        print(optimistix.least_squares(residuals, solver, jnp.array(start)).state.f_info.as_min())


if __name__ == "__main__":
    main()
