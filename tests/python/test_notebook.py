"""The tutorial notebook."""

import os
import unittest
from contextlib import chdir

import nbformat
from nbclient import NotebookClient
from support import ROOT, PackageTest


class Notebook(PackageTest):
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


if __name__ == "__main__":
    unittest.main(verbosity=2)
