"""The standard library's tables, declared as OpenModelica's flat form declares them."""

import bisect
import csv
import itertools
import random
import struct
import unittest

from support import ProgramTest

POINTS = [[0, 1], [0.5, 3], [1.5, 3.5], [2, 3.5], [3.5, -1], [4, 0], [5, 4]]
SURFACE = [[0, 0, 1, 3], [0, 1, 2, 0], [1, 5, 3, 4], [4, 0, 1, 1]]
LINEAR, AKIMA, CONSTANT, FRITSCH_BUTLAND, STEFFEN, MODIFIED_AKIMA = range(1, 7)
HOLD, SLOPE, PERIODIC, REFUSE = range(1, 5)

# From OpenModelica 1.26.3 with version 4.1.0 of the library, with the extrapolation SLOPE.
US = [
    -0.5103891625616,
    0.2359162561576,
    1.280743842365,
    2.972369458128,
    4.61424137931,
    5.460054187192,
]
VS = [
    1.25802266979,
    -1.227577358068,
    5.641318629015,
    -1.294956330327,
    4.4066475941,
    -1.352112287838,
]
CURVES = {
    LINEAR: [-1.0415566502, 1.9436650246, 3.3903719212, 0.58289162562, 2.4569655172, 5.8402167488],
    AKIMA: [-1.9347376847, 2.238885144, 3.4427752565, 0.24584713513, 2.2591902173, 6.300270936],
    CONSTANT: [-1.0415566502, 1, 3, 3.5, 0, 5.8402167488],
    FRITSCH_BUTLAND: [
        -1.0415566502,
        2.1216296536,
        3.4749489659,
        0.27865947598,
        2.3263868263,
        5.8402167488,
    ],
    STEFFEN: [-1.0415566502, 2.1200406837, 3.4759633687, 0.27865947598, 2.3350920724, 5.8402167488],
    MODIFIED_AKIMA: [
        -1.5967772933,
        2.2055958986,
        3.4377115011,
        0.3753825332,
        2.2506319496,
        6.1688268825,
    ],
}
SURFACES = {
    LINEAR: [1.0340502061, 1.5849040299, 4.916326482, 1.7484979149, 0.24175509429, -5.7596931406],
    AKIMA: [1.1442922082, 2.2757246117, 9.9339075389, 6.7807928277, -4.4452320998, -18.469198311],
    CONSTANT: [1.0340502061, 1.5849040299, 4.916326482, 1.7484979149, 0.24175509429, -5.7596931406],
}

KINDS = {
    "1D": ("CombiTable1D", "input Integer[:] columns;", "", "input Integer i;"),
    "time": (
        "CombiTimeTable",
        "input Real start; input Integer[:] columns;",
        "input Real shift = 0; input Integer events = 1;",
        "input Integer i;",
    ),
    "2D": ("CombiTable2D", "", "", "input Real v;"),
}


def matrix(rows):
    return str(rows).replace("[", "{").replace("]", "}")


def flat(kind, rows, modes, equations, file="NoName"):
    """`get(id, ...)` reads the table, and the equations give y and area."""
    name, before, after, first = KINDS[kind]
    settings = {"1D": "{2},", "time": "0, {2},", "2D": ""}[kind]
    return f"""//! base 0.1.0
    package P
      class T extends ExternalObject;
        function constructor
          input String name, file; input Real[:, :] table; {before} input Integer s, e; {after}
          input Boolean verbose = false; input String delimiter = ";"; input Integer skip = 1;
          output T t;
        external "C" t = ModelicaStandardTables_{name}_init3(); end constructor;
      end T;
      function get input T t; {first} input Real u; output Real y;
      external "C" y = ModelicaStandardTables_{name}_getValue(); end get;
      function search "As the library's TimeTable does"
        input Real[:, :] table; input Real u; output Real y; protected Integer i = 1;
      algorithm
        while i < size(table, 1) and u >= table[i, 1] loop i := i + 1; end while;
        y := table[i, 2];
      end search;
      model P
        parameter Real[:, :] table = {matrix(rows)};
        parameter Real p = 1;
        parameter String file = "{file}";
        parameter T id = T("a", file, table, {settings} {modes[0]}, {modes[1]});
        Real y, area;
      equation
        {equations}
      end P;
    end P;"""


