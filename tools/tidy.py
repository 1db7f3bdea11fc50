"""Run clang-tidy on a build's sources, skipping those that passed before and have not changed.

usage: tidy.py BUILD_DIR [PATH...]

Most of a file's time goes to the standard headers, so files with the same flags are first tried
together, as one. Whatever is reported comes from a file checked alone.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONFIG = ROOT / ".clang-tidy"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "saltus" / "tidy"
# Version 22 no longer walks the system headers, which makes it three times faster.
TIDY = shutil.which("clang-tidy-22") or "clang-tidy"
GCC_ONLY = ("-fschedule-insns", "-fsched-pressure", "-fpch-preprocess", "-Winvalid-pch")
BATCH = 12


@dataclass
class Source:
    file: str
    flags: tuple[str, ...]
    stamp: Path  # Exists if these very contents have passed.


def read_entry(entry: dict[str, str], salt: bytes) -> Source:
    """The stamp hashes the command and every file that it reads, wherever the checkout lies."""
    words = [word for word in shlex.split(entry["command"]) if word not in GCC_ONLY]
    # Without the precompiled header, a missing #include shows.
    for option in {"-o", "-include"}.intersection(words):
        at = words.index(option)
        del words[at : at + 2]
    rule = subprocess.run([*words, "-M"], capture_output=True, text=True, check=False).stdout
    digest = hashlib.sha256(salt + " ".join(words).replace(str(ROOT), "").encode())
    for name in [entry["file"], *shlex.split(rule.replace("\\\n", " "))[1:]]:
        digest.update(Path(name).read_bytes())
    words.remove(entry["file"])
    return Source(entry["file"], tuple(words[1:]), CACHE / digest.hexdigest())


def check(batch: list[Source]) -> None:
    """Stamp the files that pass."""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        joined.writelines(f'#include "{source.file}"  // NOLINT\n' for source in batch)
        joined.flush()
        file = joined.name if len(batch) > 1 else batch[0].file
        words = [TIDY, "--quiet", f"--config-file={CONFIG}", file, "--", *batch[0].flags]
        done = subprocess.run(
            [*words, "-w", "-ferror-limit=0"], capture_output=True, text=True, check=False
        )
    if done.returncode == 0:
        for source in batch:
            source.stamp.touch()
    elif len(batch) == 1:
        print(done.stdout or done.stderr, flush=True)
    else:
        # The cause may be no more than a private name that two of the files use.
        named = set(re.findall(r"^(.+?):\d+:\d+: error", done.stdout, re.MULTILINE))
        apart = [source for source in batch if source.file in named]
        if len(apart) in (0, len(batch)):
            apart = batch[::2]
        check(apart)
        check([source for source in batch if source not in apart])


def batches(sources: list[Source]) -> list[list[Source]]:
    alike: dict[tuple[str, ...], list[Source]] = {}
    for source in sources:
        alike.setdefault(source.flags, []).append(source)
    return [group[k : k + BATCH] for group in alike.values() for k in range(0, len(group), BATCH)]


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    wanted = [Path(name).resolve() for name in sys.argv[2:]] or [ROOT]
    entries = [
        entry
        for entry in json.loads((build / "compile_commands.json").read_text())
        if any(Path(entry["file"]).is_relative_to(path) for path in wanted)
        and not Path(entry["file"]).is_relative_to(build)
    ]
    CACHE.mkdir(parents=True, exist_ok=True)
    version = subprocess.run([TIDY, "--version"], capture_output=True, check=True).stdout
    salt = version.splitlines()[0] + CONFIG.read_bytes()
    os.chdir(build)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sources = list(pool.map(lambda entry: read_entry(entry, salt), entries))
        list(pool.map(check, batches([source for source in sources if not source.stamp.exists()])))
    clean = sum(source.stamp.exists() for source in sources)
    print(f"clang-tidy: {clean} of {len(sources)} files are clean")
    return 0 if clean == len(sources) else 1


if __name__ == "__main__":
    sys.exit(main())
