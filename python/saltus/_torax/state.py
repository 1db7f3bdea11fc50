"""TORAX's state as one vector, and what a trace keeps of it."""

import dataclasses
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

AXES = ("rho_cell_norm", "rho_face_norm", "rho_norm")
CELL, FACE, WHOLE = range(3)
# The time, the solver's status and the step's length stand first, for the engine to read.
HEAD = 3


class Layout:
    """Of the pair of a SimState and its post-processed outputs."""

    def __init__(self, example: Any) -> None:
        with_paths, self._tree = jax.tree.flatten_with_path(example)
        self._leaves = [leaf for _, leaf in with_paths]
        # No parameter moves the clock, and a step gets its geometry from the provider. Explicit
        # zero tangents of the geometry would meet infinite slopes on the axis.
        self._is_still = [
            path[0].idx == 0 and path[1].name in ("t", "dt", "geometry") for path, _ in with_paths
        ]
        self.size = HEAD + sum(math.prod(leaf.shape) for leaf in self._leaves)

    def pack(self, pair: Any) -> Any:
        state = pair[0]
        head = [state.t, state.solver_numeric_outputs.solver_error_state, state.dt]
        parts = zip([*head, *jax.tree.leaves(pair)], [True] * HEAD + self._is_still, strict=True)
        return jnp.concatenate(
            [jnp.ravel(held(part, still)).astype(float) for part, still in parts]
        )

    def unpack(self, vector: Any) -> Any:
        """Takes NumPy's arrays too, and then gives such."""
        leaves, first = [], HEAD
        for leaf, still in zip(self._leaves, self._is_still, strict=True):
            end = first + math.prod(leaf.shape)
            leaves.append(held(vector[first:end].reshape(leaf.shape).astype(leaf.dtype), still))
            first = end
        return jax.tree.unflatten(self._tree, leaves)


def held(value: Any, is_still: bool) -> Any:
    return jax.lax.stop_gradient(value) if is_still and not isinstance(value, np.ndarray) else value


def scalars_of(pair: Any) -> dict[str, Any]:
    state, post = pair
    found = dict(vars(state.solver_numeric_outputs)) | {
        "Ip": state.core_profiles.Ip_profile_face[-1]
    }
    # TORAX marks a rational surface that does not exist with minus infinity, and Saltus with 0.
    return found | {
        each.name: jnp.maximum(value, 0.0) if each.name.startswith("rho_q_") else value
        for each in dataclasses.fields(post)
        if getattr(value := getattr(post, each.name), "shape", None) == ()
        and value.dtype.kind == "f"
    }


def profiles_of(pair: Any) -> dict[str, tuple[str, int, Any]]:
    """Return each one's unit, axis and values, by TORAX's name for the output."""
    state = pair[0]
    core, transport, geometry = state.core_profiles, state.core_transport, state.geometry
    evolved = {"T_e": "keV", "T_i": "keV", "n_e": "m^-3", "n_i": "m^-3", "psi": "Wb"}
    return {
        name: (unit, WHOLE, getattr(core, name).cell_plus_boundaries())
        for name, unit in evolved.items()
    } | {
        "q": ("", FACE, core.q_face),
        "magnetic_shear": ("", FACE, core.s_face),
        "j_total": ("A/m^2", CELL, core.j_total),
        "Z_eff": ("", CELL, core.Z_eff),
        "chi_turb_e": ("m^2/s", FACE, transport.chi_face_el),
        "chi_turb_i": ("m^2/s", FACE, transport.chi_face_ion),
        "D_turb_e": ("m^2/s", FACE, transport.d_face_el),
        "V_turb_e": ("m/s", FACE, transport.v_face_el),
        "R_in": ("m", FACE, geometry.R_in_face),
        "R_out": ("m", FACE, geometry.R_out_face),
        "elongation": ("", FACE, geometry.elongation_face),
        "delta": ("", FACE, geometry.delta_face),
    }
