"""A configuration that has been through JSON, as TORAX takes it, with fixed steps."""

import ast
import json
from pathlib import Path
from typing import Any

import numpy as np
import torax

from .._errors import InputError

PATH_KEYS = ("geometry_directory", "model_path", "imas_filepath")


def number_key(key: str) -> Any:
    """Return a time, a radius or a pair of radii; or any other key as it is."""
    try:
        return ast.literal_eval(key) if key[:1] in "(-.0123456789" else key
    except (SyntaxError, ValueError):
        return key


def is_numeric(value: Any) -> bool:
    return (
        all(map(is_numeric, value)) if isinstance(value, list) else isinstance(value, (int, float))
    )


def restored(value: Any, folder: Path, is_inner: bool = False) -> Any:
    """JSON has neither tuples nor arrays, which TORAX tells apart from lists."""
    if isinstance(value, dict):
        paths = {
            k: str(folder / value[k])
            for k in PATH_KEYS
            if value.get(k) and (folder / value[k]).exists()
        }
        return {number_key(key): restored(item, folder) for key, item in value.items()} | paths
    if not isinstance(value, list) or all(isinstance(item, str) for item in value):
        return value
    if is_inner and is_numeric(value):
        return np.array(value, float)
    if all(isinstance(item, (int, float)) for item in value):
        return value
    items = [restored(item, folder, True) for item in value]
    return items if all(isinstance(item, dict) for item in items) else tuple(items)


def make_config(text: str, folder: str, start: float | None, step: float | None) -> Any:
    keys = restored(json.loads(text), Path(folder))
    if (keys.get("restart") or {}).get("do_restart"):
        raise InputError("TORAX's own step cannot start from a restart file; remove 'restart'")
    # The engine's loop ends the last step on the stop time.
    numerics = {"adaptive_dt": False, "exact_t_final": False}
    given = {
        key: value for key, value in (("t_initial", start), ("fixed_dt", step)) if value is not None
    }
    keys["numerics"] = keys.get("numerics", {}) | numerics | given
    keys["time_step_calculator"] = {"calculator_type": "fixed"}
    try:
        return torax.ToraxConfig.from_dict(keys)
    except (ValueError, TypeError, OSError) as error:
        raise InputError(f"TORAX refuses the configuration: {error}") from None
