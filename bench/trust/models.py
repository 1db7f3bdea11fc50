"""Seeded random Modelica models with events, loops and stiffness. None is chaotic."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

STOP = 3.0


@dataclass
class Model:
    text: str
    parameters: dict[str, float]
    time: dict[str, Any]
    tables: dict[str, Any]
    """The objective, and synthetic data."""
    features: list[str]


class Writer:
    """Each feature adds a signal that reads earlier ones. All signals feed back into the core."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        count = self.random.choice([2, 3, 4, 5, 9])
        self.parameters = {f"p{k}": self.between(0.7, 1.4) for k in range(count)}
        self.declared: list[str] = []
        self.equations: list[str] = []
        self.core = [
            self.declare(start=f"{self.between(-1, 1)} * {self.p()}")
            for _ in range(self.random.randint(1, 3))
        ]
        self.signals = list(self.core)

    def between(self, low: float, high: float) -> float:
        return round(self.random.uniform(low, high), 4)

    def p(self, low: float = 1, high: float = 1) -> str:
        return f"({self.between(low, high)} * {self.random.choice(list(self.parameters))})"

    def declare(self, kind: str = "Real", start: str | None = None, more: str = "") -> str:
        name = f"v{len(self.declared)}"
        self.declared.append(f"{kind} {name}" + (f"(start = {start}{more});" if start else ";"))
        return name

    def define(self, formula: str) -> str:
        name = self.declare()
        self.equations.append(f"{name} = {formula};")
        return name

    def wave(self) -> str:
        return f"sin({self.p(1, 4)} * time + {self.between(0, 6)})"

    def smooth(self) -> str:
        """Between -1 and 1."""
        a, b, p = self.random.choice(self.signals), self.random.choice(self.signals), self.p()
        return self.random.choice(
            [
                f"sin({p} * {a})",
                f"tanh({a} - {p} * {b})",
                f"({a} / sqrt({p} + {a}^2))",
                f"(cos({a}) * exp(-{p} * {b}^2))",
                f"(atan({p} * {a} * {b}) / 2)",
            ]
        )

    def drive(self) -> str:
        return f"({self.wave()} + 0.3 * {self.smooth()})"

    def lag(self, formula: str, rate: str) -> str:
        name = self.declare(start=str(self.between(-1, 1)))
        self.equations.append(f"der({name}) = {rate} * ({formula} - {name});")
        return name

    def stiff(self) -> str:
        return self.lag(self.drive(), f"1e{self.random.randint(2, 6)} * {self.p()}")

    def linear_loop(self) -> str:
        a, b = self.declare(), self.declare()
        self.equations.append(f"(3 + {self.smooth()}) * {a} + {self.p()} * {b} = {self.drive()};")
        self.equations.append(f"{self.smooth()} * {a} - 2 * {b} = {self.p()};")
        return a

    def nonlinear_loop(self) -> str:
        a, b = self.declare(start="0.1"), self.declare(start="0.1")
        self.equations.append(f"2 * {a} + {self.p()} * {a}^3 + sin({b}) = {self.drive()};")
        self.equations.append(f"{b} + exp({self.p(0.3, 1)} * {b}) = {a} + {self.smooth()};")
        return b

    def diode(self) -> str:
        s = self.declare(start="0.1")
        current = self.define(f"if {s} > 0 then {self.p(2, 9)} * {s} else 0.01 * {s}")
        self.equations.append(f"{s} + {current} = {self.drive()};")
        return current

    def switch(self) -> str:
        test = f"{self.drive()} > {self.p(-0.4, 0.4)}"
        return self.lag(f"(if {test} then {self.smooth()} else {self.p()})", self.p(1, 5))

    def timed(self) -> str:
        test = f"time > {self.p(0.2, 1)} and time < {self.p(1.2, 2)}"
        return self.define(f"if {test} then {self.p()} else {self.smooth()}")

    def kink(self) -> str:
        a, b = self.drive(), self.p(0.1, 0.5)
        forms = [f"abs({a})", f"max({a}, {b})", f"min(max({a}, -{b}), {b})"]
        return self.define(self.random.choice(forms))

    def stairs(self) -> str:
        forms = [f"floor({self.p(1, 2)} * {self.drive()})", f"mod(time + 0.01, {self.p(0.5, 1)})"]
        return self.define(self.random.choice(forms))

    def relay(self) -> str:
        on, x, band = self.declare("Boolean", "true"), self.declare(start="0"), self.p(0.1, 0.4)
        self.equations += [
            f"der({x}) = (if {on} then {self.p(1, 2)} else -1) + 0.3 * {self.smooth()};",
            f"when {x} > {band} then {on} = false; elsewhen {x} < -0.2 then {on} = true; end when;",
        ]
        return x

    def bounce(self) -> str:
        h, v = self.declare(start=self.p()), self.declare(start="0")
        self.equations += [
            f"der({h}) = {v}; der({v}) = -{self.p(3, 5)} + {self.smooth()};",
            f"when {h} < 0 then reinit({v}, -(0.7 + {self.p(0.1, 0.2)}) * pre({v})); end when;",
        ]
        return self.random.choice([h, v])

    def sampled(self) -> str:
        held = self.declare("discrete Real", "0")
        self.equations.append(
            f"when sample({self.p(0.1, 0.3)}, {self.p(0.2, 0.6)}) then "
            f"{held} = 0.5 * pre({held}) + sin({self.p()} * {self.core[0]}); end when;"
        )
        return held

    def friction(self) -> str:
        v = self.declare(start=str(self.between(0.1, 0.5)))
        self.equations.append(f"der({v}) = {self.drive()} - {self.p(0.4, 0.8)} * sign({v});")
        return v

    def delayed(self) -> str:
        return self.define(f"delay({self.random.choice(self.signals)}, {self.p(0.2, 0.8)}, 2)")

    def pendulum(self) -> str:
        x = self.declare(start=str(self.between(0.2, 0.6)), more=", fixed = true")
        u, y = self.declare(start="0", more=", fixed = true"), self.declare(start="-0.9")
        v, pull = self.declare(), self.declare()
        self.equations += [
            f"der({x}) = {u}; der({y}) = {v}; {x}^2 + {y}^2 = 0.5 + {self.p()};",
            f"der({u}) = -{pull} * {x} - {u} + {self.smooth()};",
            f"der({v}) = -{pull} * {y} - {v} - {self.p(4, 9)};",
        ]
        return x

    def write(self) -> Model:
        loops = [self.linear_loop, self.nonlinear_loop, self.diode, self.pendulum]
        events = [self.switch, self.timed, self.stairs, self.relay, self.bounce, self.sampled]
        others = [self.kink, self.friction, self.delayed, self.stiff]
        chosen: list[Callable[[], str]] = [self.random.choice(events)]
        chosen += [self.random.choice(loops)] * (self.random.random() < 0.7)
        chosen += [self.stiff] * (self.random.random() < 0.5)
        chosen += self.random.choices(loops + events + others * 2, k=self.random.randint(0, 3))
        self.random.shuffle(chosen)
        for feature in chosen:
            self.signals.append(feature())
        for x in self.core:
            pushes = " + ".join(f"{self.between(-0.6, 0.6)} * tanh({s})" for s in self.signals)
            pushes = pushes.replace("+ -", "- ")
            self.equations.append(f"der({x}) = {pushes} - {self.p(0.5, 2)} * {x} + {self.wave()};")
        if self.random.random() < 0.1:
            self.equations.append(
                f"when time + 0.1 * tanh({self.core[0]}) > 2.4 + {self.p(0.2, 0.3)} then "
                'terminate("done"); end when;'
            )
        self.random.shuffle(self.equations)

        last, integrand = self.signals[-1], self.random.choice(self.signals)
        times = sorted(self.between(0.1, 2.3) for _ in range(4))
        readings = {"time": times, self.random.choice(self.signals): [0.3] * len(times)}
        tables = {
            "objective": {"final": f"{self.core[0]} + sin({last})", "integral": f"{integrand}^2"},
            "data": {"file": readings},
        }
        schemes = ["auto"] * 4 + ["radau5", "radau9", "bdf"]
        schemes += [] if self.stiff in chosen else ["dopri5", "dop853"]
        rtol = self.random.choice([1e-6, 1e-8, 1e-10])
        time = {"stop": STOP, "rtol": rtol, "atol": rtol, "scheme": self.random.choice(schemes)}
        parameters = [f"parameter Real {name} = {x};" for name, x in self.parameters.items()]
        lines = ["model M", *parameters, *self.declared, "equation", *self.equations, "end M;\n"]
        names = [feature.__name__ for feature in chosen]
        return Model("\n".join(lines), self.parameters, time, tables, names)


def draw(seed: int) -> Model:
    return Writer(seed).write()
