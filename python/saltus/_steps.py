"""A model whose time step is written in Python, and then runs as machine code."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import reduce
from itertools import accumulate
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import InputError
from ._formula import Formula, call_simply, call_user

Ids = NDArray[np.uint32]
Function = Callable[[Any], Mapping[str, Any]]

# These only move numbers about, so they serve for the nodes as they are. Node 0 is the number 0.
MOVES = {
    "copy",
    "ravel",
    "reshape",
    "transpose",
    "roll",
    "flip",
    "repeat",
    "tile",
    "broadcast_to",
    "zeros_like",
    "squeeze",
    "expand_dims",
}
JOINS = {"stack", "concatenate", "hstack", "vstack"}
FOLDS = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}


class Nodes(Formula):
    """An array of a graph's nodes."""

    def __init__(self, graph: _native.Graph, ids: Any) -> None:
        self._graph, self._ids = graph, np.asarray(ids, np.uint32)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._ids.shape

    @property
    def T(self) -> "Nodes":
        return Nodes(self._graph, self._ids.T)

    def reshape(self, *shape: Any) -> "Nodes":
        return Nodes(self._graph, self._ids.reshape(*shape))

    def flatten(self) -> "Nodes":
        return Nodes(self._graph, self._ids.flatten())

    def _part(self, index: Any) -> "Nodes":
        return Nodes(self._graph, self._ids[known(index)])

    def __setitem__(self, index: Any, value: Any) -> None:
        self._ids[known(index)] = ids_of(self._graph, value)

    def _assign(self, value: Formula) -> None:
        self[...] = value

    def _apply(self, name: str, function: Any, *arguments: Any, **options: Any) -> Any:
        graph = self._graph
        if np.dtype(options.pop("dtype", None)) != np.float64:
            raise TypeError(f"all numbers in a model are float64; leave dtype out of np.{name}")
        if name in MOVES:
            return Nodes(graph, function(self._ids, *arguments[1:], **options))
        if name in JOINS:
            parts = [ids_of(graph, part) for part in arguments[0]]
            return Nodes(graph, function(parts, *arguments[1:], **options))
        if name == "cumsum" and self.ndim == 1 and len(arguments) == 1 and not options:
            return np.stack(list(accumulate(self)))
        if name in FOLDS:
            return call_simply(self._fold, name, FOLDS[name], *arguments[1:], **options)
        if options:
            return None
        if name in ("matmul", "dot"):
            a, b = (Nodes(graph, ids_of(graph, each)) for each in arguments)
            if not (1 <= a.ndim <= 2 and 1 <= b.ndim <= 2 and a.shape[-1] == b.shape[0]):
                raise TypeError(
                    f"the shapes {a.shape} and {b.shape} have no matrix product in a model"
                )
            return (a * b).sum(-1) if b.ndim == 1 else (a[..., None] * b).sum(-2)
        if not isinstance(function, np.ufunc) and (name != "where" or len(arguments) != 3):
            return None
        operands = np.broadcast_arrays(*(ids_of(graph, each) for each in arguments))
        found = graph.apply(name, [np.array(each).ravel() for each in operands])
        return None if found is None else Nodes(graph, found.reshape(operands[0].shape))

    def _fold(self, operation: Any, axis: int | None = None) -> Any:
        ids = self._ids.ravel() if axis is None else np.moveaxis(self._ids, axis, 0)
        return reduce(operation, Nodes(self._graph, ids))


def known(index: Any) -> Any:
    for part in index if isinstance(index, tuple) else (index,):
        if isinstance(part, Formula):
            part.__index__()
    return index


def ids_of(graph: _native.Graph, value: Any) -> Ids:
    if isinstance(value, Nodes):
        if value._graph is not graph:
            raise TypeError(
                "this value is left over from another model; keep only plain numbers between calls"
            )
        return value._ids
    if isinstance(value, np.ndarray) and value.dtype == object:
        return ids_of(graph, value.tolist())
    if isinstance(value, (list, tuple)):
        return np.array([ids_of(graph, item) for item in value], np.uint32)
    if np.asarray(value).dtype.kind not in "biuf":
        raise TypeError(f"{value!r} is no real number")
    numbers = np.asarray(value, np.float64)
    return graph.constants(numbers.ravel()).reshape(numbers.shape)


