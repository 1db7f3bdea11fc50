"""Time and memory of whole commands on synthetic jobs, at a usual size and at ten times that."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import chdir
from datetime import datetime, timedelta
from pathlib import Path

import xlsxwriter

TANK = """model Tank parameter Real k = 1; input Real u; Real x(start = 1);
equation der(x) = u - k * x; end Tank;"""
FED = 'model.file = "tank.mo"\nparameters.k = {}\ninputs.file = "u.csv"\n'
# This process has grown large, and a child's peak would start from that.
PEAK = (
    "import resource, subprocess, sys\n"
    "subprocess.run(sys.argv[1:], check=True, capture_output=True)\n"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def table(name: str, header: str, rows: Iterable[object]) -> None:
    Path(name).write_text(header + "".join(f"\n{row}" for row in rows))


def measurements(n: int) -> str:
    table("d.csv", "time,x", (f"{k / n},1.{k}" for k in range(n)))
    return FED + 'data.file = "d.csv"'


def dated_workbook(n: int) -> str:
    with xlsxwriter.Workbook("d.xlsx", {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["time", "x", "note"])
        for k in range(n):
            sheet.write_row(k + 1, 0, [datetime(2024, 1, 1) + timedelta(seconds=k), 1 / n, f"n{k}"])
    return FED + 'data = { file = "d.xlsx", time_unit = "d", origin = "2024-01-01" }'


def inputs(n: int) -> str:
    table("u.csv", "time,u", (f"{k},{k % 7}" for k in range(n)))
    return FED + 'objective.integral = "x"'


def experiments(n: int) -> str:
    table("d.csv", "time,x", ["1,1", "2,1"])
    return FED + "".join(f'[[data]]\nfile = "d.csv"\nname = "e{k}"\n' for k in range(n))


def events(n: int) -> str:
    return FED + f'time.stop = {n}\nobjective.integral = "if sin(3.14 * time) > 0 then x else 0"'


def parameters(n: int) -> str:
    Path("m.mo").write_text(
        f"model M parameter Real k[{n}] = ones({n}); Real x[{n}](each start = 1);"
        "equation der(x) = -k .* x; end M;"
    )
    free = "".join(f'"k[{k + 1}]" = {{ min = 0 }}\n' for k in range(n))
    return f'model.file = "m.mo"\ntime.stop = 1\nobjective.final = "sum(x)"\n[parameters]\n{free}'


def plasma_knots(n: int) -> str:
    knots = ", ".join(f"{k} = {1e7 + k}" for k in range(n))
    return (
        f"model.geometry.geometry_type = 'circular'\nmodel.profile_conditions.Ip = {{ {knots} }}\n"
        f"time = {{ stop = {n}, step = 1 }}\n"
        "parameters.geometry.B_0 = {}\nobjective.final = 'q95'"
    )


def solid_length(n: int) -> str:
    return (
        f"model.mesh = {{ box = [[0, 0, 0], [{n}, 2, 2]], cells = [{n}, 2, 2] }}\n"
        "model.clamp = [{ group = 'z_min' }]\nmodel.gravity = [0, 0, -1]\n"
        "model.markers.top = [0, 0, 2]\nobjective.final = 'top.z'\n"
        "parameters = { E = { value = 1e3 }, nu = 0.3, rho = 1 }"
    )


JOBS: dict[Callable[[int], str], int] = {
    measurements: 50_000,
    dated_workbook: 10_000,
    inputs: 10_000,
    experiments: 200,
    events: 3_000,
    parameters: 2_000,
    plasma_knots: 300,
    solid_length: 50,
}


def cost(program: Path, job: Callable[[int], str], size: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("tank.mo").write_text(TANK)
        table("u.csv", "time,u", ["0,1"])
        Path("case.toml").write_text(job(size))
        words = [str(program), "grad", "case.toml", "--threads", "1"]

        def seconds() -> float:
            begun = time.perf_counter()
            subprocess.run(words, check=True, capture_output=True)
            return time.perf_counter() - begun

        peak = subprocess.check_output([sys.executable, "-Sc", PEAK, *words])
        return min(seconds(), seconds()), int(peak) / 1024


def measure(program: Path) -> dict[str, float]:
    ratios = []
    for job, size in JOBS.items():
        (short, small), (long, large) = (cost(program, job, n) for n in (size, 10 * size))
        account = f"{short:.3f} and {long:.3f} s, {small:.0f} and {large:.0f} MB"
        print(f"  {job.__name__}: {account}", file=sys.stderr)
        ratios.append((long / short, large / small))
    seconds, memory = map(max, zip(*ratios, strict=True))
    return {"worst_time_growth": seconds, "worst_memory_growth": memory}
