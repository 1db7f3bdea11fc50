"""Published problems, with their published least values.

The first are the classical functions as Jamil and Yang list them (doi 10.1504/IJMMNO.2013.055204).
Those with constraints are from the CEC 2006 set (Liang et al.), and Haverly's pooling problem.
"""

from dataclasses import dataclass, field


@dataclass
class Problem:
    least: float
    box: list[tuple[float, float]]  # Of x1, x2, ...
    objective: str
    constraints: list[str] = field(default_factory=list)


def each(term: str, last: int, first: int = 1, join: str = " + ") -> str:
    terms = (term.format(x=f"x{i}", next=f"x{i + 1}", i=i) for i in range(first, last + 1))
    return f"({join.join(terms)})"


def distance(weights: list[float], centre: list[float]) -> str:
    pairs = enumerate(zip(weights, centre, strict=True), 1)
    return " + ".join(f"{a} * (x{i} - {c})^2" for i, (a, c) in pairs)


def shekel(count: int) -> str:
    centres: list[list[float]] = [
        [4.0, 4],
        [1, 1],
        [8, 8],
        [6, 6],
        [3, 7],
        [2, 9],
        [5, 5, 3, 3],
        [8, 1],
        [6, 2],
        [7, 3.6],
    ]
    widths = [0.1, 0.2, 0.2, 0.4, 0.4, 0.6, 0.3, 0.7, 0.5, 0.5]
    pairs = list(zip(centres, widths, strict=True))[:count]
    return "".join(f" - 1 / ({distance([1] * 4, (c * 2)[:4])} + {w})" for c, w in pairs)


def hartmann(weights: list[list[float]], centres: list[list[float]]) -> str:
    rows = zip([1, 1.2, 3, 3.2], weights, centres, strict=True)
    return "".join(f" - {c} * exp(-({distance(a, [x / 1e4 for x in p])}))" for c, a, p in rows)


