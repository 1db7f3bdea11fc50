"""A model with what to do with it, and the commands."""

import json
import os
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Unpack

from . import _native
from ._changes import Changes, Scratch, Tables, to_plain
from ._errors import InputError
from ._functions import Objective
from ._host import supplied
from ._results import Ensemble, Guarantee, Result, Training, Written
from ._steps import StepModel

if TYPE_CHECKING:
    from ._modules import Modules

Source = str | os.PathLike[str] | Mapping[str, Any] | StepModel
Kept = TypeVar("Kept", bound=Written)


def thread_option(threads: int | None) -> int:
    if threads is not None and not 1 <= threads <= 4096:
        raise InputError(
            f"threads is {threads}; give a number from 1 to 4096, or None for all cores"
        )
    return threads or 0


class Case:
    """A model with its times, parameters, data and objective. Made by `load`, and never changed.

    Each command takes the tables of a case file as keywords, which hold for that call alone.
    """

    def __init__(self, file: str, own: _native.Supplied, changes: Changes) -> None:
        self._file, self._supplied, self._changes = file, own, changes
        self._loaded: tuple[_native.Case, object] | None = None

    def __repr__(self) -> str:
        return f"<saltus.Case {Path(self._file).name}>"

    def replace(self, **tables: Unpack[Tables]) -> "Case":
        """Return the case with these keys changed."""
        return Case(self._file, self._supplied, self._changes.plus(tables)) if tables else self

    def run(self, *, threads: int | None = None, **tables: Unpack[Tables]) -> Result:
        """Simulate."""
        return self.replace(**tables)._perform("run", threads)

    def grad(
        self,
        *,
        mode: Literal["adjoint", "tangent"] | None = None,
        threads: int | None = None,
        **tables: Unpack[Tables],
    ) -> Result:
        """Compute the objective and its gradient, by default in the cheaper mode."""
        if mode not in (None, "adjoint", "tangent"):
            raise InputError(f"mode is {mode!r}; give 'adjoint', 'tangent' or None")
        return self.replace(**tables)._perform(mode or "grad", threads)

    def fit(
        self,
        *,
        starts: int | None = None,
        profile: bool | None = None,
        globally: bool = False,
        threads: int | None = None,
        **tables: Unpack[Tables],
    ) -> Result:
        """Minimise the objective, and report uncertainties. `globally` proves a lower bound."""
        options = {k: v for k, v in (("starts", starts), ("profile", profile)) if v is not None}
        case = self.replace(**tables)
        case = case.replace(fit=options) if options else case
        return case._perform("global" if globally else "fit", threads)

    def check(self, *, threads: int | None = None, **tables: Unpack[Tables]) -> Result:
        """Compare the derivatives three ways, and measure the error from the time steps."""
        return self.replace(**tables)._perform("check", threads)

    def sweep(
        self,
        parameters: Mapping[str, Any] | None = None,
        *,
        out: str | os.PathLike[str] | None = None,
        threads: int | None = None,
        **keys: Any,
    ) -> Ensemble:
        """Run an ensemble. The arguments are the keys of [sweep].

        With `out`, the result files go there, and an interrupted sweep resumes from there.
        """
        if parameters is not None:
            keys["parameters"] = parameters
        read = partial(Ensemble, is_kept=out is not None)
        return self._write(_native.sweep, {"sweep": keys}, out, threads, read)

    def train(
        self, out: str | os.PathLike[str], *, threads: int | None = None, **keys: Any
    ) -> Training:
        """Train a surrogate, or the case's networks. The keywords are the keys of [train].

        The files go into the folder `out`, and an interrupted training resumes from there.
        """
        tables = {"train": keys} if keys else {}
        return self._write(_native.train, tables, os.path.abspath(out), threads, Training)

    def bound(
        self, *, out: str | os.PathLike[str] | None = None, threads: int | None = None, **keys: Any
    ) -> Guarantee:
        """Enclose every outcome. The keywords are the keys of [bound]; files go into `out`."""
        command = partial(_native.guarantee, "bound")
        return self._write(command, {"bound": keys}, out, threads, Guarantee)

    def prove(
        self, *, out: str | os.PathLike[str] | None = None, threads: int | None = None, **keys: Any
    ) -> Guarantee:
        """Prove the claims `always` and `final`. Any other answer raises NumericalError."""
        command = partial(_native.guarantee, "prove")
        return self._write(command, {"prove": keys}, out, threads, Guarantee)

    def inspect(self) -> dict[str, Any]:
        """Return the parameters, outputs and structure, as `saltus inspect --json` does."""
        with self._changes.rewording():
            return dict(
                json.loads(_native.inspect(self._file, self._changes.overrides, self._supplied))
            )

    def export_fmu(self, file: str | os.PathLike[str], **tables: Unpack[Tables]) -> None:
        """Write a Modelica model as an FMU, with the case's parameters and times."""
        changes = self._changes.plus(tables)
        with changes.rewording():
            _native.export_fmu(self._file, changes.overrides, self._supplied, os.fspath(file))

    def objective(self, **tables: Unpack[Tables]) -> Objective:
        """Return the objective and its gradient as a fast function of the free parameters."""
        return Objective(self.replace(**tables)._function([], []))

    def _write(
        self,
        command: Callable[..., str],
        tables: Mapping[str, Any],
        out: str | os.PathLike[str] | None,
        threads: int | None,
        read: Callable[[Path, str], Kept],
    ) -> Kept:
        """Run a command whose results are files, and read them."""
        changes = self._changes.plus(tables)
        place = tempfile.TemporaryDirectory() if out is None else nullcontext(os.fspath(out))
        with place as folder, changes.rewording():
            text = command(
                self._file, changes.overrides, self._supplied, thread_option(threads), folder
            )
            found = read(Path(folder), text)
        found._conclude(changes)
        return found

    def _load(
        self, threads: int | None = None, fits: bool = False, probes: Sequence[str] = ()
    ) -> _native.Case:
        is_usual = threads is None and not probes
        if is_usual and self._loaded and self._loaded[1] == self._stamp(self._loaded[0]):
            return self._loaded[0]
        with self._changes.rewording():
            loaded = _native.load(
                self._file,
                self._changes.overrides,
                self._supplied,
                thread_option(threads),
                fits,
                probes,
            )
        if is_usual and not fits:
            self._loaded = loaded, self._stamp(loaded)
        return loaded

    def _stamp(self, loaded: _native.Case) -> object:
        """Changes if one of the case's files does."""
        found = (os.stat(file) for file in (self._file, *loaded.sources()) if os.path.exists(file))
        return [(each.st_mtime_ns, each.st_size) for each in found]

    def _perform(self, command: str, threads: int | None) -> Result:
        loaded = self._load(threads, command in ("fit", "global"))
        with self._changes.rewording():
            result = Result(_native.perform(loaded, command), loaded)
        result._conclude(self._changes)
        return result

    def _function(self, outputs: Sequence[str], times: Sequence[float]) -> _native.Function:
        loaded = self._load(probes=[name for name in outputs if name.endswith(")")])
        with self._changes.rewording():
            return _native.make_function(loaded, outputs, times)


