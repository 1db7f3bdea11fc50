"""FMUs of other tools, against FMPy and closed forms."""

import math
import multiprocessing
import os
import struct
import unittest
import warnings
import zipfile
from unittest import mock

import fmpy
import numpy as np
import saltus
import units
from support import PackageTest, assert_close

EXCHANGE = {"interface": "model-exchange"}
PUSH = {"time": [0, 1, 2], "u": [0.0, 3.0, 1.0]}
FREE = {"k": {}, "d": {}, "x0": {}}


def quietly(work, **tables):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", saltus.SaltusWarning)
        return work(**tables)


class Runs(PackageTest):
    def assert_like(self, result, theirs, names, tolerance):
        for name in names:
            ours = np.interp(theirs["time"], result.trace["time"], result.trace[name])
            np.testing.assert_allclose(ours, theirs[name], atol=tolerance, err_msg=name)

    def test_openmodelica_co_simulation_matches_fmpy(self):
        for text, names, values in [
            (units.SPRING, "xv", {"k": 9}),
            (units.BALL, ["h", "bounces"], {"e": 0.7}),
        ]:
            file = units.by_openmodelica(text)
            theirs = fmpy.simulate_fmu(
                file, fmi_type="CoSimulation", start_values=values, output_interval=0.01
            )
            self.assert_like(saltus.load(file, parameters=values).run(), theirs, names, 1e-10)

    def test_openmodelica_model_exchange_matches_fmpy_under_an_input(self):
        file = units.by_openmodelica(units.SPRING)
        # FMPy holds a ramp through each of its steps, so this is a jump.
        jump = {"time": [0, 1, 1, 2], "u": [1, 1, 3, 3]}
        table = np.array(list(zip(*jump.values(), strict=True)), [("time", float), ("u", float)])
        theirs = fmpy.simulate_fmu(
            file,
            fmi_type="ModelExchange",
            input=table,
            relative_tolerance=1e-10,
            output_interval=0.01,
        )
        for derivatives in ("auto", "differences"):
            result = saltus.load(file, model=EXCHANGE | {"derivatives": derivatives}).run(
                inputs=jump, time={"rtol": 1e-10}
            )
            self.assert_like(result, theirs, "xv", 1e-6)

    def test_model_exchange_finds_the_bounces(self):
        result = saltus.load(units.by_openmodelica(units.BALL), model=EXCHANGE).run()
        fall = math.sqrt(2 / 9.81)
        assert_close([event["time"] for event in result.events], [fall, 2.6 * fall], 1e-6)
        self.assertEqual(result.final["bounces"], 2)

    def test_pythonfmu_matches_fmpy_with_text_and_truth_values(self):
        file, values = units.by_pythonfmu(), {"rate": 3.0, "sign": "-", "u": 2.0}
        # Under FMPy, this binary corrupts the heap at exit, which a forked process never reaches.
        with multiprocessing.get_context("fork").Pool(1) as pool:
            keys = {"stop_time": 1, "output_interval": 0.05, "start_values": values}
            theirs = pool.apply(fmpy.simulate_fmu, [file], keys)
        case = saltus.load(file, time={"stop": 1, "step": 0.05}, parameters=values)
        self.assert_like(case.run(), theirs, ["y", "steps"], 1e-13)
        assert_close(theirs["y"][-1], -2 * (1 - 0.85**20))
        self.assertEqual(case.run(parameters={"on": False}).final["y"], 0)


class Derivatives(PackageTest):
    def test_the_units_own_serve_both_sweeps(self):
        tables = {
            "parameters": FREE,
            "objective": {"final": "x + v^2"},
            "inputs": {"file": PUSH, "hold": "linear"},
        }
        exact = saltus.load(units.SPRING, **tables).grad(time={"rtol": 1e-12}).gradient
        case = saltus.load(
            units.by_openmodelica(units.SPRING), model=EXCHANGE, time={"rtol": 1e-11}, **tables
        )
        for mode in ("tangent", "adjoint"):
            result = case.grad(mode=mode)
            assert_close(list(result.gradient.values()), list(exact.values()), 1e-6)
            self.assertIn("the unit's derivatives", str(result))
        self.assertTrue(case.check().summary["check"]["passed"])

    def test_adjoint_derivatives_and_arrays_of_fmi_3(self):
        case = saltus.load(
            units.from_c(),
            inputs={"time": [0, 1], "air": [10, 10]},
            time={"rtol": 1e-11},
            parameters={"k[*]": {}, "T[2].start": {}},
            objective={"final": "T[1] + T[2]"},
        )
        for mode in ("tangent", "adjoint"):
            found = list(case.grad(mode=mode).gradient.values())
            assert_close(found, [-70 * math.exp(-1), -40 * math.exp(-2), math.exp(-2)], 1e-6)

    def test_differences_pass_through_events_and_are_named(self):
        tables = {"parameters": {"e": {}}, "objective": {"final": "h"}}
        exact = saltus.load(units.BALL, **tables).grad().gradient["e"]
        case = saltus.load(
            units.by_openmodelica(units.BALL), model=EXCHANGE, time={"rtol": 1e-11}, **tables
        )
        result = quietly(case.grad, mode="adjoint")
        assert_close(result.gradient["e"], exact, 1e-5)
        self.assertRegex(" ".join(result.warnings), r"Ball\.fmu are central differences")

    def test_what_differences_miss_at_events_is_doubted(self):
        file, free = (
            units.by_openmodelica(units.BALL),
            {"parameters": {"e": {}}, "objective": {"final": "h"}},
        )
        self.assertIn(
            "may fall on its own steps", " ".join(quietly(saltus.load(file, **free).grad).warnings)
        )
        parts = {"ball": {"model": file} | EXCHANGE, "spring": units.SPRING}
        for output, is_doubted in (("h", False), ("bounces", True)):
            case = saltus.load(
                {"parts": parts, "connect": [[f"ball.{output}", "spring.u"]]},
                time={"step": 0.01, "stop": 1.5},
            )
            said = quietly(
                case.grad, parameters={"ball.e": {}}, objective={"final": "spring.x"}
            ).warnings
            self.assertEqual("jumps at times that may move" in " ".join(said), is_doubted)

    def test_many_short_steps_add_no_error(self):
        result = saltus.load(units.from_c()).run(time={"step": 1e-4})
        assert_close(result.final["T[1]"], 20 + 60 / math.e, 1e-6)

    def test_a_fit_through_a_python_unit(self):
        times = np.arange(1, 11) / 10
        data = {"time": times, "y": 1 - 0.85 ** (20 * times)}
        case = saltus.load(
            units.by_pythonfmu(), time={"step": 0.05}, parameters={"rate": {}}, data=data
        )
        assert_close(quietly(case.fit).parameters["rate"], 3, 1e-6)


