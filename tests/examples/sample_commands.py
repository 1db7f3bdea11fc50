"""Run the sample commands in an example's case files. usage: sample_commands.py SALTUS FOLDER"""

import json
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

saltus, folder = sys.argv[1], Path(sys.argv[2])
text = "".join(case.read_text() for case in sorted(folder.glob("*.toml")))
commands = re.findall(r"^# \$ saltus (.*)$", text, re.MULTILINE)
assert commands, f"{folder} has no sample command"
for command in commands:
    print("saltus", command, flush=True)
    with tempfile.TemporaryDirectory() as out:
        words = [saltus, *shlex.split(command), "--strict", "--out", out]
        subprocess.run(words, cwd=folder, check=True)
        assert json.loads(Path(out, "result.json").read_text())["status"] == "ok"
        assert "<svg" in Path(out, "report.html").read_text()
