"""The wheel, built from this checkout and installed into a new environment."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from support import ROOT

# What every manylinux system has.
SYSTEM = r"ld-linux|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|z)\.so"
FIT = """
import json, sys, saltus
result = saltus.load("04_predator_prey/case.toml").fit()
result.plot().savefig("fit.png")
control = saltus.load("13_shortest_trip/case.toml").fit()
saltus.load("04_predator_prey/case.toml").export_fmu("a.fmu")
libraries = {line.split()[-1] for line in open("/proc/self/maps") if ".so" in line}
print(json.dumps([result.parameters, control.status, sorted(libraries), saltus.__file__]))
"""


class Wheel(unittest.TestCase):
    def test_it_fits_with_no_checkout_and_no_library_of_the_system(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        clean = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "LD_LIBRARY_PATH")}

        def call(*words):
            return subprocess.check_output(list(map(str, words)), cwd=folder, env=clean, text=True)

        # With the options of the tested build, ccache has every object already.
        pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
        call(
            *pip,
            "wheel",
            "--no-deps",
            "--no-build-isolation",
            "-Ccmake.define.SALTUS_WERROR=ON",
            ROOT,
        )
        (wheel,) = folder.glob("saltus-*manylinux*.whl")
        call(sys.executable, "-m", "venv", "--without-pip", "clean")
        python = folder / "clean/bin/python"
        call(
            *pip,
            "--python",
            python,
            "install",
            "--no-compile",
            "-c",
            ROOT / "tests/python/requirements.txt",
            wheel,
        )
        for name in ("04_predator_prey", "13_shortest_trip"):
            shutil.copytree(ROOT / "examples" / name, folder / name)

        parameters, status, libraries, home = json.loads(call(python, "-W", "ignore", "-c", FIT))
        command = json.loads(
            call(folder / "clean/bin/saltus", "fit", "04_predator_prey/case.toml", "--json")
        )
        self.assertEqual((parameters, status), (command["parameters"], "ok"))
        self.assertTrue(Path(home).is_relative_to(folder))
        self.assertRegex(" ".join(libraries), r"saltus\.libs/libipopt")
        shutil.unpack_archive(folder / "a.fmu", folder / "unit", "zip")
        call(folder / "clean/bin/saltus", "run", "a.fmu", "--set", "time.stop=1901")
        for library in [*Path(home).parent.glob("*.so"), *folder.glob("unit/binaries/*/[A-Z]*.so")]:
            outside = re.findall(rf"=> (?!{re.escape(str(folder))})(\S+)", call("ldd", library))
            self.assertEqual([name for name in outside if not re.search(SYSTEM, name)], [])


if __name__ == "__main__":
    unittest.main()
