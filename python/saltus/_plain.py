"""A TORAX configuration as JSON's types. The C++ program runs this too, in the user's Python.

It knows arrays by their methods, so that it imports nothing slow.
"""

import enum
import math
import os
from collections.abc import Mapping
from typing import Any


class Unusable(Exception):
    """Holds the keys that lead to a value, and what is wrong with it."""


def key_text(key: Any) -> str:
    if isinstance(key, enum.Enum):
        key = key.value
    if hasattr(key, "tolist"):
        key = key.tolist()
    if isinstance(key, tuple):
        return "(" + ", ".join(map(key_text, key)) + ")"
    return str(key)


def plain_table(value: "Mapping[Any, Any]", keys: "list[str]") -> Any:
    # TORAX stores a waveform of None as ("float64", [nan]).
    if "is_bool_param" in value and str(value["value"][-1]) == "[nan]":
        return None
    table = {}
    for key, item in value.items():
        text = key_text(key)
        if text in table:
            raise Unusable([*keys, text], "is given twice; remove one")
        table[text] = plain(item, [*keys, text])
    return table


def plain_labelled(value: Any, keys: "list[str]") -> Any:
    if not value.dims:
        return plain(value.values, keys)
    axes = [name for name in ("time", "rho_norm") if name in value.coords and value[name].dims]
    if not axes:
        raise Unusable(keys, "needs the coordinate 'time' or 'rho_norm'")
    if len(axes) == 2:
        value = value.transpose(*value["time"].dims, ...)
    return plain([value[name].values for name in axes] + [value.values], keys)


def plain(value: Any, keys: "list[str]") -> Any:
    if len(keys) > 32:
        raise Unusable(keys[:4], "is nested too deeply")
    if isinstance(value, enum.Enum):
        return value.value if isinstance(value.value, str) else value.name
    if value is None or isinstance(value, (bool, int, str)):
        return value
    if isinstance(value, float):
        if math.isfinite(value):
            return float(value)
        raise Unusable(keys, f"is {value}; write a finite number, or None for the default")
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return plain_table(value, keys)
    if isinstance(value, (list, tuple, range)):
        return [plain(item, [*keys, str(i)]) for i, item in enumerate(value)]
    if hasattr(value, "coords") and hasattr(value, "dims"):
        return plain_labelled(value, keys)
    if hasattr(value, "tolist"):
        return plain(value.tolist(), keys)
    if hasattr(value, "model_dump"):
        return plain(value.model_dump(mode="json"), keys)
    if hasattr(value, "__float__"):
        return plain(float(value), keys)
    if isinstance(getattr(value, "value", None), str):
        return value.value
    raise Unusable(keys, f"is a {type(value).__name__}; use numbers, text, arrays and dicts")
