"""Keyword arguments as the overrides that `--set` takes. Tables in memory pass through files."""

import json
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from ._errors import InputError
from ._plain import Unusable, plain

PATH_KEYS = ("surrogate", "file", "config", "mesh")
DATA_KEYS = ("columns", "sigma", "scale", "parameters", "inputs", "missing", "relative")
ADAPTIVE_KEYS = ("time.rtol=", "time.atol=", "time.max_step=")


class Tables(TypedDict, total=False):
    """The tables of a case file. Each key replaces that of the case.

    `data` and `inputs` also take a table by itself: a path, a pandas frame, an xarray dataset or a
    dict of arrays. So does any key `file`. A list of `data` has one entry for each experiment.
    """

    model: Mapping[str, Any]
    time: Mapping[str, Any]
    parameters: Mapping[str, Any]
    data: Any
    inputs: Any
    objective: Mapping[str, str]
    controls: Mapping[str, Any]
    constraints: Mapping[str, Any]
    fit: Mapping[str, Any]
    output: Mapping[str, Any]
    gradient: Mapping[str, Any]
    sweep: Mapping[str, Any]
    networks: Mapping[str, Any]
    train: Mapping[str, Any]


def remove_folder(folder: str, owner: int) -> None:
    # A forked worker must not take it from its parent.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


class Scratch:
    """A file that lasts as long as this object."""

    def __init__(self, name: str, text: str) -> None:
        folder = tempfile.mkdtemp(prefix="saltus-")
        weakref.finalize(self, remove_folder, folder, os.getpid())
        self.path = Path(folder, name)
        self.path.write_text(text, encoding="utf-8")


def to_plain(value: Any, keys: list[str]) -> Any:
    try:
        return plain(value, keys)
    except Unusable as error:
        raise InputError(f"'{'.'.join(error.args[0])}' {error.args[1]}") from None


def to_csv(table: Any, name: str) -> str:
    import pandas as pd

    if hasattr(table, "to_dataframe"):
        table = table.to_dataframe()
    if isinstance(table, np.ndarray) and table.dtype.names is None:
        raise InputError(
            f"{name}: an array has no names; give a dict such as {{'time': t, 'x': x}}"
        )
    try:
        frame = pd.DataFrame(table)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name}: this is no table ({error}); give columns of one length"
        ) from None
    if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index()
    elif frame.index.dtype.kind in "fMm" and not {"time", "t"} & set(frame.columns):
        frame = frame.reset_index(names="time")
    # A float32 would be written with too few digits to be read back as the same number.
    widened = {name: float for name, kind in frame.dtypes.items() if kind in (np.float32, bool)}
    return str(frame.astype(widened).to_csv(index=False))


def to_toml(value: Any, path: str) -> str:
    if isinstance(value, os.PathLike):
        value = os.path.abspath(value)
    if isinstance(value, np.datetime64) or hasattr(value, "isoformat"):
        value = str(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, (str, bool)):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, (int, float)):
        return repr(value)
    if isinstance(value, Mapping):
        if path.startswith("parameters."):
            value = {key: item for key, item in value.items() if item is not None}
        items = (f"{to_toml(str(k), path)} = {to_toml(v, f'{path}.{k}')}" for k, v in value.items())
        return "{" + ", ".join(items) + "}"
    if isinstance(value, (list, tuple, range)):
        return "[" + ", ".join(to_toml(item, path) for item in value) + "]"
    if value is None and path.startswith("model."):
        return '"null"'
    raise InputError(f"'{path}' is {value!r}; use numbers, text, lists and dicts")


def holds_keys(value: Any) -> bool:
    """Whether this is a table of the case, as opposed to one of numbers."""
    return isinstance(value, Mapping) and (
        "file" in value or all(k in DATA_KEYS or np.isscalar(v) for k, v in value.items())
    )


def name_row(table: str, line: re.Match[str]) -> str:
    return f"{table}, row {int(line[1]) - 2}"


@dataclass(frozen=True)
class Changes:
    overrides: tuple[str, ...] = ()
    files: tuple[Scratch, ...] = ()

    def plus(self, tables: Mapping[str, Any]) -> "Changes":
        overrides, files = list(self.overrides), list(self.files)

        def settle(keys: Mapping[str, Any], name: str) -> dict[str, Any]:
            """Paths count from the working folder, and not from that of the case."""
            keys = dict(keys)
            for key in keys.keys() & (PATH_KEYS + ("from",) if name == "train" else PATH_KEYS):
                if isinstance(keys[key], (str, os.PathLike)):
                    keys[key] = Path(keys[key])
                elif key == "file":
                    files.append(Scratch(f"{name}.csv", to_csv(keys[key], name)))
                    keys |= {"file": files[-1].path, "separator": ",", "decimal": "."}
            if "libraries" in keys:
                folders = keys["libraries"]
                keys["libraries"] = list(
                    map(Path, folders if isinstance(folders, (list, tuple)) else [folders])
                )
            if name.startswith("data") and "inputs" in keys:
                keys["inputs"] = signals(keys["inputs"], "inputs")
            return keys

        def signals(value: Any, name: str) -> dict[str, Any]:
            return settle(value if holds_keys(value) else {"file": value}, name)

        def assign(path: str, keys: Mapping[str, Any], merges: bool) -> None:
            for key, value in keys.items():
                mark = "" if str(key).isidentifier() else "'" if '"' in str(key) else '"'
                place = f"{path}.{mark}{key}{mark}"
                if (
                    merges
                    and isinstance(value, dict)
                    and value
                    and all(map(str.isidentifier, value))
                ):
                    assign(place, value, merges)
                else:
                    overrides.append(f"{place}={to_toml(value, f'{path}.{key}')}")

        for name, table in tables.items():
            if name == "data" and isinstance(table, (list, tuple)):
                experiments = [signals(each, f"data{k + 1}") for k, each in enumerate(table)]
                overrides.append(f"data={to_toml(experiments, name)}")
            elif name in ("data", "inputs"):
                if any(each.startswith(f"{name}=[") for each in overrides):
                    overrides.append(f"{name}={{}}")
                assign(name, signals(table, name), False)
            elif not isinstance(table, Mapping):
                raise InputError(f"'{name}' must be a dict of the keys of [{name}] in a case")
            elif name == "model":
                assign(name, to_plain(settle(table, name), [name]), True)
            elif name == "networks":
                assign(name, {k: settle(own, name) for k, own in table.items()}, True)
            else:
                if name == "time" and table.keys() & {"step", "rtol", "atol", "max_step"}:
                    replaced = ADAPTIVE_KEYS if "step" in table else ("time.step=",)
                    overrides[:] = [each for each in overrides if not each.startswith(replaced)]
                assign(name, settle(table, name) if name in ("sweep", "train") else table, False)
        return Changes(tuple(overrides), tuple(files))

    def reword(self, text: str) -> str:
        """Name arguments as the caller knows them."""
        text = text.removeprefix("--set ")
        for file in self.files:
            path, name = re.escape(str(file.path)), file.path.stem
            if file.path.suffix == ".csv":
                text = re.sub(rf'^\w+\.file="{path}"', name, text)
                text = re.sub(rf"{path}:1\b", name, text)
                text = re.sub(rf"{path}:(\d+)", partial(name_row, name), text)
            text = text.replace(str(file.path), name)
        return text

    @contextmanager
    def rewording(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(self.reword(str(error))) from None
