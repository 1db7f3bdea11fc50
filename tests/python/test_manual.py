"""Every snippet of the manual but those in C++, which tests/examples builds."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import unittest
import warnings
from contextlib import chdir
from pathlib import Path
from unittest import mock

import matplotlib
from manual_settings import FRAGMENTS, prepare
from support import ROOT, PackageTest

matplotlib.use("Agg")

BLOCK = re.compile(r"^(?:`(\S+)`:\n\n)?```(\w*)\n(.*?)^```", re.S | re.M)
COMMAND = re.compile(r"(?:build/release/|mpirun -n \d+ )?(saltus .*|cd .*)")
PROGRAM = Path(os.environ["SALTUS"])


def merged(base, over):
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: merged(base.get(key), value) for key, value in over.items()}


def to_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {to_toml(v)}" for k, v in value.items()) + "}"
    return f"[{', '.join(map(to_toml, value))}]" if isinstance(value, list) else json.dumps(value)


class Manual(PackageTest):
    def shell(self, lines):
        done = subprocess.run(
            ["bash", "-ec", "\n".join(lines)],
            env=os.environ | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"},
            capture_output=True,
            text=True,
        )
        if re.search("(omc, which|library 'Modelica') was not found", done.stderr):
            self.skipTest("it needs OpenModelica and the standard library")
        self.assertEqual(done.returncode, 0, done.stderr)

    def fragment(self, page, kind, text):
        setting = next(
            (way for (at, mark), way in FRAGMENTS.items() if at == page and mark in text), None
        )
        self.assertIsNotNone(setting, "give this fragment a setting in manual_settings.py")
        if kind == "modelica":
            Path("snippet.mo").write_text(setting.replace("...", text))
            return self.shell(["saltus run snippet.mo --set time.stop=1"])
        command, case, *below = setting.split()
        tables = tomllib.loads(text) if kind == "toml" else json.loads(text)
        for key in reversed(below):
            tables = {key: tables}
        base = tomllib.loads(Path(case).read_text()) if Path(case).is_file() else {}
        file = Path(case).with_name("snippet.toml")
        file.write_text("".join(f"{k} = {to_toml(v)}\n" for k, v in merged(base, tables).items()))
        return self.shell([f"saltus {command} {file}"])

    def run_block(self, page, names, file, kind, text):
        if file:
            Path(file).write_text(text)
        if kind == "sh":
            self.shell(found[1] for found in map(COMMAND.match, text.splitlines()) if found)
        elif kind == "python":
            for large in ("torch", "torax"):
                if large in text and importlib.util.find_spec(large) is None:
                    self.skipTest(f"{large} is not installed")
            with mock.patch.object(sys, "path", [os.getcwd(), *sys.path]):
                exec(text, names)
        elif not file and kind in ("toml", "json", "modelica"):
            self.fragment(page, kind, text)

    def test_the_snippets_run(self):
        for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
            folder, names = self.folder / path.parent.name / path.stem, {}
            shutil.copytree(ROOT / "examples", folder / "examples")
            with chdir(folder):
                prepare(path.stem)
                for block in BLOCK.findall(path.read_text()):
                    with self.subTest(f"{path.name}: {block[2][:60]}"), warnings.catch_warnings():
                        self.run_block(path.stem, names, *block)

    def test_links_lead_somewhere(self):
        for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
            text = re.sub(
                r"```.*?```|`[^`\n]*`(?!\]|[^\[\n]*\]\()", "", path.read_text(), flags=re.S
            )
            for name, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", text):
                with self.subTest(f"{path.name}: {name}#{anchor}"):
                    target = path.parent / name if name else path
                    self.assertTrue(target.exists())
                    if anchor:
                        titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                        slugs = [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]
                        self.assertIn(anchor, slugs)


if __name__ == "__main__":
    unittest.main(verbosity=2)
