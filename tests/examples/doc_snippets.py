"""Install Saltus, then build and run the docs' C++ and the compatibility programs outside it.

usage: doc_snippets.py BUILD_DIR [CMAKE_OPTION...]
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

root = Path(__file__).resolve().parents[2]
build = Path(sys.argv[1])
work = build / "doc_snippets"
shutil.rmtree(work, ignore_errors=True)
work.mkdir()


def run(*words):
    subprocess.run([str(word) for word in words], check=True, cwd=root)


run("cmake", "--install", build, "--prefix", work / "prefix")
run(work / "prefix/bin/saltus", "--version")

names = []
lists = (
    "cmake_minimum_required(VERSION 3.25)\nproject(user CXX)\nfind_package(saltus 0.1 REQUIRED)\n"
)
for page in [root / "README.md", *sorted(root.glob("docs/**/*.md"))]:
    for count, code in enumerate(re.findall(r"^```cpp\n(.*?)^```", page.read_text(), re.M | re.S)):
        names.append(f"{page.stem}-{count + 1}")
        (work / f"{names[-1]}.cpp").write_text(code)
assert names, "the docs have no snippets"
for program in root.glob("tests/compatibility/programs/*.cpp"):
    names.append(Path(shutil.copy(program, work)).stem)
for name in names:
    lists += f"add_executable({name} {name}.cpp)\n"
    lists += f"target_link_libraries({name} PRIVATE saltus::saltus)\n"
(work / "CMakeLists.txt").write_text(lists)

prefix = f"-DCMAKE_PREFIX_PATH={work / 'prefix'}"
run("cmake", "-S", work, "-B", work / "build", "-G", "Ninja", prefix, *sys.argv[2:])
run("cmake", "--build", work / "build")
for name in names:
    print(name, flush=True)
    run(work / "build" / name)
