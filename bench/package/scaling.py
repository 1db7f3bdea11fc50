"""Whole `saltus sweep` processes: on more cores, and with more members."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from modelica.large import MEASURE

HERE = Path(__file__).resolve().parent
SCENARIO = HERE.parents[1] / "examples/07_tokamak_rampup/scenario.toml"


def speedups(build: Path, cores: set[int]) -> dict[str, float]:
    if len(cores) < 2 or not shutil.which("mpirun"):
        print("  SKIPPED: this needs two cores and mpirun", file=sys.stderr)
        return {}
    ranges = (
        '{ "profile_conditions.Ip.30" = { min = 6e6, max = 9e6 }, '
        '"sources.generic_heat.P_total.30" = { min = 1e7, max = 3e7 } }'
    )
    sweep = [
        str(build / "saltus"),
        "sweep",
        str(SCENARIO),
        "--set",
        f"sweep.parameters={ranges}",
        "--set",
        "sweep.samples=512",
        "--threads",
    ]
    ways = {
        "one": [*sweep, "1"],
        "threads": [*sweep, "2"],
        "ranks": ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", *sweep, "1"],
    }
    seconds: dict[str, list[float]] = {way: [] for way in ways}
    pinned = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(6):
            for way, words in ways.items():
                begun = time.perf_counter()
                subprocess.run(
                    [*words, "--out", f"{folder}/{way}"], check=True, capture_output=True
                )
                seconds[way].append(time.perf_counter() - begun)
        if len({Path(folder, way, "trace.csv").read_bytes() for way in ways}) > 1:
            raise RuntimeError("the results depend on the workers")
    os.sched_setaffinity(0, pinned)
    # Not the least: on a shared machine, a short run finds a fast spell more easily.
    print(f"  seconds: {seconds}", file=sys.stderr)
    mean = {way: statistics.mean(times) for way, times in seconds.items()}
    return {
        "two_thread_speedup": mean["one"] / mean["threads"],
        "two_rank_speedup": mean["one"] / mean["ranks"],
        "plasma_sweep_seconds": mean["one"],
    }


def memory(build: Path) -> dict[str, float]:
    def peak(members: int) -> float:
        keys = [
            "time.stop=1",
            "sweep.times=1",
            "sweep.parameters.rho={min=0,max=21}",
            f"sweep.samples={members}",
        ]
        with tempfile.TemporaryDirectory() as folder:
            words = [
                build / "saltus",
                "sweep",
                HERE / "lorenz.mo",
                "--out",
                folder,
                *(f"--set={key}" for key in keys),
            ]
            return (
                int(subprocess.check_output([sys.executable, "-c", MEASURE, *map(str, words)]))
                * 1024
                / 1e6
            )

    few, many = peak(100_000), peak(1_000_000)
    return {"members_memory_growth": many / few, "million_members_mb": many}
