"""Numbers that are not known yet. NumPy's functions on them write a formula down."""

import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

# In terms of what both kinds of formula have.
REWRITES: dict[str, Callable[..., Any]] = {
    "greater": lambda a, b: np.less(b, a),
    "greater_equal": lambda a, b: np.less_equal(b, a),
    "not_equal": lambda a, b: np.logical_not(np.equal(a, b)),
    "positive": lambda a: a * 1,
    "square": lambda a: a * a,
    "reciprocal": lambda a: 1 / a,
    "fabs": np.absolute,
    "float_power": np.power,
    "bitwise_and": np.logical_and,
    "bitwise_or": np.logical_or,
    "invert": np.logical_not,
    "clip": lambda a, a_min=None, a_max=None, min=None, max=None: clip(
        clip(a, a_min, a_max), min, max
    ),
    "amax": np.max,
    "amin": np.min,
    "mean": lambda a, axis=None: np.sum(a, axis) / (a.size if axis is None else a.shape[axis]),
    "shape": lambda a: a.shape,
    "ndim": lambda a: len(a.shape),
    "size": lambda a: a.size,
    "diff": lambda a: a[..., 1:] - a[..., :-1],
    "remainder": lambda a, b: a - b * np.floor(a / b),
    "deg2rad": lambda a: a * (np.pi / 180),
    "rad2deg": lambda a: a * (180 / np.pi),
    "norm": lambda x, *, axis=None: np.sqrt(np.sum(x * x, axis)),
    "outer": lambda a, b: np.ravel(a)[:, None] * np.ravel(b),
    "any": lambda a, axis=None: np.max(a != 0, axis) > 0,
    "all": lambda a, axis=None: np.min(a != 0, axis) > 0,
    "append": lambda arr, values: np.concatenate([np.ravel(arr), np.ravel(values)]),
    "empty_like": lambda a: np.zeros_like(a),
    "ones_like": lambda a: np.zeros_like(a) + 1,
    "full_like": lambda a, fill_value: np.zeros_like(a) + fill_value,
    "interp": lambda x, xp, fp: interpolate(x, xp, fp),
}
TRUTHS = {"less", "less_equal", "equal", "logical_and", "logical_or", "logical_not"}
METHODS = {
    "sum",
    "prod",
    "mean",
    "min",
    "max",
    "cumsum",
    "clip",
    "copy",
    "dot",
    "ravel",
    "transpose",
    "any",
    "all",
}
OWN_ARRAYS = "a plain array cannot hold a formula; start from np.zeros_like(STATE), or use np.stack"


def interpolate(x: Any, knots: Any, values: Any) -> Any:
    total = values[0]
    for k in range(len(knots) - 1):
        share = np.clip((x - knots[k]) / (knots[k + 1] - knots[k]), 0, 1)
        total = total + share * (values[k + 1] - values[k])
    return total


def call_simply(function: Any, name: str, *arguments: Any, **options: Any) -> Any:
    """Call our form of a NumPy function, which has fewer options."""
    try:
        inspect.signature(function).bind(*arguments, **options)
    except (TypeError, ValueError) as error:
        if isinstance(error, TypeError):
            raise TypeError(f"NumPy's {name} takes fewer options in a model: {error}") from None
    return function(*arguments, **options)


def call_user(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except ValueError as error:
        if "setting an array element" in str(error):
            raise TypeError(OWN_ARRAYS) from error
        raise


def is_truth(value: Any) -> bool:
    return value._is_truth if isinstance(value, Formula) else np.asarray(value).dtype == bool


def clip(value: Any, low: Any, high: Any) -> Any:
    value = value if low is None else np.maximum(value, low)
    return value if high is None else np.minimum(value, high)


class Formula(NDArrayOperatorsMixin):
    _is_truth = False

    @property
    def shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    def _part(self, index: Any) -> "Formula":
        raise NotImplementedError

    def __getitem__(self, index: Any) -> "Formula":
        part = self._part(index)
        part._is_truth = self._is_truth
        return part

    def __index__(self) -> NoReturn:
        raise TypeError("a formula cannot be an index or a count; use np.where(test, a, b)")

    def __copy__(self) -> Any:
        return np.copy(self)

    def __deepcopy__(self, memo: object) -> Any:
        return np.copy(self)

    def _apply(self, name: str, function: Any, *arguments: Any, **options: Any) -> Any:
        """Return None if this kind of formula lacks the function."""
        raise NotImplementedError

    def _assign(self, value: "Formula") -> None:
        raise NotImplementedError

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a single number has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Formula"]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return f"<a formula of shape {self.shape}>"

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "this value is not known while the model is written down; in place of if, and, or, min "
            "and max, use np.where(test, a, b), &, |, np.minimum and np.maximum"
        )

    def __float__(self) -> NoReturn:
        raise TypeError(
            "this value is not known while the model is written down; use NumPy's functions and "
            "not those of math, and build arrays with np.stack, np.concatenate or np.zeros_like"
        )

    def __getattr__(self, name: str) -> Any:
        """Methods such as `sum`, and those that NumPy calls on the items of an array of objects."""
        if name in METHODS or (
            isinstance(getattr(np, name, None), np.ufunc) and not name.startswith("_")
        ):
            return partial(getattr(np, name), self)
        raise AttributeError(
            f"a formula has no '{name}'; use NumPy's function of that name, if there is one"
        )

    def _call(self, function: Any, *arguments: Any, **options: Any) -> Any:
        name = function.__name__
        if name in REWRITES:
            return call_simply(REWRITES[name], name, *arguments, **options)
        are_truths = isinstance(function, np.ufunc) and all(map(is_truth, arguments))
        if are_truths and name == "add":
            return np.logical_or(*arguments)
        found = self._apply(name, function, *arguments, **options)
        if found is None:
            raise TypeError(
                f"the function {name} cannot be used in this model; write it with other functions"
            )
        found._is_truth = name in TRUTHS or (are_truths and name == "multiply")
        return found

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        (out,) = options.pop("out", (None,))
        if method != "__call__" or options:
            raise TypeError(f"np.{ufunc.__name__} takes only its operands in a model")
        found = self._call(ufunc, *inputs)
        # As with Python's numbers, += on a single one leaves its other names alone.
        if out is None or (out is inputs[0] and isinstance(out, Formula) and not out.shape):
            return found
        if not isinstance(out, Formula):
            raise TypeError(OWN_ARRAYS)
        out._assign(found)
        return out

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return self._call(function, *arguments, **options)
