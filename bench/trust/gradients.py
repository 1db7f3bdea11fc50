"""Holds random models' gradients against differences, and the code against the interpreter."""

import os
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypeAlias
from unittest import mock

import numpy as np
import saltus
from numpy.typing import NDArray

from .models import Model, draw

Numbers: TypeAlias = NDArray[np.float64]
FINE = {"rtol": 1e-12, "atol": 1e-12, "scheme": "auto"}


def load(model: Model, **time: object) -> saltus.Case:
    free: dict[str, object] = {name: {} for name in model.parameters}
    return saltus.load(model.text, parameters=free, time=model.time | time, **model.tables)


def extrapolated(f: Callable[[float], float], allowed: float) -> tuple[float, float]:
    """Richardson's slope at 0 and its error. Steps shrink until they straddle no jump."""
    best = (np.nan, np.inf)
    for step in (1e-3, 1e-4, 1e-5, 1e-6):
        a, b, c = ((f(h) - f(-h)) / (2 * h) for h in (step, step / 2, step / 4))
        first, second = b + (b - a) / 3, c + (c - b) / 3
        best = min(best, (second, abs(second - first) + 1e-12 / step), key=lambda each: each[1])
        if best[1] < allowed / 10:
            break
    return best


def differences(model: Model, allowed: float) -> tuple[Numbers, Numbers]:
    function = saltus._functions.Simulation(load(model, **FINE), None, None)

    def along(unit: Numbers) -> tuple[float, float]:
        return extrapolated(lambda h: float(function.value(function.start + h * unit)), allowed)

    slopes, errors = np.transpose([along(unit) for unit in np.eye(len(function.start))])
    return slopes, errors


def sweeps(model: Model) -> Numbers:
    case = load(model)
    found = [case.grad(mode="tangent", threads=1), case.grad(mode="adjoint", threads=1)]
    return np.array([[each.gradient[name] for name in model.parameters] for each in found])


def judge(seed: int) -> tuple[str, str]:
    """One of agreed, warned, unjudged and wrong, with the reason."""
    model = draw(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("error", saltus.SaltusWarning)
        try:
            generated = sweeps(model)
            with mock.patch.dict(os.environ, SALTUS_INTERPRET="1"):
                interpreted = sweeps(model)
        except (saltus.SaltusWarning, saltus.NumericalError, saltus.InputError) as reason:
            return "warned", str(reason)
        # Errors add up over the steps, so a run is held to a thousand of its tolerances.
        allowed = max(1e3 * model.time["rtol"], 1e-6) * max(np.abs(generated).max(), 1)
        warnings.simplefilter("ignore", saltus.SaltusWarning)
        try:
            slopes, errors = differences(model, allowed)
        except saltus.NumericalError as reason:
            return "unjudged", str(reason)
    shares = np.abs(np.vstack([generated, interpreted]) - slopes).max(1) / allowed
    account = (
        f"tangent, adjoint and both interpreted are off by {shares.round(2)} of what is allowed, "
        f"and the differences by {errors.max() / allowed:.2g}; {model.time} {model.features}"
    )
    if shares.max() <= 1 and np.abs(generated - interpreted).max() <= allowed:
        return "agreed", account
    return "unjudged" if errors.max() > allowed else "wrong", account


def tally(seeds: Iterable[int]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for seed in seeds:
        verdict, reason = judge(seed)
        counts[verdict] += 1
        if verdict != "agreed":
            print(f"  model {seed} {verdict}: {reason}", file=sys.stderr)
    return counts
