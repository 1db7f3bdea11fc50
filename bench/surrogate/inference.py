"""QLKNN's network beside ONNX Runtime, which runs the ONNX file of QLKNN's own package."""

import importlib.util
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from .programs import Array, on_rows

POINTS = 26
SECONDS = 0.5
CALLS = 100


def network_alone(file: Path, kind: type[np.floating]) -> bytes:
    """Cut off the sums of modes, which Saltus's side leaves out too, and convert the numbers."""
    model = onnx.load(file)
    graph = model.graph
    last = next(k for k, node in enumerate(graph.node) if node.op_type == "Add")
    del graph.node[last + 1 :]
    constants = [node.attribute[0].t for node in graph.node if node.op_type == "Constant"]
    for tensor in [*graph.initializer, *constants]:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            numbers = numpy_helper.to_array(tensor).astype(kind)
            tensor.CopyFrom(numpy_helper.from_array(numbers, tensor.name))
    code = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
    graph.input[0].CopyFrom(helper.make_tensor_value_info("input", code, [POINTS, 10]))
    del graph.output[:], graph.value_info[:]
    graph.output.append(helper.make_tensor_value_info(graph.node[-1].output[0], code, [POINTS, 8]))
    return bytes(model.SerializeToString())


def peer(file: Path, points: Array, kind: type[np.floating]) -> tuple[Callable[[], float], Array]:
    """Return a timer, and the outputs. Bound arrays spare each call its copies."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    runtime = onnxruntime.InferenceSession(network_alone(file, kind), options)
    binding = runtime.io_binding()
    inputs, outputs = points.astype(kind), np.zeros((POINTS, 8), kind)
    wrap = onnxruntime.OrtValue.ortvalue_from_numpy
    binding.bind_ortvalue_input("input", wrap(inputs))
    binding.bind_ortvalue_output(runtime.get_outputs()[0].name, wrap(outputs))

    def seconds() -> float:
        best, deadline = np.inf, time.perf_counter() + SECONDS
        while (begun := time.perf_counter()) < deadline:
            for _ in range(CALLS):
                runtime.run_with_iobinding(binding)
            best = min(best, (time.perf_counter() - begun) / CALLS)
        return float(best)

    runtime.run_with_iobinding(binding)
    return seconds, outputs.astype(float)


def measure(build: Path, _scratch: Path) -> dict[str, float]:
    package = importlib.util.find_spec("fusion_surrogates")
    if package is None or not package.submodule_search_locations:
        sys.exit("fusion-surrogates is not on PYTHONPATH; run ./dev bench surrogate")
    stem = Path(package.submodule_search_locations[0]) / "qlknn/models/qlknn_7_11"
    typical = np.array([7, 7, 1.5, 1.5, 2, 1, 0.5, 1, -1.5, 0.9])
    points = typical * np.random.default_rng(1).uniform(0.7, 1.1, (POINTS, 10))
    double, expected = peer(stem.with_suffix(".onnx"), points, np.float64)
    single, _ = peer(stem.with_suffix(".onnx"), points, np.float32)
    times = []
    for _round in range(5):
        ours = on_rows(build, points, "qlknn", stem.with_suffix(".qlknn"), SECONDS)
        times.append([ours["seconds"], double(), single()])
    # The ONNX file holds the scales in single precision.
    np.testing.assert_allclose(ours["outputs"], expected.ravel(), rtol=1e-5, atol=1e-4)
    own, in_double, in_single = np.min(times, axis=0)
    return {
        "inference_vs_onnxruntime": in_double / own,
        "inference_vs_onnxruntime_in_single": in_single / own,
        "inference_microseconds": own * 1e6,
    }