def is_modelica_text(source: str) -> bool:
    return re.search(r"\n|\bend\b.*;", source) is not None


def supply_table(own: _native.Supplied, model: Mapping[str, Any]) -> list[Scratch]:
    """Hand over a table [model], and return the files that stand for parts given as text."""
    files, parts = [], {}
    if not isinstance(model.get("parts", {}), Mapping):
        raise InputError("'parts' must be a dict from names to models; write it so")
    for name, part in model.get("parts", {}).items():
        table = dict(part) if isinstance(part, Mapping) else {"model": part}
        source = table.pop("model", None)
        if isinstance(source, StepModel):
            _native.supply_step_model(own, source._trace(), name)
        elif isinstance(source, str) and is_modelica_text(source):
            files.append(Scratch("model.mo", source))
            table["file"] = str(files[-1].path)
        elif isinstance(source, (str, os.PathLike)):
            is_scenario = Path(source).suffix.lower() in (".py", ".json")
            table["config" if is_scenario else "file"] = os.path.abspath(source)
        elif source is not None:
            raise InputError(
                f"the part {name!r} is a {type(source).__name__}; give a path, Modelica text, a "
                "dict or a StepModel"
            )
        parts[name] = table
    whole = {"kind": "coupled", **model, "parts": parts} if parts else {"kind": "plasma", **model}
    _native.set_model(own, json.dumps(to_plain(whole, [])))
    return files


def load(source: Source, *, modules: "Modules | None" = None, **tables: Unpack[Tables]) -> Case:
    """Load a case, and change the keys that `tables` give.

    `source` is whatever the command line takes, a Modelica model's text, a TORAX configuration as
    a dict, a dict with the `parts` of a coupled model, or a `StepModel`. `modules` replace or add
    to a plasma's physics.
    """
    own, changes = supplied(), Changes()
    own.keeps_values = True
    if isinstance(source, StepModel):
        file = "case"
        _native.set_model(own, "{}")
        _native.supply_step_model(own, source._trace(), "")
    elif isinstance(source, Mapping):
        file = "case"
        changes = Changes(files=tuple(supply_table(own, source)))
    elif not isinstance(source, (str, os.PathLike)):
        raise InputError(
            f"a {type(source).__name__} cannot be loaded; give a path, Modelica text, a dict or a "
            "StepModel"
        )
    elif isinstance(source, str) and is_modelica_text(source):
        changes = Changes(files=(Scratch("model.mo", source),))
        file = str(changes.files[0].path)
    else:
        # A library's class has no folder. A file keeps its own if the working one changes.
        file = os.path.abspath(source) if os.path.exists(source) else os.fspath(source)
    if modules is not None:
        if isinstance(source, StepModel):
            raise InputError("modules belong to a plasma, and this is a StepModel; remove them")
        modules._supply(own)
    case = Case(file, own, changes.plus(tables))
    try:
        case._load()
    except InputError:
        # What the case lacks may come with a command, so only the model's own faults count yet.
        case.inspect()
    return case


def train(
    table: Any, out: str | os.PathLike[str], *, threads: int | None = None, **keys: Any
) -> Training:
    """Train a surrogate on a table: a path, a frame, an xarray dataset or a dict of arrays.

    The keywords are the keys of [train], with `inputs` and `outputs` among them.
    """
    empty = Scratch("case.toml", "format = 1\n")
    case = Case(str(empty.path), supplied(), Changes(files=(empty,)))
    return case.train(out, threads=threads, file=table, **keys)
