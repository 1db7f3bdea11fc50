"""Numbers that are not known yet. NumPy's functions on them write a formula down."""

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
    "clip": lambda a, a_min, a_max: clip(a, a_min, a_max),
    "amax": np.max,
    "amin": np.min,
    "mean": lambda a, axis=None: np.sum(a, axis) / (a.size if axis is None else a.shape[axis]),
    "shape": lambda a: a.shape,
    "ndim": lambda a: len(a.shape),
    "size": lambda a: a.size,
    "diff": lambda a: a[..., 1:] - a[..., :-1],
}


def clip(value: Any, low: Any, high: Any) -> Any:
    value = value if low is None else np.maximum(value, low)
    return value if high is None else np.minimum(value, high)


class Formula(NDArrayOperatorsMixin):
    @property
    def shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    def __getitem__(self, index: Any) -> "Formula":
        raise NotImplementedError

    def _apply(self, name: str, function: Any, *arguments: Any, **options: Any) -> Any:
        """Return None if this kind of formula lacks the function."""
        raise NotImplementedError

    def _assign(self, value: "Formula") -> "Formula":
        """Return what `+=` leaves under its name."""
        return value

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
        if name in ("sum", "mean", "min", "max", "cumsum", "clip", "copy", "dot", "ravel") or (
            isinstance(getattr(np, name, None), np.ufunc) and not name.startswith("_")
        ):
            return partial(getattr(np, name), self)
        raise AttributeError(
            f"a formula has no '{name}'; use NumPy's function of that name, if there is one"
        )

    def _call(self, function: Any, *arguments: Any, **options: Any) -> Any:
        name = function.__name__
        if name in REWRITES:
            return REWRITES[name](*arguments, **options)
        found = self._apply(name, function, *arguments, **options)
        if found is None:
            raise TypeError(
                f"np.{name} cannot be used in this model; write it with other functions"
            )
        return found

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        (out,) = options.pop("out", (None,))
        if method != "__call__" or options:
            raise TypeError(f"np.{ufunc.__name__} takes only its operands in a model")
        found = self._call(ufunc, *inputs)
        return out._assign(found) if isinstance(out, Formula) else found

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return self._call(function, *arguments, **options)
