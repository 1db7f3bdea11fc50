"""TORAX's start, step and outputs with their derivatives, as march::Maps describes them."""

import json
import re
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torax
from torax import experimental

from .._errors import InputError, NumericalError, warn
from .config import make_config
from .guard import guard_trapped_fraction
from .parameters import Parameters
from .state import AXES, Layout, profiles_of, scalars_of

START, STEP, OUTPUTS = range(3)
PROBE = re.compile(r"\b(\w+)\(\s*([0-9.]+(?:[eE][-+]?\d+)?)\s*\)")


class Simulator:
    """One configuration. It keeps its compiled functions, which take long to make."""

    def __init__(self, text: str, folder: str, start: float | None, step: float | None) -> None:
        if not guard_trapped_fraction():
            warn(
                f"TORAX {torax.__version__} is not the version that Saltus was checked against, "
                "so tangents may fail; use the adjoint"
            )
        self.config = make_config(text, folder, start, step)
        self.step = experimental.make_step_fn(self.config)
        self.parameters = Parameters(self.step.runtime_params_provider, json.loads(text))
        first = jax.eval_shape(experimental.get_initial_state_and_post_processed_outputs, self.step)
        self.layout = Layout(first)
        blank = self.layout.unpack(np.ones(self.layout.size))
        self.scalars = list(scalars_of(blank))
        self.profiles = {name: row[:2] for name, row in profiles_of(blank).items()}
        mesh = self.step.geometry_provider.torax_mesh
        self.axes = [mesh.cell_centers, mesh.face_centers, np.r_[0, mesh.cell_centers, 1]]
        self.compiled = cache(self._compile)

    def _outputs(self, pair: Any, probes: tuple[tuple[str, float], ...]) -> tuple[Any, Any]:
        profiles = profiles_of(pair)
        at = [
            jnp.interp(rho, self.axes[profiles[name][1]], profiles[name][2]) for name, rho in probes
        ]
        scalars = [jnp.asarray(value, float) for value in (*scalars_of(pair).values(), *at)]
        return jnp.stack(scalars), jnp.concatenate([row[2] for row in profiles.values()])

    def _advance(
        self, which: int, given: tuple[int, ...], length: Any, values: Any, state: Any
    ) -> Any:
        provider = self.parameters.provider(values, given)
        if which == START:
            pair = experimental.get_initial_state_and_post_processed_outputs(
                self.step, runtime_params_overrides=provider
            )
        else:
            pair = self.step(
                *self.layout.unpack(state), max_dt=length, runtime_params_overrides=provider
            )
        return self.layout.pack(pair)

    def _compile(self, kind: str, which: int, choice: Any, free: tuple[int, ...]) -> Any:
        """`choice` has the probes for the outputs, and else the given parameters."""
        end, places = 2 + len(self.parameters.listed), np.array(free, int)

        def moved(point: Any, by_free: Any, state: Any) -> Any:
            if which == OUTPUTS:
                return self._outputs(self.layout.unpack(state), choice)[0]
            return self._advance(
                which, choice, point[1], point[2:end].at[places].set(by_free), state
            )

        def value(point: Any) -> Any:
            if which == OUTPUTS:
                return jnp.concatenate(self._outputs(self.layout.unpack(point[end:]), choice))
            return moved(point, point[2 + places], point[end:])

        def tangent(point: Any, changes: Any) -> Any:
            def along(change: Any) -> Any:
                seeds = change[: len(free)], change[len(free) :]
                return jax.jvp(partial(moved, point), (point[2 + places], point[end:]), seeds)[1]

            return jax.vmap(along)(changes.reshape(len(free), -1))

        def adjoint(point: Any, weights: Any) -> Any:
            pull = jax.vjp(partial(moved, point), point[2 + places], point[end:])[1]
            return jnp.concatenate(pull(weights))

        functions: dict[str, Callable[..., Any]] = {
            "value": value,
            "tangent": tangent,
            "adjoint": adjoint,
        }
        return jax.jit(functions[kind])


find_simulator = lru_cache(maxsize=4)(Simulator)


class Maps:
    def __init__(
        self, simulator: Simulator, probes: Any, given: list[int], free: list[int]
    ) -> None:
        self._simulator, self._free = simulator, tuple(free)
        self._choices = tuple(given), tuple(given), probes

    def value(self, which: int, point: Any, _: Any) -> Any:
        simulator = self._simulator
        found = np.asarray(simulator.compiled("value", which, self._choices[which], ())(point))
        if which != OUTPUTS:
            error = simulator.step.check_for_errors(*simulator.layout.unpack(found))
            if error != torax.SimError.NO_ERROR:
                cause = error.name.lower().replace("_", " ")
                raise NumericalError(
                    f"at time {found[0]:.10g}, TORAX stops with '{cause}'; take a smaller "
                    "time.step, or check the parameters"
                )
        return found

    def _derivative(self, kind: str, which: int, point: Any, seeds: Any) -> Any:
        return np.asarray(
            self._simulator.compiled(kind, which, self._choices[which], self._free)(point, seeds)
        )

    def tangent(self, which: int, point: Any, changes: Any) -> Any:
        return self._derivative("tangent", which, point, changes)

    def adjoint(self, which: int, point: Any, weights: Any) -> Any:
        return self._derivative("adjoint", which, point, weights)


class Driver:
    """What python/native/torax.cpp reads. `expressions` get their profiles at a radius quoted."""

    def __init__(
        self,
        text: str,
        folder: str,
        start: float | None,
        step: float | None,
        expressions: list[str],
        probes: list[str],
    ) -> None:
        simulator = find_simulator(text, folder, start, step)
        numerics, solver = simulator.config.numerics, simulator.config.solver
        if np.ptp(numerics.fixed_dt.value) > 0:
            raise InputError(
                "TORAX's own step is driven at one length, but 'fixed_dt' varies; set time.step"
            )
        self.start, self.stop = float(numerics.t_initial), float(numerics.t_final)
        self.step = float(numerics.fixed_dt.value[0])
        self.accuracy = max(1e-12, getattr(solver, "residual_tol", 0) / 100)
        self.states, self.parameters = simulator.layout.size, simulator.parameters.listed
        self.axes = [
            (name, places.tolist()) for name, places in zip(AXES, simulator.axes, strict=True)
        ]
        self.arrays = [(name, *row) for name, row in simulator.profiles.items()]

        wanted: dict[str, tuple[str, float]] = {}

        def take(found: re.Match[str]) -> str:
            if found[1] not in simulator.profiles:
                return found[0]
            if not 0 <= float(found[2]) <= 1:
                raise InputError(f"the radius in '{found[0]}' is outside 0 to 1; correct it")
            wanted[found[0]] = found[1], float(found[2])
            return f"'{found[0]}'"

        self.expressions = [PROBE.sub(take, each) for each in expressions]
        for name in probes:
            PROBE.sub(take, name)
        self.outputs = [*simulator.scalars, *wanted]
        self.maps = partial(Maps, simulator, tuple(wanted.values()))
