"""Kills jobs at random moments, or lets their writes fail, in a folder with earlier results."""

import json
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
RECORDS = {"fit.partial", "sweep.partial", "training.state", "training.surrogate"}


@dataclass(frozen=True)
class Job:
    command: str
    example: str
    options: str
    earlier: str
    """What sets the earlier job apart."""
    answer: str
    """A key of result.json."""


JOBS = [
    Job("run", "04_predator_prey", "--set output.interval=1e-4", "--set time.rtol=1e-5", "final"),
    Job("fit", "06_overflowing_tanks", "--set fit.starts=24", "--set fit.starts=1", "objective"),
    Job("sweep", "14_uncertain_epidemic", "", "--set sweep.samples=16", "statistics"),
    Job("train", "18_guarded_surrogate", "", "--set train.seed=2", "held_out"),
]


def contents(folder: Path) -> dict[str, bytes]:
    shown = (path for path in folder.iterdir() if path.name[0] != "." and path.name not in RECORDS)
    return {path.name: path.read_bytes() for path in shown}


class Trial:
    def __init__(self, program: Path, job: Job, scratch: Path) -> None:
        self.job, self.scratch, self.out = job, scratch, scratch / "out"
        case = EXAMPLES / job.example / "case.toml"
        self.words = [str(program), job.command, str(case), *job.options.split()]
        self.start("earlier", *job.earlier.split()).wait()
        begun = time.perf_counter()
        self.start("whole").wait()
        self.seconds = time.perf_counter() - begun
        self.earlier, self.whole = contents(scratch / "earlier"), contents(scratch / "whole")

    def start(self, folder: str, *more: str, **options: Any) -> subprocess.Popen[bytes]:
        words = [*self.words, *more, "--out", str(self.scratch / folder)]
        quiet = subprocess.DEVNULL
        return subprocess.Popen(words, stdout=quiet, stderr=quiet, **options)

    def is_new_and_whole(self, name: str, found: bytes) -> bool:
        """A fit that resumes ends at the same minimum, by other steps."""
        if name == "result.json":
            ours, wanted = (json.loads(each)[self.job.answer] for each in (found, self.whole[name]))
            is_fit = self.job.command == "fit"
            return bool(np.isclose(ours, wanted, rtol=1e-6) if is_fit else ours == wanted)
        if name == "report.html":
            return found.rstrip().endswith(b"</html>")
        if name == "trace.nc":
            with xr.open_dataset(self.out / name, decode_times=False) as dataset:
                return len(dataset.load().variables) > 1
        if self.job.command == "fit":
            last = [each.splitlines()[-1].split(b",") for each in (found, self.whole[name])]
            return found.endswith(b"\n") and last[0][0] == last[1][0]
        return found == self.whole[name]

    def damage(self, must_be_new: bool) -> str | None:
        """Files are replaced one by one. Only result.json, the last, vouches for the rest."""
        found = contents(self.out)
        if found.keys() != self.whole.keys():
            return f"the files are {sorted(found)}"
        is_new = must_be_new or found["result.json"] != self.earlier["result.json"]
        for name, held in found.items():
            if (is_new or held != self.earlier[name]) and not self.is_new_and_whole(name, held):
                return f"{name} is neither the earlier one nor whole"
        return None

    def reset(self) -> None:
        shutil.rmtree(self.out, ignore_errors=True)
        shutil.copytree(self.scratch / "earlier", self.out)

    def resume(self) -> str | None:
        if status := self.start("out").wait():
            return f"the repeated command exits {status}"
        left = {path.name for path in self.out.iterdir()} - self.whole.keys()
        return f"{left} remain" if left else self.damage(must_be_new=True)

    def kill(self, rng: random.Random) -> str | None:
        """Tries again until the job is still running when its moment comes."""
        while True:
            self.reset()
            process = self.start("out")
            time.sleep(self.seconds * 1.1 * rng.random() ** 0.5)
            process.kill()
            if process.wait() < 0:
                return self.damage(must_be_new=False) or self.resume()

    def fill(self, rng: random.Random) -> str | None:
        """A limit on the size of files makes a write fail part of the way, as a full disk does."""
        self.reset()
        limit = int((0.9 * max(map(len, self.whole.values()))) ** rng.uniform(0.5, 1))
        status = self.start(
            "out", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        ).wait()
        if status != 2:
            return f"with room for {limit} bytes it exits {status}"
        return "earlier files have changed" if contents(self.out) != self.earlier else self.resume()


def try_kills(program: Path, kills: int, fills: int, jobs: list[Job] = JOBS) -> dict[str, float]:
    """So many of each for every job."""
    rng, damaged = random.Random(1), 0
    for job in jobs:
        with tempfile.TemporaryDirectory() as scratch:
            trial = Trial(program, job, Path(scratch))
            print(f"  {job.command} takes {trial.seconds:.2f} s", file=sys.stderr)
            for attempt in [trial.kill] * kills + [trial.fill] * fills:
                if fault := attempt(rng):
                    damaged += 1
                    print(f"  {job.command}, {attempt.__name__}: {fault}", file=sys.stderr)
    return {"kills": kills * len(jobs), "full_disks": fills * len(jobs), "damaged_results": damaged}
