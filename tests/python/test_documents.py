"""The tutorial notebook, and every Python snippet of the manual that needs no large package."""

import importlib.util
import os
import re
import unittest
from contextlib import chdir

import matplotlib
import nbformat
from nbclient import NotebookClient
from support import ROOT, PackageTest

matplotlib.use("Agg")


class Documents(PackageTest):
    def test_the_tutorial_runs_and_draws(self):
        notebook = nbformat.read(ROOT / "docs/tutorial.ipynb", 4)
        os.environ.update(IPYTHONDIR=str(self.folder), JUPYTER_RUNTIME_DIR=str(self.folder))
        with chdir(self.folder):
            NotebookClient(notebook, timeout=120).execute()
        outputs = [each for cell in notebook.cells for each in cell.get("outputs", [])]
        self.assertEqual([each.text for each in outputs if each.get("name") == "stderr"], [])
        kinds = [kind for each in outputs for kind in each.get("data", {})]
        self.assertGreaterEqual(kinds.count("image/png"), 3)
        self.assertIn("text/html", kinds)

    def test_the_snippets_run(self):
        (self.folder / "examples").symlink_to(ROOT / "examples")
        for page in (
            "README.md",
            "docs/python.md",
            "docs/python-models.md",
            "docs/coupling.md",
            "docs/surrogates.md",
        ):
            names = {}
            snippets = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)
            self.assertTrue(snippets)
            for snippet in snippets:
                with self.subTest(snippet[:60]), chdir(self.folder):
                    for large in ("torch", "torax"):
                        if large in snippet and importlib.util.find_spec(large) is None:
                            self.skipTest(f"{large} is not installed")
                    exec(snippet, names)


if __name__ == "__main__":
    unittest.main(verbosity=2)