def element_names(arrays: Mapping[str, Any]) -> list[str]:
    return [
        f"{name}[{','.join(map(str, index))}]" if index else name
        for name, array in arrays.items()
        for index in np.ndindex(array.shape)
    ]


def joined(arrays: Mapping[str, Ids]) -> Ids:
    return np.concatenate([np.empty(0, np.uint32), *(each.ravel() for each in arrays.values())])


@dataclass(frozen=True)
class StepModel:
    """A time step of your own.

    `start`, `step` and `outputs` each take `now` and return a dict of numbers or arrays. `now` has
    `time`, `dt`, and each parameter, input and state by its name. `start` gives the first state,
    and may be a dict itself. `step` gives the next one. By default the outputs are the states.

    Each is called once, on formulas: use NumPy's functions, and `np.where` in place of `if`.
    """

    start: Function | Mapping[str, ArrayLike]
    step: Function
    _: KW_ONLY
    step_size: float
    parameters: Mapping[str, ArrayLike] = field(default_factory=dict)
    inputs: Sequence[str] | Mapping[str, int | tuple[int, ...]] = ()
    """Their names, or for arrays their shapes by name."""
    outputs: Function | None = None
    whole_steps: bool = False
    """For a discrete map: no step is cut short."""
    name: str = "StepModel"

    def _trace(self) -> "Traced":
        return Traced(self)


class Traced:
    """What the engine reads. The point is laid out as march::Maps says."""

    def __init__(self, model: StepModel) -> None:
        if not 0 < model.step_size < math.inf:
            raise InputError(f"step_size is {model.step_size}; give a positive number")
        self.name, self.step_size, self.whole_steps = model.name, model.step_size, model.whole_steps
        self.graph = _native.Graph()
        self._known: dict[str, Ids] = {}
        given = [model.inputs] if isinstance(model.inputs, str) else model.inputs
        inputs = [(k, np.zeros(given[k] if isinstance(given, Mapping) else ())) for k in given]
        self.input_names = element_names(dict(inputs))
        values = {name: np.asarray(value, np.float64) for name, value in model.parameters.items()}
        for name in ("time", "dt"):
            self._declare(name, ())
        for name, value in (*inputs, *values.items()):
            self._declare(name, value.shape)
        numbers = (number for value in values.values() for number in value.ravel().tolist())
        self.parameters = list(zip(element_names(values), numbers, strict=True))

        start = self._call("start", model.start)
        for name, ids in start.items():
            self._declare(name, ids.shape)
        after = self._call("step", model.step)
        if after.keys() != start.keys():
            raise InputError(
                f"'step' returns {', '.join(after)}, but the states are {', '.join(start)}; "
                "return each of them"
            )
        for name, ids in start.items():
            if after[name].shape != ids.shape:
                raise InputError(
                    f"'step' gives '{name}' the shape {after[name].shape}, and 'start' "
                    f"{ids.shape}; give it one"
                )
        states = {name: self._known[name] for name in start}
        outputs = self._call("outputs", model.outputs) if model.outputs else states
        self.point, self.start, self.outputs = joined(self._known), joined(start), joined(outputs)
        self.step = joined({name: after[name] for name in start})
        self.state_names, self.output_names = element_names(start), element_names(outputs)

    def _declare(self, name: str, shape: tuple[int, ...]) -> None:
        if name in self._known:
            raise InputError(
                f"'{name}' names two things among time, dt, the inputs, parameters and states; "
                "rename one"
            )
        self._known[name] = self.graph.symbols(math.prod(shape)).reshape(shape)

    def _call(self, role: str, function: Any) -> dict[str, Ids]:
        now = SimpleNamespace(
            **{k: Nodes(self.graph, ids.copy()) for k, ids in self._known.items()}
        )
        found = call_user(function, now) if callable(function) else function
        if not isinstance(found, Mapping) or not found:
            raise InputError(f"'{role}' gives {found!r}; return a dict, such as {{'x': 1.0}}")
        return {str(name): ids_of(self.graph, value) for name, value in found.items()}
