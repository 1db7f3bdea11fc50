"""Results as matplotlib figures."""

import difflib
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ._errors import InputError

if TYPE_CHECKING:
    from ._results import Result

MOST_PANELS = 9
MOST_EVENTS = 40
PLASMA_OUTPUTS = ["T_e", "T_i", "n_e", "q", "W_thermal_total", "Q_fusion"]


def literal(text: object) -> str:
    """Keep matplotlib from reading a name as mathematics."""
    return str(text).replace("$", r"\$")


def choose(
    outputs: str | Sequence[str] | None, usual: Iterable[str], known: xr.Dataset
) -> list[str]:
    names = [outputs] if isinstance(outputs, str) else list(outputs or list(usual)[:MOST_PANELS])
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(name, list(map(str, known)), 3, 0)
            raise InputError(f"there is no output '{name}'; the nearest are {', '.join(near)}")
    if not names:
        raise InputError("this result has no outputs to draw")
    return names


def panels(names: list[str], source: xr.Dataset) -> tuple[Figure, list[Axes]]:
    columns = 2 if len(names) == 4 else min(len(names), 3)
    rows = math.ceil(len(names) / columns)
    figure = plt.figure(figsize=(1.5 + 3.6 * columns, 3 * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, k + 1) for k in range(len(names))]
    for panel, name in zip(axes, names, strict=True):
        unit = source[name].attrs.get("units")
        panel.set_title(literal(f"{name}, {unit}" if unit else name))
        panel.grid(alpha=0.3)
        panel.locator_params(axis="x", nbins=5)
    return figure, axes


def draw_profile(panel: Axes, profile: xr.DataArray, measured: list[Any]) -> None:
    """A few times in one colour scale, or the measured ones."""
    time, axis = profile["time"].values, profile.dims[1]
    times = np.unique(measured[0][0]) if measured else time
    picks = np.unique(np.linspace(0, len(times) - 1, 5).round().astype(int))
    for k, moment in enumerate(times[picks]):
        colour = plt.get_cmap("viridis")(0.85 * k / max(len(picks) - 1, 1))
        row = np.abs(time - moment).argmin()
        panel.plot(profile[axis], profile[row], color=colour, label=f"time {moment:.4g}")
        for when, radius, values in measured:
            panel.plot(radius[when == moment], values[when == moment], ".", color=colour)
    panel.set_xlabel(str(axis))


def plot_result(
    result: "Result", measurements: list[Any], outputs: str | Sequence[str] | None
) -> Figure:
    first = result.trace
    moving = [str(k) for k, v in first.items() if v.ndim == 1 and v.size and np.ptp(v.values) > 0]
    moving.sort(key=lambda name: name.endswith(("_iterations", ".iterations", ".residual")))
    usual = [name for name in dict.fromkeys(row[1] for row in measurements) if name in first]
    if not usual and "rho_norm" in first.dims:
        usual = [name for name in PLASMA_OUTPUTS if name in first]
    names = choose(outputs, usual or moving or map(str, first), first)
    figure, axes = panels(names, first)
    several = len(result.traces) > 1
    for panel, name in zip(axes, names, strict=True):
        for k, (experiment, trace) in enumerate(result.traces.items()):
            measured = [row[2:] for row in measurements if row[:2] == (experiment, name)]
            if trace[name].ndim == 2:
                draw_profile(panel, trace[name], measured)
                break
            style = "-" if trace.sizes["time"] > 1 else "s"
            panel.plot(
                trace["time"],
                trace[name],
                f"C{k}{style}",
                label=literal(experiment) if several else "model",
            )
            for time, _, values in measured:
                panel.plot(
                    time,
                    values,
                    f"C{k}." if several else "C1.",
                    label=None if several else "measured",
                )
            panel.set_xlabel("time")
        if first[name].ndim == 1 and not several and len(result.events) <= MOST_EVENTS:
            for event in result.events:
                panel.axvline(event["time"], color="grey", linewidth=0.6, linestyle="--")
    if len(axes[0].get_legend_handles_labels()[0]) > 1:
        axes[0].legend(fontsize="small")
    return figure


def plot_ensemble(members: xr.Dataset, outputs: str | Sequence[str] | None) -> Figure:
    usual = (str(k) for k, v in members.items() if v.attrs.get("role") == "output")
    names = choose(outputs, usual, members)
    figure, axes = panels(names, members)
    usable = members["status"].values < 2
    has_legend = False
    for panel, name in zip(axes, names, strict=True):
        values = members[name].values[usable]
        if values.ndim == 1:
            panel.hist(values, bins=40)
            panel.set_ylabel("members")
            continue
        low, below, median, above, high = np.quantile(values, [0.05, 0.25, 0.5, 0.75, 0.95], axis=0)
        time = members["time"].values
        panel.plot(time, median, "C0", label="median")
        panel.fill_between(time, below, above, color="C0", alpha=0.35, lw=0, label="middle half")
        panel.fill_between(time, low, high, color="C0", alpha=0.15, lw=0, label="5% to 95%")
        panel.set_xlabel("time")
        if not has_legend:
            panel.legend(fontsize="small")
            has_legend = True
    return figure
