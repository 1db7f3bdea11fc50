"""Transport and source modules of a plasma, written in Python."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial, reduce
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import _native
from ._errors import InputError
from ._formula import Formula, call_user

Module = Callable[[Any, Any], Mapping[str, Any]]
Named = list[tuple[str, _native.Field]]

# As the members of plasma::Transport and plasma::Source.
TRANSPORT = ("chi_i", "chi_e", "D_e", "V_e", "flux_std", "ok")
SOURCE = ("ion_heat", "electron_heat", "particles", "current", "ok")


class Profile(Formula):
    """A number, or one for each cell or face."""

    def __init__(self, native: _native.Field, is_slice: bool = False) -> None:
        self._field, self._is_slice = native, is_slice

    def _assign(self, value: Formula) -> None:
        if self._is_slice:
            raise TypeError("a part of a profile cannot be changed; use np.where or np.concatenate")
        self._field = field_of(value)

    @property
    def shape(self) -> tuple[int, ...]:
        return () if self._field.size() == 1 else (self._field.size(),)

    def _part(self, index: Any) -> "Profile":
        if isinstance(index, tuple) and len(index) == 2 and index[0] is ...:
            index = index[1]
        places = range(self._field.size())[index]
        if isinstance(places, int):
            return Profile(self._field.slice(places, 1))
        if places.step != 1 or not places:
            raise TypeError("a slice of a profile must take one or more neighbours, in order")
        return Profile(self._field.slice(places.start, len(places)), is_slice=True)

    def _apply(self, name: str, function: Any, *arguments: Any, **options: Any) -> Any:
        if name in ("sum", "max", "min", "cumsum") and arguments[1:] in ((None,), (0,), (-1,)):
            arguments = arguments[:1]
        counts = {
            "where": 3,
            "concatenate": 1,
            "sum": 1,
            "max": 1,
            "min": 1,
            "cumsum": 1,
            "zeros_like": 1,
            "copy": 1,
        }
        if options or len(arguments) != counts.get(name, getattr(function, "nin", 0)):
            raise TypeError(
                f"the function {name} cannot be used so in a module; write it more simply"
            )
        if name in ("zeros_like", "copy"):
            return Profile(self._field if name == "copy" else field_of(np.zeros(self.shape)))
        operands = [
            field_of(each) for each in (arguments[0] if name == "concatenate" else arguments)
        ]
        sizes = sorted({each.size() for each in operands} - {1})
        if len(sizes) > 1 and name != "concatenate":
            raise TypeError(
                f"np.{name} meets profiles of {sizes[0]} and {sizes[1]} points; take all on "
                "cells, or all on faces"
            )
        found = _native.apply_to_fields(name, operands)
        return None if found is None else Profile(found)


def field_of(value: Any) -> _native.Field:
    if isinstance(value, Profile):
        return value._field
    if isinstance(value, (list, tuple)) and any(isinstance(item, Profile) for item in value):
        return field_of(np.concatenate(value))
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "biuf" or numbers.ndim > 1 or numbers.size == 0:
        raise TypeError(f"{value!r} is neither a number nor a profile")
    return _native.constant_field(numbers.astype(np.float64).ravel())


def nested(fields: Named) -> SimpleNamespace:
    def inner(outer: Any, name: str) -> Any:
        return vars(outer).setdefault(name, SimpleNamespace())

    root = SimpleNamespace()
    for path, native in fields:
        *owners, name = path.split(".")
        setattr(reduce(inner, owners, root), name, Profile(native))
    return root


def write_down(
    module: Module, keys: tuple[str, ...], plasma: Named, parameters: Named
) -> list[_native.Field]:
    found = call_user(module, nested(plasma), nested(parameters))
    if not isinstance(found, Mapping) or found.keys() - keys:
        what = (
            ", ".join(map(repr, found.keys() - keys)) if isinstance(found, Mapping) else repr(found)
        )
        raise InputError(f"a module returns {what}; return a dict with some of {', '.join(keys)}")
    return [field_of(found.get(key, key == "ok")) for key in keys]


@dataclass(frozen=True, kw_only=True)
class Modules:
    """Physics of your own for a plasma.

    Each function takes `(plasma, parameters)` and returns a dict, in SI units with temperatures in
    eV. It is called on formulas while a run is set up: use NumPy's functions, and `np.where` in
    place of `if`. Both may return `ok`, which is 0 wherever the module does not trust itself.
    """

    transport: Module | None = None
    """Replaces turbulence. Gives `chi_i`, `chi_e`, `D_e`, `V_e` and `flux_std` on faces."""
    sources: Mapping[str, Module] = field(default_factory=dict)
    """Added by name. Each gives `ion_heat`, `electron_heat`, `particles` and `current` on cells."""
    parameters: Mapping[str, float] = field(default_factory=dict)
    """The modules' own, with their defaults. They can be set, freed and swept like any other."""

    def _supply(self, supplied: _native.Supplied) -> None:
        if self.transport is not None:
            _native.supply_transport(supplied, partial(write_down, self.transport, TRANSPORT))
        for name, source in self.sources.items():
            _native.supply_source(supplied, name, partial(write_down, source, SOURCE))
        for name, value in self.parameters.items():
            _native.supply_parameter(supplied, name, value)
