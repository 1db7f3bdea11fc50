"""A small sample of `./dev bench trust`."""

import json
import os
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from support import ROOT

sys.path.append(str(ROOT / "bench"))
from trust import gradients, kills  # noqa: E402

ONCE_FAULTY = [452]


class Trust(unittest.TestCase):
    def test_random_models_agree_four_ways(self):
        seeds = [*range(20), *ONCE_FAULTY]
        self.assertEqual(gradients.tally(seeds), {"agreed": len(seeds)})

    def test_a_training_whose_last_write_failed_resumes_with_all_its_files(self):
        scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        trial = kills.Trial(Path(os.environ["SALTUS"]), kills.JOBS[-1], scratch)
        self.assertIsNone(trial.fill(mock.Mock(uniform=max)))
        found, whole = (
            json.loads((scratch / name / "result.json").read_text()) for name in ("out", "whole")
        )
        self.assertTrue(found["resumed"])
        self.assertEqual(found["members"], whole["members"])

    def test_kills_and_full_disks_damage_nothing(self):
        found = kills.try_kills(Path(os.environ["SALTUS"]), kills=1, fills=1)
        self.assertEqual(found, {"kills": 4, "full_disks": 4, "damaged_results": 0})


if __name__ == "__main__":
    unittest.main()
