"""Run the sample commands in an example's case files. usage: sample_commands.py SALTUS FOLDER"""

import json
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77

saltus, folder = sys.argv[1], Path(sys.argv[2])
text = "".join(case.read_text() for case in sorted(folder.glob("*.toml")))
commands = re.findall(r"^# \$ saltus (.*)$", text, re.MULTILINE)
truths = re.findall(r"^# Made with (\S+) = (\S+)$", text, re.MULTILINE)
optima = re.findall(r"^# The optimum is (\S+)$", text, re.MULTILINE)
assert commands, f"{folder} has no sample command"
for command in commands:
    print("saltus", command, flush=True)
    with tempfile.TemporaryDirectory() as out:
        words = [saltus, *shlex.split(command), "--strict", "--out", out]
        done = subprocess.run(words, cwd=folder, stderr=subprocess.PIPE, text=True, check=False)
        print(done.stderr, end="")
        if re.search("(omc, which|library 'Modelica') was not found", done.stderr):
            sys.exit(SKIPPED)
        done.check_returncode()
        result = json.loads(Path(out, "result.json").read_text())
        assert result["status"] == "ok"
        for name, value in truths if command.startswith("fit") else []:
            error = abs(result["parameters"][name] - float(value))
            assert error < min(3 * result["std_error"][name], 0.03 * abs(float(value))), name
        for optimum in optima if command.startswith("fit") else []:
            assert abs(result["objective"] / float(optimum) - 1) < 1e-6
        # A proof leaves no box to draw.
        assert command.startswith("prove") or "<svg" in Path(out, "report.html").read_text()
