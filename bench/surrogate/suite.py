"""The figures for surrogates in docs/benchmarks.md."""

import importlib
import json
import sys
import tempfile
from pathlib import Path

PARTS = ["training", "inference", "guarded", "tanks"]


def main() -> None:
    build, parts = Path(sys.argv[1]), sys.argv[2:]
    if unknown := [part for part in parts if part not in PARTS]:
        sys.exit(f"surrogate has no part {unknown[0]}; its parts are {', '.join(PARTS)}")
    figures: dict[str, float] = {}
    for part in parts or PARTS:
        print(part, file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            figures |= importlib.import_module(f"surrogate.{part}").measure(build, Path(scratch))
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