PI = 3.141592653589793
U = "(85.334407 + 0.0056858*x2*x5 + 0.0006262*x1*x4 - 0.0022053*x3*x5)"
V = "(80.51249 + 0.0071317*x2*x5 + 0.0029955*x1*x2 + 0.0021813*x3^2)"
W = "(9.300961 + 0.0047026*x3*x5 + 0.0012547*x1*x3 + 0.0019085*x3*x4)"
PROBLEMS = {
    "camel": Problem(
        -1.0316285, [(-5, 5)] * 2, "4*x1^2 - 2.1*x1^4 + x1^6/3 + x1*x2 - 4*x2^2 + 4*x2^4"
    ),
    "branin": Problem(
        0.3978874,
        [(-5, 10), (0, 15)],
        f"(x2 - {5.1 / 4 / PI**2}*x1^2 + {5 / PI}*x1 - 6)^2 + {10 - 1.25 / PI}*cos(x1) + 10",
    ),
    "goldstein_price": Problem(
        3,
        [(-2, 2)] * 2,
        "(1 + (x1 + x2 + 1)^2 * (19 - 14*x1 + 3*x1^2 - 14*x2 + 6*x1*x2 + 3*x2^2))"
        " * (30 + (2*x1 - 3*x2)^2 * (18 - 32*x1 + 12*x1^2 + 48*x2 - 36*x1*x2 + 27*x2^2))",
    ),
    "hartmann3": Problem(
        -3.86278,
        [(0, 1)] * 3,
        hartmann(
            [[3, 10, 30], [0.1, 10, 35]] * 2,
            [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]],
        ),
    ),
    "hartmann6": Problem(
        -3.32237,
        [(0, 1)] * 6,
        hartmann(
            [
                [10, 3, 17, 3.5, 1.7, 8],
                [0.05, 10, 17, 0.1, 8, 14],
                [3, 3.5, 1.7, 10, 17, 8],
                [17, 8, 0.05, 10, 0.1, 14],
            ],
            [
                [1312, 1696, 5569, 124, 8283, 5886],
                [2329, 4135, 8307, 3736, 1004, 9991],
                [2348, 1451, 3522, 2883, 3047, 6650],
                [4047, 8828, 8732, 5743, 1091, 381],
            ],
        ),
    ),
    "shekel5": Problem(-10.1532, [(0, 10)] * 4, shekel(5)),
    "shekel10": Problem(-10.5364, [(0, 10)] * 4, shekel(10)),
    "shubert": Problem(
        -186.7309,
        [(-10, 10)] * 2,
        " * ".join(each(f"{{i}} * cos(({{i}} + 1) * {x} + {{i}})", 5) for x in ("x1", "x2")),
    ),
    "rosenbrock5": Problem(0, [(-30, 30)] * 5, each("100 * ({next} - {x}^2)^2 + ({x} - 1)^2", 4)),
    "rastrigin5": Problem(
        0, [(-5.12, 5.12)] * 5, each(f"{{x}}^2 + 10 - 10 * cos({2 * PI} * {{x}})", 5)
    ),
    "griewank4": Problem(
        0,
        [(-100, 100)] * 4,
        f"1 + {each('{x}^2 / 4000', 4)} - {each('cos({x} / {i}^0.5)', 4, join=' * ')}",
    ),
    "styblinski5": Problem(
        -195.83083, [(-5, 5)] * 5, each("({x}^4 - 16 * {x}^2 + 5 * {x}) / 2", 5)
    ),
    "beale": Problem(
        0,
        [(-4.5, 4.5)] * 2,
        "(1.5 - x1 + x1*x2)^2 + (2.25 - x1 + x1*x2^2)^2 + (2.625 - x1 + x1*x2^3)^2",
    ),
    "colville": Problem(
        0,
        [(-10, 10)] * 4,
        "100*(x1^2 - x2)^2 + (x1 - 1)^2 + (x3 - 1)^2 + 90*(x3^2 - x4)^2"
        " + 10.1*((x2 - 1)^2 + (x4 - 1)^2) + 19.8*(x2 - 1)*(x4 - 1)",
    ),
    "g01": Problem(
        -15,
        [(0.0, 1.0)] * 9 + [(0.0, 100.0)] * 3 + [(0, 1)],
        f"5 * {each('{x} - {x}^2', 4)} - {each('{x}', 13, 5)}",
        [f"2*x{a} + 2*x{b} + x{a + 9} + x{b + 9} <= 10" for a, b in ((1, 2), (1, 3), (2, 3))]
        + [f"x{a + 9} <= 8*x{a}" for a in (1, 2, 3)]
        + [f"x{a + 9} <= 2*x{2 * a + 2} + x{2 * a + 3}" for a in (1, 2, 3)],
    ),
    "g04": Problem(
        -30665.539,
        [(78, 102), (33, 45), (27, 45), (27, 45), (27, 45)],
        "5.3578547*x3^2 + 0.8356891*x1*x5 + 37.293239*x1 - 40792.141",
        [f"{U} <= 92", f"0 <= {U}", f"{V} <= 110", f"90 <= {V}", f"{W} <= 25", f"20 <= {W}"],
    ),
    "g06": Problem(
        -6961.8139,
        [(13, 100), (0, 100)],
        "(x1 - 10)^3 + (x2 - 20)^3",
        ["100 <= (x1 - 5)^2 + (x2 - 5)^2", "(x1 - 6)^2 + (x2 - 5)^2 <= 82.81"],
    ),
    "g09": Problem(
        680.63006,
        [(-10, 10)] * 7,
        "(x1 - 10)^2 + 5*(x2 - 12)^2 + x3^4 + 3*(x4 - 11)^2 + 10*x5^6 + 7*x6^2 + x7^4"
        " - 4*x6*x7 - 10*x6 - 8*x7",
        [
            "2*x1^2 + 3*x2^4 + x3 + 4*x4^2 + 5*x5 <= 127",
            "7*x1 + 3*x2 + 10*x3^2 + x4 - x5 <= 282",
            "23*x1 + x2^2 + 6*x6^2 - 8*x7 <= 196",
            "4*x1^2 + x2^2 - 3*x1*x2 + 2*x3^2 + 5*x6 - 11*x7 <= 0",
        ],
    ),
    "g11": Problem(0.75, [(-1, 1)] * 2, "x1^2 + (x2 - 1)^2", ["x2 == x1^2"]),
    "g24": Problem(
        -5.508013,
        [(0, 3), (0, 4)],
        "-x1 - x2",
        ["x2 <= 2*x1^4 - 8*x1^3 + 8*x1^2 + 2", "x2 <= 4*x1^4 - 32*x1^3 + 88*x1^2 - 96*x1 + 36"],
    ),
    "haverly": Problem(
        -400,
        [(0, 300), (0, 300), (0, 100), (0, 200), (0, 100), (0, 200), (1, 3)],
        "6*x1 + 16*x2 + 10*(x5 + x6) - 9*(x3 + x5) - 15*(x4 + x6)",
        [
            "x1 + x2 == x3 + x4",
            "3*x1 + x2 == x7*(x3 + x4)",
            "x3 + x5 <= 100",
            "x4 + x6 <= 200",
            "x7*x3 + 2*x5 <= 2.5*(x3 + x5)",
            "x7*x4 + 2*x6 <= 1.5*(x4 + x6)",
        ],
    ),
}
