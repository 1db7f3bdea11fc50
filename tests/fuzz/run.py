"""Fuzzes the readers, from the project's own samples. Corpora and findings stay in the build."""

import argparse
import contextlib
import io
import json
import os
import re
import runpy
import struct
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import msgpack
import numpy as np
import onnx
import xlsxwriter

ROOT = Path(__file__).resolve().parents[2]
MESHES = ROOT / "tests/solid/meshes"


def files(folder, pattern):
    return [path.read_bytes() for path in sorted(folder.glob(pattern))]


def literals(pattern, mark):
    """The string literals of C++ tests that hold `mark`."""
    text = b"".join(files(ROOT / "tests", pattern))
    raw = re.findall(rb'R"\((.*?)\)"', text, re.S)
    runs = re.findall(
        rb'(?:"(?:[^"\\\n]|\\.)*"\s*)+', re.sub(rb'R"\(.*?\)"', b"", text, flags=re.S)
    )
    escapes = {b"n": b"\n", b"t": b"\t", b"r": b"\r"}
    for run in runs:
        joined = b"".join(re.findall(rb'"((?:[^"\\\n]|\\.)*)"', run))
        raw.append(re.sub(rb"\\(.)", lambda m: escapes.get(m[1], m[1]), joined))
    return [each for each in raw if mark in each]


def models():
    found = literals("*/*.cpp", b"equation") + files(ROOT / "examples", "*/*.mo")
    found += re.findall(rb"```modelica\n(.*?)```", b"".join(files(ROOT / "docs", "*.md")), re.S)
    return [each if b"model " in each else b"model M " + each + b" end M;" for each in found]


def workbook():
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["time", "x"])
        sheet.write(1, 0, datetime(2024, 1, 1), book.add_format({"num_format": "yyyy-mm-dd"}))
        sheet.write(1, 1, "=1")
    names = ["worksheets/sheet1", "sharedStrings", "styles", "workbook"]
    names = [f"{name}.xml" for name in names] + ["_rels/workbook.xml.rels"]
    return [b"\f".join(zipfile.ZipFile(stream).read(f"xl/{name}") for name in names)]


def network():
    make = onnx.helper.make_node
    nodes = [
        make("Gemm", ["x", "w", "b"], ["a"], transB=1),
        make("Tanh", ["a"], ["h"]),
        make("MatMul", ["h", "w"], ["m"]),
        make("Add", ["m", "b"], ["s"]),
        make("Mul", ["s", "b"], ["y"]),
    ]
    ends = [[onnx.helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [1, 2])] for n in "xy"]
    weights = [
        onnx.numpy_helper.from_array(np.eye(2, dtype="f"), "w"),
        onnx.helper.make_tensor("b", onnx.TensorProto.FLOAT, [2], [1, 2]),
    ]
    graph = onnx.helper.make_graph(nodes, "g", *ends, weights)
    return [onnx.helper.make_model(graph).SerializeToString()]


def chease():
    names = re.findall(r'\{"(.*?)", &Flux', (ROOT / "src/plasma/geometry/chease.cpp").read_text())
    rows = [" ".join([str(k / 11)] * len(names)) for k in range(12)]
    return ["\n".join(["% " + " ".join(names), *rows, ""]).encode()]


def scenarios():
    """The tests' fragments, each in the place of every section that it might be."""
    sections = "profile_conditions plasma_composition numerics geometry sources transport"
    sections += " neoclassical pedestal mhd solver time_step_calculator"
    least = {"geometry": {"geometry_type": "circular", "n_rho": 5}}
    for text in literals("plasma/*pp", b'":'):
        with contextlib.suppress(ValueError):
            part = json.loads(text if text.lstrip().startswith(b"{") else b"{" + text + b"}")
            places = [part, *({section: part} for section in sections.split())]
            yield from (json.dumps(least | place).encode() for place in places)


def system():
    documents = runpy.run_path(ROOT / "tests/python/ssp_documents.py")
    return ["\f".join([documents["STRUCTURE"], *documents["RESOURCES"].values()]).encode()]


