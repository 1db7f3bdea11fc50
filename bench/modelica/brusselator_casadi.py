"""The model of brusselator.mo in CasADi, in the settings that may be its fastest."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import casadi
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

SIDE = 32
SWITCH, STOP = 1.1, 11.5
PARAMETERS = np.array([3.4, 1.0, 10.0, 5.0])
PROBE = (10, 20)  # The cell of u, counted from 1, whose final value is differentiated.


@dataclass
class Way:
    solver: str = "cvodes"
    options: dict[str, Any] = field(default_factory=dict)
    scalar: bool = True  # SX, or else MX with a sparse matrix for the diffusion.
    adjoint: bool = False


# Leaving the states' effect on the sensitivities to the iteration saves a second Jacobian.
PLAIN = {"second_order_correction": False}
WAYS = {
    "CVODES, forward, MX": Way(options=PLAIN, scalar=False),
    "CVODES, forward, SX": Way(options=PLAIN),
    "CVODES, adjoint": Way(options={"steps_per_checkpoint": 5000}, scalar=False, adjoint=True),
    "IDAS, forward": Way("idas", PLAIN, scalar=False),
}


def equations(scalar: bool) -> tuple[dict[str, Any], Any, int]:
    """Return the equations, the start and the probe's place.

    CasADi's sparse LU does not reorder, so the cells are numbered by minimum degree.
    """
    ring = sparse.diags([1.0, 1.0, -2.0, 1.0, 1.0], [1 - SIDE, -1, 0, 1, SIDE - 1], (SIDE, SIDE))
    laplacian = sparse.kronsum(ring, ring, "csc") * (SIDE - 1) ** 2
    shifted = (sparse.identity(SIDE**2) - laplacian).tocsc()
    places = splu(shifted, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).perm_c
    order = np.argsort(places)
    diffusion = casadi.DM(sparse.csc_matrix(laplacian[order][:, order].sorted_indices()))
    x, y = (cells / (SIDE - 1) for cells in np.divmod(order, SIDE))
    disc = casadi.sparsify(casadi.DM(1.0 * ((x - 0.3) ** 2 + (y - 0.6) ** 2 <= 0.01)))

    kind = casadi.SX if scalar else casadi.MX
    state, p, is_on = kind.sym("x", 2 * SIDE**2), kind.sym("p", 4), kind.sym("on")
    u, v = state[0::2], state[1::2]
    reaction = u * (u * v - p[0])
    rates = casadi.horzcat(
        p[1] + reaction - u + p[2] * (diffusion @ u) + p[3] * is_on * disc,
        p[2] * (diffusion @ v) - reaction,
    )
    start = np.column_stack([22 * (y * (1 - y)) ** 1.5, 27 * (x * (1 - x)) ** 1.5]).ravel()
    probe = 2 * int(places[(PROBE[0] - 1) * SIDE + PROBE[1] - 1])
    return {"x": state, "p": p, "u": is_on, "ode": casadi.vec(rates.T)}, start, probe


def gradient_function(way: Way, tolerance: float) -> Callable[[], list[float]]:
    ode, start, probe = equations(way.scalar)
    options: dict[str, Any] = {"reltol": tolerance, "abstol": tolerance / 100}
    options["max_num_steps"] = 10**6
    options |= {"linear_solver": "csparse", "disable_internal_warnings": True} | way.options
    run = casadi.integrator("run", way.solver, ode, 0, [SWITCH, STOP], options)
    p = casadi.MX.sym("p", len(PARAMETERS))
    final = run(x0=start, p=p, u=casadi.DM([[0, 1]]))["xf"][probe, -1]
    if way.adjoint:
        slopes = casadi.gradient(final, p)
    else:
        slopes = casadi.jtimes(final, p, casadi.DM.eye(len(PARAMETERS)))
    function = casadi.Function("gradient", [p], [slopes])
    return lambda: list(np.array(function(PARAMETERS)).ravel())
