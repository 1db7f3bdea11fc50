"""Run acceptance cases that are kept outside the repository, if they are there.

usage: acceptance.py SALTUS FOLDER CASE...
"""

import subprocess
import sys
from pathlib import Path

SKIPPED = 77


def main():
    program, folder, *cases = sys.argv[1:]
    checker = Path(folder) / "check"
    if not checker.is_file():
        print(f"skipped: there are no acceptance cases in {folder}")
        return SKIPPED
    paths = [Path(folder) / case for case in cases]
    return subprocess.run([sys.executable, checker, program, *paths], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
