"""The source's includes follow the table of docs/architecture.md."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Modules(unittest.TestCase):
    def test_a_module_uses_only_lower_rows(self):
        table = re.findall(
            r"^\| (\d) \| `(\w+)`", (ROOT / "docs/architecture.md").read_text(), re.M
        )
        rows = {name: int(row) for row, name in table}
        self.assertEqual(set(rows), {path.name for path in ROOT.glob("src/*/")})
        for name, row in rows.items():
            for folder in ("src", "include/saltus"):
                for file in (ROOT / folder / name).rglob("*.[ch]pp"):
                    used = re.findall(r'#include ["<](?:saltus/)?(\w+)/', file.read_text())
                    upward = [each for each in used if each != name and rows.get(each, 0) >= row]
                    self.assertEqual(upward, [], file)


if __name__ == "__main__":
    unittest.main()
