"""Forward derivatives through TORAX's Newton solver are NaN without this.

Its trapped fraction takes the root of the inverse aspect ratio, which is 0 on the axis, and JAX
multiplies that infinite slope by an explicit zero.
"""

import hashlib
import inspect
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp

# Of the function's source in TORAX 1.4.3.
CHECKED = "25f06659088869487c4d5aa1d56bdf2c42be92ff88e3de39f0e17095dfa060ed"


def guard_trapped_fraction() -> bool:
    """Return whether the guard is in place. Any other source is left alone."""
    try:
        from torax._src.neoclassical.formulas import formulas

        original = formulas.calculate_f_trap
        if original.__module__ == __name__:
            return True
        source = inspect.getsource(original)
    except (ImportError, AttributeError, OSError):
        return False
    if hashlib.sha256(source.encode()).hexdigest() != CHECKED:
        return False

    def guarded(geo: Any) -> Any:
        """The same numbers, from the same function; the axis alone loses its slope."""

        def at(epsilon: Any, delta: Any) -> Any:
            return original(SimpleNamespace(epsilon_face=epsilon, delta_face=delta))

        is_off_axis = geo.epsilon_face > 0
        moving = at(jnp.where(is_off_axis, geo.epsilon_face, 0.5), geo.delta_face)
        still = at(*jax.lax.stop_gradient((geo.epsilon_face, geo.delta_face)))
        return jnp.where(is_off_axis, moving, still)

    guarded.__wrapped__ = original  # type: ignore[attr-defined]
    formulas.calculate_f_trap = guarded
    return True
