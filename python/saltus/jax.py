"""A case as a function that `jit`, `grad`, `jvp` and `vmap` take."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from numpy.typing import ArrayLike

from ._case import Case
from ._errors import InputError
from ._functions import Simulation

__all__ = ["function"]


def function(
    case: Case, outputs: str | Sequence[str] | None = None, times: ArrayLike | None = None
) -> Callable[[Any], jax.Array]:
    """Return the objective, or `outputs` at `times`, as a function of the free parameters.

    It takes a vector in the case's order, or a dict by name. Outputs have the shape of `times`,
    and then one more axis if `outputs` is a list. Without `times` they are those at the end.
    """
    simulation = Simulation(case, outputs, times)
    count = len(simulation.names)

    def like(x: jax.Array, *more: int) -> Any:
        return jax.ShapeDtypeStruct((*simulation.shape, *more), x.dtype)  # type: ignore[no-untyped-call]

    @jax.custom_jvp
    def simulate(x: jax.Array) -> Any:
        def value(at: Any) -> Any:
            return simulation.value(at).astype(at.dtype)

        return jax.pure_callback(value, like(x), x, vmap_method="sequential")

    @simulate.defjvp
    def push(point: tuple[jax.Array], change: tuple[jax.Array]) -> Any:
        def both(at: Any) -> Any:
            return tuple(part.astype(at.dtype) for part in simulation.linearise(at))

        (x,) = point
        value, jacobian = jax.pure_callback(
            both, (like(x), like(x, count)), x, vmap_method="sequential"
        )
        return value, jacobian @ change[0]

    def call(values: Any) -> jax.Array:
        x = jnp.asarray(simulation.ordered(values) if isinstance(values, Mapping) else values)
        if x.shape != (count,):
            raise InputError(
                f"the parameters have the shape {x.shape}; give one number for each of "
                f"{', '.join(simulation.names)}"
            )
        return jnp.asarray(simulate(x.astype(jnp.result_type(x, float))))

    return call
