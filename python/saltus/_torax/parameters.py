"""The numbers of TORAX's runtime parameters, under the names that a plasma case gives them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from torax import experimental

from .config import number_key

# A configuration's sections, as the provider calls them. The others hold settings, as does most of
# numerics.
SECTIONS = {
    "profile_conditions": "profile_conditions",
    "plasma_composition": "plasma_composition",
    "sources": "sources",
    "transport": "transport_model",
    "pedestal": "pedestal",
    "neoclassical": "neoclassical",
    "mhd": "mhd",
    "edge": "edge",
    "numerics": "numerics",
}

Path = tuple[Any, ...]


@dataclass
class Group:
    """One number, waveform or profile."""

    path: Path
    names: list[str]
    values: list[float]
    update: Callable[[Any], Any]


def spelled(number: float, table: Any) -> str:
    """As in the configuration's keys, or else as short as can be."""
    keys = [key for key in table if number_key(key) == number] if isinstance(table, dict) else []
    return str(keys[0]) if keys else repr(float(number)).removesuffix(".0")


def waveform(node: Any, path: Path, name: str, written: Any) -> Group:
    is_constant = len(node.time) == 1 and not isinstance(written, (dict, list))
    table = written[0] if isinstance(written, list) else written
    names = [name] if is_constant else [f"{name}.{spelled(t, table)}" for t in node.time]
    return Group(
        path,
        names,
        node.value.tolist(),
        lambda values: experimental.TimeVaryingScalarUpdate(value=values),
    )


def profile(node: Any, path: Path, name: str, written: Any) -> Group:
    knots = sorted(node.value.items())
    radii = np.unique(np.concatenate([rho for _, (rho, _) in knots]))
    names: list[str] = []
    for time, (rho, _) in knots:
        row = written.get(spelled(time, written)) if isinstance(written, dict) else None
        if isinstance(row, dict) or len(knots) > 1:
            names += [f"{name}.{spelled(time, written)}.{spelled(r, row)}" for r in rho]
        elif isinstance(written, (dict, list)):
            names += [f"{name}.{spelled(r, written)}" for r in rho]
        else:
            names += [name] if len(rho) == 1 else [f"{name}.{spelled(r, None)}" for r in rho]

    def update(values: Any) -> Any:
        parts = jnp.split(values, np.cumsum([len(rho) for _, (rho, _) in knots])[:-1])
        rows = [
            jnp.interp(radii, rho, part) for (_, (rho, _)), part in zip(knots, parts, strict=True)
        ]
        return experimental.TimeVaryingArrayUpdate(
            value=jnp.stack(rows), rho_norm=jnp.asarray(radii)
        )

    return Group(path, names, [float(v) for _, (_, values) in knots for v in values], update)


def groups_in(node: Any, path: Path, name: str, written: Any) -> Iterator[Group]:
    kind = type(node).__name__
    children: list[tuple[Any, Any]] = []
    if isinstance(node, float):
        yield Group(path, [name], [node], lambda values: values[0])
    elif kind == "TimeVaryingScalar":
        if not node.is_bool_param and np.isfinite(node.value).all():
            yield waveform(node, path, name, written)
    elif kind == "TimeVaryingArray":
        # An update is always linear between the radii.
        if written is not None and node.rho_interpolation_mode.name == "PIECEWISE_LINEAR":
            yield profile(node, path, name, written)
    elif hasattr(node, "_jit_dynamic_kwarg_names"):
        children = [(key, getattr(node, key)) for key in node._jit_dynamic_kwarg_names()]
    elif isinstance(node, (Mapping, list, tuple)):
        children = list(node.items() if isinstance(node, Mapping) else enumerate(node))
    for key, child in children:
        table = dict(enumerate(written)) if isinstance(written, list) else written
        inner = table.get(key) if isinstance(table, dict) else None
        yield from groups_in(child, (*path, key), f"{name}.{key}", inner)


def node_at(node: Any, path: Path) -> Any:
    for key in path:
        node = node[key] if isinstance(node, (Mapping, list, tuple)) else getattr(node, str(key))
    return node


class Parameters:
    def __init__(self, provider: Any, written: Mapping[str, Any]) -> None:
        self._provider = provider
        self._groups = [
            group
            for section, own in SECTIONS.items()
            for group in groups_in(getattr(provider, own), (own,), section, written.get(section))
            if np.isfinite(group.values).all()
            and (section != "numerics" or group.path[1] == "resistivity_multiplier")
        ]
        self.listed = [pair for g in self._groups for pair in zip(g.names, g.values, strict=True)]

    def provider(self, values: Any, given: tuple[int, ...]) -> Any:
        """Return TORAX's provider, with the groups that hold a given parameter from `values`."""
        paths, updates, first = [], [], 0
        for group in self._groups:
            end = first + len(group.names)
            if any(first <= i < end for i in given):
                paths.append(group.path)
                updates.append(group.update(values[first:end]))
            first = end
        if not paths:
            return self._provider
        return self._provider.update_provider(
            lambda p: [node_at(p, path) for path in paths], updates
        )
