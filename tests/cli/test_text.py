"""Names, units and descriptions stay text in every file that a command writes."""

import csv
import json
import shutil
import unittest
from html.parser import HTMLParser

from support import ProgramTest

MARKUP = "<q1 q2=1>&lt;</script></style></title></svg><q1>"
NAME = f"'=1+1,{MARKUP}'"
PARAMETER = f"'-k\" q2=\"{MARKUP}'"
MODEL = f"""model 'M{MARKUP}' "{MARKUP}"
  parameter Real {PARAMETER}(unit = "{MARKUP}") = 0.5 "{MARKUP}";
  Real {NAME}(start = 2, unit = "\\" q2=\\"{MARKUP}") "{MARKUP}";
equation
  der({NAME}) = -{PARAMETER} * {NAME} + (if time > 1 then 0.1 else 0);
end 'M{MARKUP}';
"""
FILE = "$(touch made);`touch made`<q1>"
CASE = f"""model.file = "{FILE}.mo"
parameters = {{ {json.dumps(PARAMETER)} = {{ min = 0.4, max = 0.8 }} }}
data = {{ file = "synthetic.csv", name = "@A1{MARKUP}", columns = {{ "{NAME}" = "x" }} }}
prove.final = "{NAME} < 0"
sweep = {{ samples = 8, indices = true }}
train = {{ samples = 60, epochs = 5, iterations = 5, rounds = 0 }}
"""


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.names, self.text = set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *dict(attributes)}

    def handle_data(self, text):
        self.text += text


def is_formula(cell):
    try:
        float(cell)
    except ValueError:
        return cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return False


class Text(ProgramTest):
    def assert_text(self):
        page = Page((self.out / "report.html").read_text())
        self.assertFalse(page.names & {"q1", "q2"})
        self.assertIn("<q1>", page.text)
        for file in self.out.glob("*.csv"):
            rows = list(csv.reader(file.read_text().splitlines()))
            self.assertEqual(len({len(row) for row in rows}), 1, file)
            self.assertEqual([cell for row in rows for cell in row if is_formula(cell)], [], file)
        self.assertFalse((self.folder / "made").exists())
        shutil.rmtree(self.out)

    def test_a_modelica_model_under_every_command(self):
        self.write(f"{FILE}.mo", MODEL)
        self.write(f"{FILE}.toml", CASE)
        for command in (
            "run",
            "grad",
            "fit --profile",
            "check",
            "sweep",
            "train",
            "bound",
            "prove",
        ):
            with self.subTest(command):
                self.saltus(*command.split(), f"{FILE}.toml", status=3 if command == "prove" else 0)
                self.assert_text()

    def test_a_configuration_that_python_reads(self):
        config = {"geometry": {"geometry_type": "circular"}, "numerics": {"t_final": 0.01}}
        self.write(f"{FILE}.py", f"CONFIG = {config}")
        self.saltus("run", f"{FILE}.py")
        self.assert_text()

    def test_a_solids_markers(self):
        self.write(
            "solid.toml",
            f"""parameters = {{ E = 1e5, nu = 0.3, rho = 1 }}
            time = {{ step = 0.1, stop = 0.2 }}
            [model]
            mesh = {{ box = [[0, 0, 0], [1, 1, 1]], cells = [1, 1, 1] }}
            gravity = [0, 0, -1]
            clamp = [{{ name = "+{MARKUP}", group = "z_min" }}]
            markers = {{ "={MARKUP}" = [1, 1, 1] }}""",
        )
        self.saltus("run", "solid.toml")
        self.assert_text()


if __name__ == "__main__":
    unittest.main()
