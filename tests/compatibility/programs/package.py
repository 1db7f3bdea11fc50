"""A program against the first release's package. It runs in a copy of ../format1."""

import math
import warnings

import numpy as np
import saltus

warnings.simplefilter("ignore", saltus.SaltusWarning)
text = "model M parameter Real k = 1; Real x(start = 1); equation der(x) = -k * x; end M;"
free = {"k": {"value": 1, "min": 0.5, "max": 1.5}}
case = saltus.load(text, time={"stop": 1}, parameters=free, objective={"final": "x"})
assert isinstance(case, saltus.Case) and saltus.__version__

run = case.run(threads=1)
assert isinstance(run, saltus.Result) and run.status == "ok" and not run.events + run.warnings
assert math.isclose(run.final["x"], math.exp(-1), rel_tol=1e-6)
assert run.trace["x"][-1] == run.objective == run.summary["objective"] and len(run.traces) == 1
run.save("saved")
assert case.check().status == "ok" and case.inspect()["kind"] == "modelica"

objective = case.objective()
assert isinstance(objective, saltus.Objective) and list(objective.names) == ["k"]
assert np.isclose(objective(objective.start)[1][0], case.grad(mode="adjoint").gradient["k"])
assert np.isclose(saltus.jax.function(case, "x", times=[1.0])({"k": 1.0})[0], run.objective)
assert np.isclose(case.fit(globally=True).parameters["k"], objective.bounds[0][1], rtol=1e-3)

fit = saltus.load("modelica.toml").replace(time={"step": 0.02}).fit(starts=2, profile=True)
assert 0 < fit.std_error["k"] < fit.parameters["k"]

ensemble = case.sweep({"k": [1, 2]}, out="swept", threads=1, times=1)
assert isinstance(ensemble, saltus.Ensemble) and ensemble.members["x"].size == 2
assert ensemble.statistics["x"]["max"] > 0.36 and not ensemble.remarks

proof = case.prove(final="x < 1")
assert isinstance(proof, saltus.Guarantee) and proof.answer == "proved"
assert "x" in case.bound(out="bounded", pieces=1).bounds

x = np.linspace(0, 1, 100)
learnt = saltus.train({"x": x, "y": x}, "learnt", inputs=["x"], outputs=["y"], layers=[2], epochs=9)
assert isinstance(learnt, saltus.Training) and "y" in learnt.errors
learnt.export_onnx("learnt.onnx")
case.export_fmu("m.fmu")
assert saltus.load(learnt.files[0]).run().status == saltus.load("m.fmu").run().status

doubling = saltus.StepModel({"x": 1.0}, lambda now: {"x": 2 * now.x}, step_size=1, whole_steps=True)
assert saltus.load(doubling, time={"stop": 3}).run().final["x"] == 8

assert issubclass(saltus.InputError, ValueError) and issubclass(saltus.NumericalError, RuntimeError)
assert issubclass(saltus.Interrupted, KeyboardInterrupt) and saltus.Modules
