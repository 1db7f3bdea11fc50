"""The cascaded tanks of Schoukens et al. (doi 10.4121/12960104.v1): fit one record, test on the
other."""

import csv
import json
import subprocess
from pathlib import Path
from typing import Any

FREE = ["pump", "drain", "feed", "outlet", "caught", "offset", "upper0", "y0"]


def case_text(model: Path, table: Path, record: str, parameters: dict[str, str]) -> str:
    source = f'file = {json.dumps(str(table))}\ntime = "time_s"'
    settings = "\n".join(f"{name} = {value}" for name, value in parameters.items())
    return f"""format = 1
[model]
file = {json.dumps(str(model))}
[parameters]
{settings}
[inputs]
{source}
columns = {{ u = "u_{record}_V" }}
[data]
{source}
columns = {{ y = "y_{record}_V" }}
"""


def tanks(saltus: Path, model: Path, table: Path, scratch: Path) -> dict[str, float]:
    """Of the test record, the simulation is given only the input and the first reading."""

    def run(record: str, parameters: dict[str, str], *command: str) -> Any:
        case = scratch / f"{record}.toml"
        case.write_text(case_text(model, table, record, parameters))
        words = [str(saltus), *command, str(case), "--json", "--out", str(scratch / record)]
        return json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)

    fit = run("train", dict.fromkeys(FREE, "{}"), "fit", "--starts", "8")
    with table.open() as rows:
        first_reading = next(csv.DictReader(rows))["y_test_V"]
    fitted = {name: repr(value) for name, value in fit["parameters"].items()}
    test = run("test", fitted | {"y0": first_reading}, "run")
    return {
        "tanks_test_rms": test["rms"]["y"],
        "tanks_train_rms": fit["rms"]["y"],
        "tanks_fit_seconds": fit["seconds"]["solve"],
    }
