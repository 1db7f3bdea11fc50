"""The time to a held-out loss, beside PyTorch. Each side gets its best of the same settings."""

import itertools
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .programs import Array, on_rows

INPUTS, OUTPUTS, HELD_OUT = 6, 2, 2000
TARGET = 1e-3  # The mean squared error of normalised outputs.
BATCHES = [64, 192, 512]
RATES = [5e-3, 1.5e-2]
EPOCHS = [20, 40, 80, 160]

Trial = Callable[[int, int, float], tuple[float, float]]  # Gives the seconds and the loss.


def synthetic_table() -> Array:
    x = np.random.default_rng(1).uniform(0, 1, (10_000, INPUTS))
    a, b, c, d, e, f = x.T
    friedman = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    threshold = np.maximum(2 * a + f - 1 - c * d, 0) ** 1.5 * np.cos(3 * e)
    return np.column_stack([x, friedman, threshold])


def peer(table: Array, compiles: bool) -> Trial:
    learnt = table[HELD_OUT:]
    rows = torch.from_numpy((table - learnt.mean(axis=0)) / learnt.std(axis=0))
    x, y = rows[:, :INPUTS].contiguous(), rows[:, INPUTS:].contiguous()
    widths = [INPUTS, 64, 64, 64, OUTPUTS]
    layers = [torch.nn.Linear(n, m, dtype=torch.float64) for n, m in itertools.pairwise(widths)]
    network = torch.nn.Sequential(*[m for one in layers for m in (one, torch.nn.Tanh())][:-1])

    def loss_of(inputs: Any, outputs: Any) -> Any:
        return torch.nn.functional.mse_loss(network(inputs), outputs)

    step = torch.compile(loss_of, dynamic=False) if compiles else loss_of

    def trial(batch: int, epochs: int, rate: float) -> tuple[float, float]:
        torch.manual_seed(1)
        for layer in layers:
            torch.nn.init.xavier_uniform_(layer.weight)
            torch.nn.init.zeros_(layer.bias)
        torch.nn.init.uniform_(layers[0].bias, -0.5, 0.5)
        adam = torch.optim.Adam(network.parameters(), rate, fused=True)
        cosine = torch.optim.lr_scheduler.CosineAnnealingLR(adam, epochs, rate / 100)
        step(x[:batch].clone(), y[:batch].clone()).backward()  # Compiles, off the clock.
        begun, loss = time.perf_counter(), math.inf
        for _ in range(epochs):
            order = HELD_OUT + torch.randperm(len(learnt))[: len(learnt) // batch * batch]
            for inputs, outputs in zip(x[order].split(batch), y[order].split(batch), strict=True):
                adam.zero_grad()
                step(inputs, outputs).backward()
                adam.step()
            cosine.step()
            with torch.no_grad():
                if (loss := float(loss_of(x[:HELD_OUT], y[:HELD_OUT]))) <= TARGET:
                    break
        return time.perf_counter() - begun, loss

    return trial


def best_setting(trial: Trial) -> tuple[int, int, float]:
    found: dict[tuple[int, int, float], float] = {}
    for batch, rate in itertools.product(BATCHES, RATES):
        for epochs in EPOCHS:
            seconds, loss = trial(batch, epochs, rate)
            if loss <= TARGET:
                found[batch, epochs, rate] = seconds
            if seconds >= min(found.values(), default=math.inf):
                break
    return min(found, key=found.__getitem__)


def measure(build: Path, _scratch: Path) -> dict[str, float]:
    torch.set_num_threads(1)
    table = synthetic_table()

    def ours(batch: int, epochs: int, rate: float) -> tuple[float, float]:
        done = on_rows(
            build, table, "train", INPUTS, OUTPUTS, HELD_OUT, batch, epochs, rate, TARGET
        )
        return done["seconds"], done["loss"]

    eager = peer(table, False)
    own, theirs = best_setting(ours), best_setting(eager)
    print(f"  batch, epochs and rate: Saltus {own}, PyTorch {theirs}", file=sys.stderr)
    sides = [(ours, own), (eager, theirs), (peer(table, True), theirs)]
    times = np.min([[trial(*setting)[0] for trial, setting in sides] for _ in range(5)], axis=0)
    print(f"  seconds of Saltus, eager and compiled PyTorch: {times}", file=sys.stderr)
    return {"train_vs_torch": times[1:].min() / times[0], "train_seconds": times[0]}
