"""A small ensemble in QLKNN's place, in TORAX's ITER hybrid ramp-up."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from .programs import Array, on_rows, output_of, saltus

# The training runs are drawn from these ranges. The scenario that is timed is none of them.
RANGES = {
    "profile_conditions.Ip.80": (9e6, 12e6),
    "sources.generic_heat.P_total": (12e6, 35e6),
    "pedestal.T_i_ped": (0.8, 1.5),
    "pedestal.T_e_ped": (0.8, 1.5),
    "pedestal.n_e_ped.80": (0.55, 0.85),
    "plasma_composition.Z_eff": (1.3, 2.0),
}
PUSHED = {
    "profile_conditions.Ip.80": (12e6, 14e6),
    "sources.generic_heat.P_total": (40e6, 70e6),
    "pedestal.T_i_ped": (1.7, 3),
    "pedestal.T_e_ped": (1.7, 3),
    "pedestal.n_e_ped.80": (0.35, 0.5),
    "plasma_composition.Z_eff": (1.3, 2.0),
}
RECIPE = "layers = [32, 32]\nmembers = 3\nruns = 48\nsamples = 30000\nrounds = 0"
# Only asks QLKNN where the runs go.
SURVEY = "members = 1\nepochs = 0\niterations = 0\nrounds = 0\nscatter = 0\nseed = 100"
PROFILES = ["T_i", "T_e", "n_e", "q"]


def ramp_up() -> Path:
    code = "import importlib.util as u; print(u.find_spec('torax').origin)"
    origin = subprocess.check_output([os.environ["SALTUS_PYTHON"], "-c", code], text=True)
    return Path(origin.strip()).parent / "examples" / "iterhybrid_rampup.py"


def train(build: Path, case: Path, scenario: Path, keys: str, ranges: dict[str, Any]) -> Any:
    text = f'format = 1\n[model]\nkind = "plasma"\nconfig = {json.dumps(str(scenario))}\n'
    text += f'[train]\nmodule = "transport"\n{keys}\n[train.parameters]\n'
    text += "".join(f'"{key}" = {{ min = {a}, max = {b} }}\n' for key, (a, b) in ranges.items())
    case.write_text(text)
    return saltus(build, "train", case)


def scenario_with(file: Path, scenario: Path, **transport: str) -> Path:
    load = f"import runpy\nCONFIG = runpy.run_path({str(scenario)!r})['CONFIG']\n"
    file.write_text(f"{load}CONFIG['transport'] |= {transport!r}\n")
    return file


def profiles(build: Path, scenario: Path) -> tuple[Array, list[Array]]:
    saltus(build, "run", scenario)
    with netCDF4.Dataset(next(scenario.with_suffix("").glob("*.nc"))) as root:
        found = [np.asarray(root["profiles"][name][...]) for name in PROFILES]
        return np.asarray(root["time"][...]), found


def profile_error(build: Path, guarded: Path, real: Path) -> float:
    """The worst of any profile, radius and time, over that profile's peak at that time."""
    (own_times, own), (times, expected) = profiles(build, guarded), profiles(build, real)
    errors = []
    for values, truth in zip(own, expected, strict=True):
        found = np.transpose([np.interp(times, own_times, column) for column in values.T])
        errors.append((abs(found - truth).max(axis=1) / abs(truth).max(axis=1)).max())
    return float(max(errors))


def judge(build: Path, surrogate: str, survey: Path) -> tuple[Array, Array]:
    """For each point: the error of the three fluxes over their size, and the guard's trust.

    Fluxes below one gyro-Bohm unit count as one, since QLKNN's are exactly 0 in a stable plasma.
    """
    table = np.loadtxt(survey.with_suffix("") / "samples.csv", delimiter=",", skiprows=1)
    truth = table[:, -3:]
    found = np.reshape(on_rows(build, table[:, :-3], "predict", surrogate), (len(table), -1))
    sizes = np.maximum(np.linalg.norm(truth, axis=1), 1)
    return np.linalg.norm(found[:, :3] - truth, axis=1) / sizes, found[:, 3]


def one_ensemble(build: Path, scratch: Path, ramp: Path, seed: int) -> dict[str, float]:
    trained = train(build, scratch / "learnt.toml", ramp, f"{RECIPE}\nseed = {seed}", RANGES)
    surrogate = trained["surrogates"][0]
    real = scenario_with(scratch / "real.py", ramp)
    guarded = scenario_with(scratch / "guarded.py", ramp, surrogate=surrogate)
    discharge = build / "bench/bench_discharge"
    rounds = [
        [output_of(discharge, file, "trace", 0.5)["seconds"] for file in (real, guarded)]
        for _ in range(5)
    ]
    slow, fast = np.min(rounds, axis=0)
    inside, trust_inside = judge(build, surrogate, scratch / "inside.toml")
    outside, trust_outside = judge(build, surrogate, scratch / "outside.toml")
    figures = {
        "guarded_speedup": slow / fast,
        "guarded_profile_error": profile_error(build, guarded, real),
        "guard_recall": np.mean(trust_outside[outside > 0.2] < 1),
        "guard_false_alarms": np.mean(trust_inside < 1),
        "wrong_but_trusted_inside": np.mean((inside > 0.2) & (trust_inside == 1)),
        "guarded_training_seconds": trained["seconds"]["solve"],
    }
    print(f"  seed {seed}:", *(f"{each:.3g}" for each in figures.values()), file=sys.stderr)
    return figures


def measure(build: Path, scratch: Path) -> dict[str, float]:
    """Newton's count of iterations changes with the ensemble, so these are medians of several."""
    os.environ["SALTUS_PYTHON"] = os.environ["SALTUS_TORAX_PYTHON"]  # It finds the geometry.
    ramp = ramp_up()
    train(build, scratch / "inside.toml", ramp, SURVEY, RANGES)
    train(build, scratch / "outside.toml", ramp, SURVEY, PUSHED)
    found = [one_ensemble(build, scratch, ramp, seed) for seed in (1, 2, 3)]
    return {name: float(np.median([each[name] for each in found])) for name in found[0]}
