"""The cascaded tanks of Schoukens et al. (doi 10.4121/12960104.v1): physics and a learned term."""

import csv
import os
import sys
from pathlib import Path

from .programs import output_of

ROOT = Path(__file__).resolve().parents[2]


def measure(build: Path, scratch: Path) -> dict[str, float]:
    """Of the test record, the simulation is given only the input and the first reading."""
    table = ROOT / (os.environ.get("SALTUS_TANKS") or "../shared/data/tanks/cascaded_tanks.csv")
    if not table.is_file():
        print(f"SKIPPED tanks_test_rms: there is no {table}; set SALTUS_TANKS", file=sys.stderr)
        return {}
    common = [ROOT / "examples/19_unknown_term/case.toml", "--json"]
    common += [f"--set={name}.file={table}" for name in ("inputs", "data")]
    trained = output_of(build / "saltus", "train", *common, "--out", scratch / "train")
    with table.open() as rows:
        first_reading = next(csv.DictReader(rows))["y_test_V"]
    common += [
        f"--set=networks.term.file={trained['surrogates'][0]}",
        "--set=inputs.columns.u=u_test_V",
        "--set=data.columns.y=y_test_V",
        f"--set=parameters.y0={first_reading}",
    ]
    test = output_of(build / "saltus", "run", *common, "--out", scratch / "test")
    return {
        "tanks_test_rms": test["rms"]["y"],
        "tanks_training_seconds": trained["seconds"]["solve"],
    }