def qlknn():
    def array(*numbers):
        packed = [[len(numbers)], "float64", struct.pack(f"<{len(numbers)}d", *numbers)]
        return msgpack.ExtType(1, msgpack.packb(packed))

    config = json.loads(literals("plasma/qlknn_test.cpp", b"flux_map")[0])
    config["stats_data"] = {f"input_{k}": array(1, 2) for k in ("mean", "stddev", "min", "max")}
    config["stats_data"] |= {f"target_{k}": array(1, 2, 3) for k in ("mean", "stddev")}
    layers = {
        f"Dense_{k}": {"kernel": array(*range(2 * n)), "bias": array(*range(n))}
        for k, n in enumerate((2, 3))
    }
    return [msgpack.packb({"config": msgpack.packb(config), "params": {"params": layers}})]


SEEDS = {
    "modelica": models,
    "flat": lambda: models() + literals("modelica/*.cpp", b"final "),
    "matrix": lambda: [
        b"\0#1\ndouble a(2,2) # c\n0 1\n1;2\n",
        b"\1" + b"0,1\n1,2\n",
        b"\2" + struct.pack("<5i2s2d", 0, 1, 2, 0, 2, b"a", 1, 2),
    ],
    "table": lambda: [
        *(each.replace(b"h", b"x") for each in literals("study/table_test.cpp", b"\n")),
        *(b"Date;time;x\n1.2.2024;" + t + b";1\n" for t in literals("study/stamp_test.cpp", b":")),
    ],
    "workbook": workbook,
    "keys": lambda: [
        case + b"\fparameters.k[*].max={a=[1]}\fmax(x.y[2], 'a b')^-1.5e3 / sqrt(2)"
        for case in files(ROOT / "examples", "*/*.toml")
    ],
    "gmsh": lambda: files(MESHES, "*.msh") + literals("solid/*.cpp", b"$MeshFormat"),
    "vtu": lambda: files(MESHES, "*.vtu"),
    "abaqus": lambda: files(MESHES, "*.inp") + literals("solid/*.cpp", b"*N"),
    "medit": lambda: files(MESHES, "*.mesh"),
    "tetgen": lambda: [b"\f".join(files(MESHES, "tet10.1.*"))],
    "geqdsk": lambda: [b"g 0 5 5\n" + b" 1.000000000e+00" * 70 + b"\n 3 1\n" + b" 1.0" * 8 + b"\n"],
    "chease": chease,
    "onnx": network,
    "fmu": lambda: files(ROOT / "tests/python", "*/modelDescription.xml"),
    "ssp": system,
    "scenario": scenarios,
    "qlknn": qlknn,
}


def fuzz(build, reader, seconds):
    corpus = build / "corpus" / reader
    corpus.mkdir(parents=True, exist_ok=True)
    for k, seed in enumerate(SEEDS[reader]()):
        (corpus / f"seed{k}").write_bytes(seed)
    limits = [f"-max_total_time={seconds}", "-timeout=30", "-rss_limit_mb=4096", "-max_len=16384"]
    log = build / f"{reader}.log"
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as stream:
        status = subprocess.call(
            [build / "tests/fuzz/fuzz", *limits, f"-artifact_prefix={build}/{reader}-", corpus],
            cwd=scratch,
            env=os.environ | {"SALTUS_READER": reader, "TMPDIR": scratch},
            stderr=stream,
        )
    last = log.read_text(errors="replace").splitlines()[-1]
    print(f"{reader}: {f'FAILED, see {log}' if status else last}", flush=True)
    return status


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("readers", nargs="*", help=f"of {', '.join(SEEDS)}; by default all")
    parser.add_argument("--seconds", type=int, default=600)
    given = parser.parse_args()
    if unknown := set(given.readers) - set(SEEDS):
        parser.error(f"there is no reader {min(unknown)!r}; choose from {', '.join(SEEDS)}")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        runs = pool.map(
            lambda name: fuzz(given.build.resolve(), name, given.seconds), given.readers or SEEDS
        )
        sys.exit(int(any(list(runs))))