def long_rows(count):
    draw = random.Random(count)
    xs = itertools.accumulate(draw.uniform(1, 3) / count for _ in range(count - 1))
    return [[x, draw.random()] for x in (0, *xs)]


def area_under(rows):
    return sum((b[0] - a[0]) * (a[1] + b[1]) / 2 for a, b in itertools.pairwise(rows))


class TableTest(ProgramTest):
    def solve(self, text, *settings, stop=1, command="run", status=0):
        self.write("p.mo", text)
        given = (f"time.stop={stop}", "objective.final=area", *settings)
        words = [word for each in given for word in ("--set", each)]
        done = self.saltus(command, "p.mo", *words, status=status)
        return self.result() if status == 0 else done.stderr

    def values(self, kind, rows, modes, arguments):
        terms = (f"if time < {i + 0.5} then get(id, {a}) else" for i, a in enumerate(arguments))
        text = flat(kind, rows, modes, f"y = {' '.join(terms)} 0; der(area) = 0;")
        self.solve(text, "output.interval=1", stop=len(arguments))
        with (self.out / "trace.csv").open() as trace:
            by_time = {float(row["time"]): float(row["y"]) for row in csv.DictReader(trace)}
        return [by_time[i] for i in range(len(arguments))]

    def assert_close(self, found, expected):
        for one, other in zip(found, expected, strict=True):
            self.assertAlmostEqual(one, other, 8)

    def test_every_smoothness_matches_the_library(self):
        for smoothness, expected in CURVES.items():
            arguments = [f"1, {u}" for u in US]
            self.assert_close(self.values("1D", POINTS, (smoothness, SLOPE), arguments), expected)
        for smoothness, expected in SURFACES.items():
            arguments = [f"{u}, {v}" for u, v in zip(US, VS, strict=True)]
            self.assert_close(self.values("2D", SURFACE, (smoothness, SLOPE), arguments), expected)

    def test_extrapolation(self):
        found = self.values("2D", SURFACE, (CONSTANT, HOLD), ["1.5, 2", "-1, 9", "9, -1"])
        self.assertEqual(found, [3, 0, 0])
        for mode, expected in [(HOLD, [1, 4, 4]), (PERIODIC, [0, 4, 3.25])]:
            found = self.values("1D", POINTS, (LINEAR, mode), ["1, -1", "1, 5", "1, 6"])
            self.assert_close(found, expected)
        text = flat("1D", POINTS, (LINEAR, REFUSE), "y = get(id, 1, 6 * time); area = y;")
        self.assertIn("outside its range", self.solve(text, status=3))

    def test_long_tables_are_integrated_exactly(self):
        rows = long_rows(2000)
        end = rows[-1][0]
        steps = sum((b[0] - a[0]) * a[1] for a, b in itertools.pairwise(rows))
        for kind, modes, turns, area in [
            ("time", (LINEAR, PERIODIC), 2, area_under(rows)),
            ("1D", (LINEAR, HOLD), 1, area_under(rows)),
            ("1D", (CONSTANT, HOLD), 1, steps),
        ]:
            text = flat(kind, rows, modes, "y = get(id, 1, time); der(area) = y;")
            self.assertAlmostEqual(self.solve(text, stop=turns * end)["objective"], turns * area, 8)

    def test_a_narrow_peak_is_not_passed_over(self):
        rows = [[i / 1000, float(i == 617)] for i in range(1001)]
        text = flat("1D", rows, (LINEAR, HOLD), "y = get(id, 1, time); der(area) = y;")
        self.assertAlmostEqual(self.solve(text)["objective"], 1e-3, 10)

    def test_entries_of_a_long_table_can_be_free(self):
        rows = long_rows(40)
        free = [f'parameters."{name}"={{}}' for name in ("table[9,1]", "table[12,2]", "p")]
        slopes = [(rows[7][1] - rows[9][1]) / 2, (rows[12][0] - rows[10][0]) / 2]
        for kind, smoothness in itertools.product(("1D", "time"), range(1, 7)):
            with self.subTest(kind=kind, smoothness=smoothness):
                text = flat(
                    kind, rows, (smoothness, SLOPE), "y = get(id, 1, p * time); der(area) = y;"
                )
                result = self.solve(text, *free, command="check")
                if smoothness == LINEAR:
                    for found, slope in zip(result["gradient"].values(), slopes, strict=False):
                        self.assertAlmostEqual(found, slope, 6)

    def test_a_long_table_in_a_loop_and_in_a_constraint(self):
        rows = [[i / 10, (i / 10) ** 2] for i in range(40)]
        text = flat("1D", rows, (AKIMA, SLOPE), "get(id, 1, y) + y = 2 * p * time; der(area) = y;")
        result = self.solve(text, "parameters.p={}", command="check")
        self.assertAlmostEqual(result["objective"], 7 / 12, 7)
        text = flat("time", rows, (AKIMA, SLOPE), "y = get(id, 1, p * time); area = der(y);")
        result = self.solve(text, "parameters.p={}", stop=1.25, command="check")
        self.assert_close([result["objective"], result["gradient"]["p"]], [2.5, 5])

    def test_a_search_through_a_long_array(self):
        rows = long_rows(3000)
        text = flat("1D", rows, (LINEAR, HOLD), "y = search(table, time); area = y;")
        after = bisect.bisect([row[0] for row in rows], 1)
        self.assertEqual(self.solve(text)["objective"], rows[after][1])

    def test_files(self):
        numbers = [row[j] for j in (0, 1) for row in POINTS]
        for order, code in (("<", 0), (">", 1000)):
            other = struct.pack(f"{order}5i2sf", code + 10, 1, 1, 0, 2, b"b", 9)
            wanted = struct.pack(f"{order}5i2s14d", code, 7, 2, 0, 2, b"a", *numbers)
            (self.folder / f"{code}.mat").write_bytes(other + wanted)
        lines = "".join(f"{x};{y}\r\n" for x, y in POINTS)
        self.write("t.txt", "\ufeff#1\nfloat b(1,1)\n9\ndouble a(7,2) # Synthetic\n+" + lines)
        self.write("t.CSV", "x;y\r\n" + lines)
        text = flat("time", [[0, 0]], (LINEAR, HOLD), "y = get(id, 1, time); der(area) = y;")
        for file in ("0.mat", "1000.mat", "t.txt", "t.CSV"):
            result = self.solve(text, f"parameters.file='{file}'", stop=5)
            self.assertAlmostEqual(result["objective"], area_under(POINTS), 9)
        for file, content, message in [
            (
                "t.txt",
                "#1\ndouble a(2,2)\n0 1\n1 2,5\n",
                "t.txt:2: 'a' is declared as 2 by 2, but 5",
            ),
            ("t.txt", "#1\ndouble aa(1,2)\n0 1\n", "no table 'a'"),
            ("t.txt", "#1\ndouble a(2,2)\n1 1\n0 2\n", "must not decrease"),
            ("t.csv", "x;y\n0;1\n1;2,5\n", "t.csv:3: '2,5' is not a finite number"),
            ("t.csv", "x;y\n0;1\n1\n", "t.csv:3: this row has 1 numbers"),
            ("t.mat", "MATLAB 5.0 MAT-file, and so on", "save it with -v4"),
        ]:
            self.write(file, content)
            self.assertIn(message, self.solve(text, f"parameters.file='{file}'", status=2))
        self.assertIn("no file", self.solve(text, "parameters.file='lost.txt'", status=2))


if __name__ == "__main__":
    unittest.main()
