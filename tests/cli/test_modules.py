"""The source's includes follow the table of docs/architecture.md, and its names do not clash."""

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

    def test_no_two_types_share_a_name(self):
        """The linker would silently take one's inline members for the other's."""
        homes = {}
        for file in [*ROOT.glob("src/**/*.[ch]pp"), *ROOT.glob("include/**/*.hpp")]:
            spaces = []
            for line in file.read_text().splitlines():
                if opened := re.fullmatch(r"namespace ([\w:]*) ?\{", line):
                    spaces.append(opened[1] or str(file))
                elif line.startswith("}  // namespace"):
                    spaces.pop()
                elif defined := re.match(r"(?:struct|class|enum class) (\w+)( final)? [:{]", line):
                    name = "::".join([*spaces, defined[1]])
                    self.assertEqual(homes.setdefault(name, file), file, name)
        self.assertIn("saltus::plasma::Equilibrium", homes)


if __name__ == "__main__":
    unittest.main()
