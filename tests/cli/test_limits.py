"""Past each limit of docs/limits.md, the refusal needs little memory."""

import resource
import subprocess
import unittest

from support import PATIENCE, PROGRAM, ProgramTest

CAP = 1 << 30
DEEP = 200_000


def model(text):
    return f"model M {text} end M;"


def solid(mesh):
    return f"model.mesh = {mesh}\nparameters = {{ E = 1, nu = 0.3, rho = 1 }}\n"


def plasma(more):
    return f'{more}\n[model]\nkind = "plasma"\ngeometry.geometry_type = "circular"\n'


def function(body):
    return f"function f input Real x; output Real y = x; algorithm {body} end f;" + model(
        "Real z = f(time);"
    )


DECAY = 'model.file = "decay.mo"\ntime.stop = 1\n'
REFUSED = [
    ("a.toml", "a = " + "[" * DEEP + "]" * DEEP, "nested"),
    ("a.toml", "[" + '"a," . ' * DEEP + "a]", "32"),
    ("a.toml", "a." * DEEP + "a = 1", "32"),
    ("a.json", '{"a":' * DEEP + "1" + "}" * DEEP, "40"),
    ("a.mo", model(f"Real x = {'(' * DEEP}1{')' * DEEP};"), "200"),
    ("a.mo", model(f"Real x; equation {'if time > 1 then ' * DEEP}"), "200"),
    ("a.mo", model("Real x[2000000000] = zeros(2000000000);"), "2000000"),
    ("a.mo", model("Real x[100000, 100000];"), "2000000"),
    ("a.mo", model(f"Real x[{'1,' * 40}1];"), "32"),
    ("a.mo", function("y := f(x) + f(x);"), "200"),
    ("a.mo", function("while true loop y := 1; end while;"), "100"),
    ("a.mo", function("for i in 1:99999, j in 1:99999 loop y := j; end for;"), "30000000"),
    ("a.toml", plasma(f'objective.final = "{"(" * DEEP}"'), "100"),
    ("a.toml", plasma("") + "geometry.n_rho = 1000000000", "n_rho"),
    ("a.toml", solid("{ box = [[0,0,0], [1,1,1]], cells = [9999,9999,9999] }"), "10000000"),
    ("a.toml", solid('"a.msh"'), "a.msh"),
    ("a.toml", DECAY + "output.interval = 1e-12", "1e+12 rows"),
    ("a.toml", DECAY + 'data.file = "large.csv"', "1 GiB"),
    ("a.toml", DECAY + "sweep = { samples = 9e12, parameters.k = [1, 2] }", "2e+09"),
]


class Limits(ProgramTest):
    def test_what_is_too_large_is_refused_under_a_cap(self):
        self.write("a.msh", "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n2000000000\n1 0 0 0\n")
        with (self.folder / "large.csv").open("wb") as sparse:
            sparse.truncate(2 * CAP)
        for name, text, words in REFUSED:
            self.write(name, text)
            with self.subTest(text[:120]):
                done = subprocess.run(
                    [PROGRAM, "sweep" if "sweep" in text else "run", name, "--threads", "1"],
                    cwd=self.folder,
                    capture_output=True,
                    text=True,
                    timeout=PATIENCE,
                    preexec_fn=None if is_sanitized() else cap_memory,
                )
                self.assertEqual(done.returncode, 2, done.stderr)
                self.assertIn(words, done.stderr)
                self.assertLess(len(done.stderr), 1000)

    def test_a_lack_of_memory_gets_a_message(self):
        if is_sanitized():
            self.skipTest("a sanitizer takes no cap")
        self.write("a.toml", solid("{ box = [[0,0,0], [1,1,1]], cells = [200,200,200] }"))
        words = [PROGRAM, "run", "a.toml", "--threads", "1"]
        done = subprocess.run(
            words, cwd=self.folder, capture_output=True, timeout=PATIENCE, preexec_fn=cap_memory
        )
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn(b"out of memory", done.stderr)


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))


def is_sanitized():
    """A sanitizer reserves terabytes."""
    return b"san.so" in subprocess.check_output(["ldd", PROGRAM])


if __name__ == "__main__":
    unittest.main()
