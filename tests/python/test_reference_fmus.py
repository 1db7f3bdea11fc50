"""The Modelica Association's Reference FMUs, from the folder that SALTUS_REFERENCE_FMUS names."""

import csv
import io
import os
import sys
import unittest
import zipfile
from pathlib import Path

import fmpy
import numpy as np
import saltus
from support import SKIPPED, PackageTest

# One is for scheduled execution, and one needs the draft standard for algebraic equations.
OTHERS = ("Clocks", "Roberts")


def numbers_of(file):
    """The result that the unit carries, by name, without its texts."""
    with zipfile.ZipFile(file) as archive:
        (name,) = [name for name in archive.namelist() if name.endswith(("_out.csv", "_ref.csv"))]
        rows = list(csv.DictReader(io.StringIO(archive.read(name).decode())))
    columns = {}
    # The result of FMI 3 serves for FMI 2 too, which lacks some types.
    known = {"time"} | {each.name for each in fmpy.read_model_description(file).modelVariables}
    for key in rows[0].keys() & known:
        if not key.startswith(("String", "Binary")):
            cells = [row[key].replace("false", "0").replace("true", "1").split() for row in rows]
            for k, column in enumerate(np.array(cells, float).T):
                columns[key if len(cells[0]) == 1 else f"{key}[{k + 1}]"] = column
    return columns


class References(PackageTest):
    def each(self):
        files = sorted(Path(os.environ["SALTUS_REFERENCE_FMUS"]).rglob("*.fmu"))
        self.assertTrue(files)
        return [file for file in files if file.stem not in OTHERS]

    def test_co_simulation_gives_the_result_in_the_unit(self):
        for file in self.each():
            with self.subTest(str(file)):
                expected = numbers_of(file)
                times = expected.pop("time")
                trace = saltus.load(file).run(time={"step": times[1], "stop": times[-1]}).trace
                for name, column in expected.items():
                    rows = np.searchsorted(trace["time"], times + 1e-9) - 1
                    np.testing.assert_allclose(
                        trace[name][rows], column, 1e-12, 1e-12, err_msg=name
                    )

    def test_model_exchange_ends_where_fmpy_does(self):
        for file in self.each():
            with self.subTest(str(file)):
                stop = min(2, numbers_of(file)["time"][-1])
                theirs = fmpy.simulate_fmu(
                    file, fmi_type="ModelExchange", stop_time=stop, relative_tolerance=1e-10
                )
                case = saltus.load(file, model={"interface": "model-exchange"})
                final = case.run(time={"stop": stop, "rtol": 1e-10}).final
                for name in numbers_of(file).keys() - {"time"}:
                    stem, _, index = name.partition("[")
                    value = theirs[stem][-1][int(index[:-1]) - 1] if index else theirs[stem][-1]
                    np.testing.assert_allclose(final[name], value, 1e-6, 1e-6, err_msg=name)


if __name__ == "__main__":
    if "SALTUS_REFERENCE_FMUS" not in os.environ:
        print("SKIPPED: set SALTUS_REFERENCE_FMUS to a folder that holds the Reference FMUs")
        sys.exit(SKIPPED)
    unittest.main(verbosity=2)
