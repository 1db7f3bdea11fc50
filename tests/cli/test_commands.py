"""Exit codes, output streams and files."""

import math
import unittest

from support import CASE, MODEL, TABLE, ProgramTest


class Commands(ProgramTest):
    def test_every_command_writes_the_files_and_says_where(self):
        for command in ["run", "grad", "fit", "check"]:
            with self.subTest(command):
                done = self.saltus(command, "case.toml")
                self.assert_files(self.out)
                self.assertIn("saltus-out/report.html", done.stdout)
                self.assertEqual(self.result()["status"], "ok")
                self.assertLessEqual({"load", "compile", "solve"}, set(self.result()["seconds"]))

    def test_json_is_exactly_the_result_file(self):
        done = self.saltus("grad", "case.toml", "--json", "--out", "a b/c")
        self.assertEqual(done.stdout, (self.folder / "a b/c/result.json").read_text())
        self.assertEqual(done.stderr, "")
        self.assertFalse(self.out.exists())

    def test_set_may_be_repeated_on_either_side_of_the_case(self):
        self.saltus("run", "--set", "time.stop=2", "decay.mo", "--set=parameters.k=1.5")
        self.assertAlmostEqual(self.result()["final"]["x"], 2 * math.exp(-3), places=7)

    def test_results_record_the_settings_and_overrides(self):
        overrides = ["time.rtol=1e-6", "data.name=<b>"]
        self.saltus("fit", "case.toml", "--starts", "2", *(f"--set={each}" for each in overrides))
        self.assertEqual(self.result()["overrides"], overrides)
        time = {"time.scheme": "auto", "time.rtol": 1e-6, "time.atol": 1e-8}
        fit = {"fit.starts": 2, "fit.seed": 1, "fit.absolute_sigma": False}
        self.assertEqual(self.result()["settings"], time | fit)
        page = (self.out / "report.html").read_text()
        self.assertIn("time.atol=1e-08", page)
        self.assertIn("data.name=&#60;b&#62;", page)
        self.saltus("run", "case.toml", "--set", "time.step=0.5")
        self.assertEqual(self.result()["settings"], {"time.scheme": "auto", "time.step": 0.5})

    def test_an_unidentifiable_group_is_told_once(self):
        self.write("decay.mo", MODEL.replace("-k * x", "-k * x0 * x").replace("= x0", "= 3"))
        done = self.saltus("fit", "case.toml")
        for text in [done.stdout + done.stderr, (self.out / "report.html").read_text()]:
            self.assertEqual(text.count("cannot separate k"), 1)
        self.assertEqual(done.stdout.count("not determined"), 2)

    def test_mode(self):
        for mode in ["tangent", "adjoint"]:
            self.saltus("grad", "case.toml", "--mode", mode)
            self.assertEqual(self.result()["mode"], mode)

    def test_fit_options_and_thread_independence(self):
        self.write("synthetic.csv", TABLE + "1,1.6\n")
        results = []
        for threads in ["1", "3"]:
            self.saltus("fit", "case.toml", "--starts", "4", "--profile", "--threads", threads)
            results.append(self.result() | {"seconds": None})
        self.assertEqual(results[0], results[1])
        self.assertEqual(len(results[0]["fit"]["starts"]), 4)
        low, high = results[0]["profile"]["k"]
        self.assertTrue(low < 0.7 < high)

    def test_files_as_windows_saves_them(self):
        table = "sep=;\nSynthetic\n" + TABLE.upper().replace(",", ";").replace(".", ",")
        self.write("synthetic.csv", table.replace("\n", "\r\n"), "utf-16")
        self.write("case.toml", CASE.replace("\n", "\r\n"), "utf-8-sig")
        self.saltus("fit", "case.toml")
        self.assertAlmostEqual(self.result()["parameters"]["k"], 0.7, places=6)

    def test_a_stalled_fit_fails_only_under_strict(self):
        words = ["fit", "case.toml", "--set", "fit.max_iterations=1"]
        self.assertIn("warning", self.saltus(*words).stderr)
        self.assertIn("--strict", self.saltus(*words, "--strict", status=3).stderr)
        self.assertEqual(self.result()["status"], "stalled")
        self.saltus("fit", "case.toml", "--strict")

    def test_a_blow_up_exits_3_and_keeps_the_trace(self):
        self.write(
            "decay.mo",
            "model M parameter Real k = 1, x0 = 1; Real x(start = x0);"
            "equation der(x) = k * x^2; end M;",
        )
        for command in ["run", "grad", "fit", "check"]:
            with self.subTest(command):
                self.assertRegex(self.saltus(command, "case.toml", status=3).stderr, r"\bx\b")
                self.assertEqual(self.result()["status"], "failed")
                self.assertAlmostEqual(self.last_time(), 1, places=3)

    def test_a_failed_check_exits_3(self):
        done = self.saltus(
            "check", "case.toml", "--set", "objective.final=if k > 0.5 then 1 else 0", status=3
        )
        self.assertIn("'k'", done.stderr)
        self.assertFalse(self.result()["check"]["passed"])

    def test_bad_input_exits_2_and_writes_nothing(self):
        self.write("typo.toml", CASE + "sigm = 1\n")
        self.write("escape.toml", CASE + '"\\u001b[2J" = 1\n')
        for words, message in [
            ([], "give a command"),
            (["fitt", "case.toml"], "did you mean 'fit'"),
            (["run"], "give a case"),
            (["run", "case.toml", "more.toml"], "one argument too many"),
            (["run", "case.toml", "--jsn"], "did you mean '--json'"),
            (["run", "case.toml", "--threads", "-1"], "--threads"),
            (["run", "case.toml", "--set"], "--set"),
            (["fit", "case.toml", "--starts", "0"], "--starts"),
            (["grad", "case.toml", "--mode", "both"], "adjoint"),
            (["run", "none.toml"], "^none.toml: "),
            (["fit", "synthetic.csv"], "a table, not a case"),
            (["run", "case.toml", "--set", "k=2"], "write parameters.k="),
            (["run", "none.mo"], "^none.mo: "),
            (["run", "typo.toml"], "^typo.toml:8: .*'sigma'"),
            (["run", "escape.toml"], "^[^\x1b]*$"),
            (["run", "case.toml", "--set", "time.rtol=x"], "^--set time.rtol=x: "),
            (["fit", "decay.mo", "--set", "time.stop=1"], "^decay.mo: no parameter is free"),
            (["run", "case.toml", "--out", "decay.mo"], "decay.mo"),
        ]:
            with self.subTest(words):
                done = self.saltus(*words, status=2)
                self.assertRegex(done.stderr, message)
                self.assertEqual(done.stdout, "")
                self.assertFalse(self.out.exists())

    def test_help_and_version(self):
        self.assertRegex(self.saltus("--version").stdout, r"^saltus \d+\.\d+\.\d+\n$")
        self.assertIn("saltus fit case.toml", self.saltus("--help").stdout)
        self.assertIn("--starts 16", self.saltus("fit", "--help").stdout)


if __name__ == "__main__":
    unittest.main()
