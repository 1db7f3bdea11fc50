"""What the commands return."""

import html
import json
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native
from ._changes import Changes
from ._errors import Interrupted, NumericalError, warn

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure


class Outcome:
    summary: dict[str, Any]
    """All of result.json."""

    @property
    def status(self) -> str:
        """One of "ok", "stalled" and "failed"."""
        return str(self.summary["status"])

    @property
    def warnings(self) -> list[str]:
        return list(self.summary["warnings"])

    def _page(self) -> str:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        """The frame keeps the report's style and scripts from the notebook."""
        style = "width:100%;height:640px;border:0;resize:vertical"
        page = html.escape(self._page())
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'

    def _conclude(self, changes: Changes) -> None:
        self.summary["warnings"] = list(map(changes.reword, self.warnings))
        error: Interrupted | NumericalError
        if self.summary.get("interrupted"):
            error = Interrupted("what was reached is in this exception's `result`")
        else:
            for text in self.warnings:
                warn(text)
            if self.status != "failed":
                return
            error = NumericalError(changes.reword(self.summary["failure"]))
        error.result = self
        raise error


class Result(Outcome):
    """Of a run, gradient, fit or check. What does not apply is empty or None."""

    def __init__(self, native: _native.Result, case: _native.Case) -> None:
        self._native, self._case = native, case
        self.summary = json.loads(native.json())

    def __repr__(self) -> str:
        return self._native.text()

    def _page(self) -> str:
        return self._native.html()

    @property
    def objective(self) -> float | None:
        return self.summary.get("objective")

    @property
    def gradient(self) -> dict[str, float]:
        return dict(self.summary.get("gradient", {}))

    @property
    def parameters(self) -> dict[str, float]:
        """The free ones; after a fit, their estimates."""
        return dict(self.summary.get("parameters", {}))

    @property
    def std_error(self) -> dict[str, float]:
        return dict(self.summary.get("std_error", {}))

    @property
    def final(self) -> dict[str, float]:
        return dict(self.summary.get("final", {}))

    @property
    def events(self) -> list[dict[str, Any]]:
        """Each one's `time` and `cause`."""
        return list(self.summary.get("events", []))

    @property
    def trace(self) -> "xr.Dataset":
        """The outputs of the first experiment over time. At an event, two rows share a time."""
        import xarray as xr

        return next(iter(self.traces.values()), xr.Dataset())

    @cached_property
    def traces(self) -> "dict[str, xr.Dataset]":
        """By experiment. The arrays are read-only views of the engine's own."""
        import xarray as xr

        def described(unit: str, description: str = "") -> dict[str, str]:
            return {k: v for k, v in (("units", unit), ("long_name", description)) if v}

        outputs, arrays, traces = self._native.outputs(), self._native.arrays(), {}
        for experiment, time, values, profiles in self._native.runs():
            variables: dict[str, Any] = {}
            for i, (name, unit, description, hidden) in enumerate(outputs):
                if not hidden:
                    variables[name] = (
                        "time",
                        values[i :: len(outputs)],
                        described(unit, description),
                    )
            rows = profiles.reshape(len(time), sum(len(each[3]) for each in arrays))
            for name, unit, axis, places in arrays:
                variables[name] = (("time", axis), rows[:, : len(places)], described(unit))
                rows = rows[:, len(places) :]
            coordinates = {"time": time} | {axis: places for _, _, axis, places in arrays}
            traces[experiment] = xr.Dataset(variables, coordinates)
        return traces

    def plot(self, outputs: str | Sequence[str] | None = None) -> "Figure":
        """Draw outputs with their measurements and events; by default the main ones."""
        from ._plots import plot_result

        return plot_result(self, self._native.measurements(), outputs)

    def save(self, folder: str | os.PathLike[str] = "saltus-out") -> None:
        """Write the files that the command line writes."""
        self._case.require_output_folder(os.fspath(folder))
        self._native.write(os.fspath(folder))


class Written(Outcome):
    """Of a command that writes its files as it goes."""

    def __init__(self, folder: Path, text: str) -> None:
        self._text = text
        self._html = (folder / "report.html").read_text(encoding="utf-8")
        self.summary = json.loads((folder / "result.json").read_text(encoding="utf-8"))

    def __repr__(self) -> str:
        return self._text

    def _page(self) -> str:
        return self._html


class Guarantee(Written):
    """Of `bound` or `prove`."""

    @property
    def answer(self) -> str:
        """Such as "enclosed", "proved" or "counterexample"."""
        return str(self.summary["answer"])

    @property
    def bounds(self) -> dict[str, list[float | None]]:
        """By output: its least and greatest value at the stop. None is unbounded."""
        return dict(self.summary.get("bounds", {}))


class Training(Written):
    """Of a training."""

    @property
    def files(self) -> list[Path]:
        """The surrogate, or one for each of the case's networks."""
        return [Path(name) for name in self.summary["surrogates"]]

    @property
    def errors(self) -> dict[str, float]:
        """By output: the root mean square error on held-out data."""
        return {name: each["rms"] for name, each in self.summary.get("held_out", {}).items()}

    def export_onnx(self, file: str | os.PathLike[str], index: int = 0) -> None:
        """Write one of `files` as an ONNX network."""
        _native.export_onnx(str(self.files[index]), os.fspath(file))


class Ensemble(Written):
    """Of a sweep."""

    def __init__(self, folder: Path, text: str, is_kept: bool) -> None:
        import xarray as xr

        super().__init__(folder, text)
        members = (xr.open_dataset if is_kept else xr.load_dataset)(
            folder / "trace.nc", engine="netcdf4", decode_times=False, decode_timedelta=False
        )
        self.members: xr.Dataset = members
        """Every member's parameters, outputs and status, as in trace.nc."""

    @property
    def statistics(self) -> dict[str, dict[str, float]]:
        """By output: the mean, deviation, extremes and quantiles of its final value."""
        return dict(self.summary.get("statistics", {}))

    @property
    def sobol(self) -> dict[str, dict[str, dict[str, float]]]:
        """By output and parameter: the `first` and `total` indices, with their errors."""
        return dict(self.summary.get("sobol", {}))

    @property
    def remarks(self) -> dict[int, str]:
        """By member: why it failed, or its warnings."""
        numbers, texts = self.members["remark_member"].values, self.members["remark_text"].values
        return {int(number): str(text) for number, text in zip(numbers, texts, strict=True)}

    def plot(self, outputs: str | Sequence[str] | None = None) -> "Figure":
        """Draw the bands of outputs over time, or histograms of those that have only an end."""
        from ._plots import plot_ensemble

        return plot_ensemble(self.members, outputs)
