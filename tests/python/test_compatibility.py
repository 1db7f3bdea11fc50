"""What the first release stored still opens, and programs written against it still run."""

import gzip
import json
import os
import runpy
import shutil
import subprocess
import unittest
from contextlib import chdir
from pathlib import Path

import saltus
from support import ROOT, PackageTest, assert_close

SAMPLES = ROOT / "tests/compatibility"
ANSWERS = ("objective", "parameters", "std_error", "statistics")
UNFINISHED = {
    "fit": "time.step=2e-5",
    "sweep": "time.step=2e-5",
    "train": "train={layers=[3],members=2,samples=60,rounds=0,epochs=3000,patience=3000,batch=1,"
    "iterations=0}",
}


def leaves(tree, path=()):
    if not isinstance(tree, dict):
        return {path: tree}
    return {at: leaf for key in tree for at, leaf in leaves(tree[key], (*path, key)).items()}


class Format1(PackageTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(SAMPLES / "format1", self.folder, dirs_exist_ok=True)
        self.enterContext(chdir(self.folder))

    def saltus(self, *words):
        words = [os.environ["SALTUS"], *words, "--json", "--threads", "1"]
        return json.loads(subprocess.check_output(words, stderr=subprocess.DEVNULL))

    def test_cases_give_every_key_and_answer_that_they_gave(self):
        for file in sorted(self.folder.glob("results/*.json")):
            command, kind = file.stem.split("-")
            found = leaves(self.saltus(command, f"{kind}.toml"))
            for at, stored in leaves(json.loads(file.read_text())).items():
                with self.subTest(file.name, at=at):
                    self.assertIn(at, found)
                    if at[0] in ANSWERS or (command, at[0]) == ("grad", "gradient"):
                        assert_close(found[at], stored, 1e-5)

    def test_unfinished_jobs_resume(self):
        for command, key in UNFINISHED.items():
            with self.subTest(command):
                found = leaves(
                    self.saltus(command, "modelica.toml", "--set", key, "--out", "unfinished")
                )
                self.assertTrue(any(found[at] for at in found if at[-1].endswith("resumed")))
                self.assertEqual(found["status",], "ok")

    def test_a_surrogate_opens_in_both_forms(self):
        for file in ("model.surrogate", "model.onnx"):
            final = saltus.load(file, parameters={"a": 0.3, "b": -0.5}).run().final
            assert_close([final["y"], final["y.std"]], [0.4416414962, 0.01984434915])

    def test_a_plasma_restarts(self):
        Path("old.nc").write_bytes(gzip.decompress(Path("plasma.nc.gz").read_bytes()))
        case = saltus.load("plasma.toml", time={"stop": 0.4})
        restarted = case.replace(model={"restart": {"filename": "old.nc", "time": 0.2}}).run()
        assert_close(restarted.objective, case.run().objective, 1e-6)

    def test_the_programs_run(self):
        runpy.run_path(str(SAMPLES / "programs/package.py"))
        subprocess.run(["bash", SAMPLES / "programs/commands.sh"], check=True, capture_output=True)


if __name__ == "__main__":
    unittest.main()