class Parts(PackageTest):
    PULL = "model Pull\n parameter Real c = 5; input Real x; Real f = -c * x;\nend Pull;"

    def coupled(self, spring, **keys):
        return saltus.load(
            {"parts": {"s": spring, "p": self.PULL}, "connect": [["s.x", "p.x"], ["p.f", "s.u"]]}
            | keys,
            time={"step": 0.004, "stop": 1},
            parameters={"s.k": {}, "p.c": {}},
            objective={"final": "s.x"},
        )

    def test_every_kind_of_unit_joins_a_loop_with_gradients(self):
        exact = saltus.load(
            units.SPRING, inputs={"time": [0, 1], "u": [0, 0]}, time={"stop": 1}
        ).grad(parameters={"k": {"value": 9}}, objective={"final": "x"})
        file = units.by_openmodelica(units.SPRING)
        for spring in (units.by_saltus(units.SPRING), {"model": file} | EXCHANGE):
            result = quietly(self.coupled(spring).grad, mode="adjoint")
            assert_close(result.objective, exact.objective, 2e-4)
            assert_close(list(result.gradient.values()), [exact.gradient["k"]] * 2, 1e-3)

    def test_a_unit_without_rollback_gets_its_options(self):
        file = units.described(
            units.by_saltus(units.SPRING), self.folder / "a.fmu", 'canGetAndSetFMUState="true"', ""
        )
        with self.assertRaisesRegex(saltus.InputError, "'s' cannot go back.*iterate = false"):
            self.coupled(file)
        explicit, iterated = (
            self.coupled(file, iterate=False).run(),
            self.coupled(units.SPRING).run(),
        )
        assert_close(explicit.objective, iterated.objective, 2e-2)


class Faults(PackageTest):
    def assert_refused(self, file, pattern):
        scratch = self.folder / "scratch"
        scratch.mkdir(exist_ok=True)
        with (
            mock.patch.dict(os.environ, TMPDIR=str(scratch)),
            self.assertRaisesRegex(saltus.InputError, pattern),
        ):
            saltus.load(file)
        self.assertEqual(list(scratch.iterdir()), [])

    def changed(self, change):
        return units.rewritten(units.from_c(), self.folder / "a.fmu", change)

    def test_no_binary_for_this_platform(self):
        def move(files):
            files["binaries/x86_64-windows/cooling.dll"] = files.popitem()[1]

        self.assert_refused(self.changed(move), "no binary.*only files for x86_64-windows; export")

    def test_an_entry_cannot_leave_the_scratch_folder(self):
        for name in (
            "../escaped",
            "resources/../../escaped",
            str(self.folder / "escaped"),
            "..\\escaped",
        ):
            self.assert_refused(
                self.changed(lambda files, name=name: files.update({name: b"x"})), "outside"
            )
        self.assertEqual(list(self.folder.rglob("escaped")), [])

    def test_unpacking_has_a_limit_even_if_sizes_lie(self):
        file = self.changed(lambda files: None)
        with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("resources/large", bytes(10**6))
        honest = file.read_bytes()
        for size, pattern in [(3 * 10**9, "limit of 2 GiB"), (10, "damaged")]:
            file.write_bytes(honest.replace(struct.pack("<I", 10**6), struct.pack("<I", size)))
            self.assert_refused(file, pattern)

    def test_a_faulty_description_is_named_by_line(self):
        for old, new, pattern in [
            ('start="20"', 'start="warm"', r"Description\.xml:10: 'start' is 'warm'"),
            ('"3.0"', '"1.0"', "FMI 2 or 3"),
            ('derivative="3"', 'derivative="9"', ":14:.*does not exist"),
            ("</ModelVariables>", "", "not well-formed"),
        ]:
            self.assert_refused(
                units.described(units.from_c(), self.folder / "a.fmu", old, new), pattern
            )

    def test_a_description_as_windows_saves_it(self):
        for encoding in ("utf-8-sig", "utf-16"):

            def recode(files, encoding=encoding):
                text = files["modelDescription.xml"].decode().replace("\n", "\r\n")
                files["modelDescription.xml"] = text.encode(encoding)

            assert_close(
                saltus.load(self.changed(recode)).run().final["T[1]"], 20 + 60 / math.e, 1e-5
            )

    def test_half_an_archive(self):
        (self.folder / "a.fmu").write_bytes(units.from_c().read_bytes()[:3000])
        self.assert_refused(self.folder / "a.fmu", r"a\.fmu: .*archive")


if __name__ == "__main__":
    unittest.main(verbosity=2)
