"""A small sample of `./dev bench trust`."""

import os
import sys
import unittest
from pathlib import Path

from support import ROOT

sys.path.append(str(ROOT / "bench"))
from trust import gradients, kills  # noqa: E402

ONCE_FAULTY = [452]


class Trust(unittest.TestCase):
    def test_random_models_agree_four_ways(self):
        seeds = [*range(20), *ONCE_FAULTY]
        self.assertEqual(gradients.tally(seeds), {"agreed": len(seeds)})

    def test_kills_and_full_disks_damage_nothing(self):
        found = kills.try_kills(Path(os.environ["SALTUS"]), kills=1, fills=1)
        self.assertEqual(found, {"kills": 4, "full_disks": 4, "damaged_results": 0})


if __name__ == "__main__":
    unittest.main()
