"""Synthetic models of any size. Each takes about how many equations it should have."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Large:
    text: str
    equations: int
    stop: float
    final: str
    free: list[str]


def network(equations: int) -> Large:
    """Return a square grid of heat capacitors joined by conductors, in Base Modelica.

    Every component has its own parameter, ports and attributes, and every junction its connection
    equations, as when a library model is flattened. Capacities span three decades, so it is stiff.
    """
    side = next(side for side in range(4, equations) if 16 * side**2 - 12 * side >= equations)
    kelvin = 'nominal = 300.0, min = 0.0, unit = "K", quantity = "ThermodynamicTemperature"'
    watt = '(unit = "W", quantity = "Power") "Heat flow rate"'
    declared, connections, laws, free = [], [], [], []
    ports: dict[tuple[int, int], list[str]] = {}

    def port(name: str, node: tuple[int, int]) -> None:
        declared.append(f"Real '{name}.T'(start = 288.15, {kelvin}) \"Port temperature\"")
        declared.append(f"Real '{name}.Q_flow'{watt}")
        ports.setdefault(node, []).append(name)

    def parameter(name: str, unit: str, value: float) -> None:
        declared.append(f"parameter Real '{name}'(unit = \"{unit}\") = {value:.6g}")
        free.append(name)

    nodes = [(i, j) for i in range(1, side + 1) for j in range(1, side + 1)]
    for i, j in nodes:
        c = f"mass[{i},{j}]"
        parameter(f"{c}.C", "J/K", 10 ** ((3 * i + 5 * j) % 7 / 2 - 2))
        start = 400.0 if (i - 1) % 10 < 3 and (j - 1) % 10 < 3 else 300.0
        declared.append(f"Real '{c}.T'(fixed = true, start = {start}, {kelvin})")
        declared.append(f"Real '{c}.der_T'(start = 0.0, unit = \"K/s\")")
        port(f"{c}.port", (i, j))
        laws += [
            f"'{c}.T' = '{c}.port.T'",
            f"'{c}.der_T' = der('{c}.T')",
            f"'{c}.C' * der('{c}.T') = '{c}.port.Q_flow'",
        ]
    for i, j in nodes:
        for kind, other in (("down", (i + 1, j)), ("across", (i, j + 1))):
            if max(other) > side:
                continue
            g = f"{kind}[{i},{j}]"
            parameter(f"{g}.G", "W/K", 1 + (i + 2 * j) % 5 / 4)
            declared += [f"Real '{g}.Q_flow'{watt}", f"Real '{g}.dT'(unit = \"K\")"]
            port(f"{g}.port_a", (i, j))
            port(f"{g}.port_b", other)
            laws += [
                f"'{g}.Q_flow' = '{g}.G' * '{g}.dT'",
                f"'{g}.dT' = '{g}.port_a.T' - '{g}.port_b.T'",
                f"'{g}.port_a.Q_flow' = '{g}.Q_flow'",
                f"'{g}.port_b.Q_flow' = -'{g}.Q_flow'",
            ]
    for names in ports.values():
        connections += [f"'{names[0]}.T' = '{name}.T'" for name in names[1:]]
        connections.append(" + ".join(f"'{name}.Q_flow'" for name in names) + " = 0.0")

    def lines(parts: list[str]) -> str:
        return "".join(f"    {part};\n" for part in parts)

    text = (
        f"//! base 0.1.0\npackage 'Grid'\n  model 'Grid'\n{lines(declared)}"
        f"  equation\n{lines(connections + laws)}  end 'Grid';\nend 'Grid';\n"
    )
    return Large(text, len(connections + laws), 20, "mass[4,4].T", free)


def model(declarations: str, equations: str, before: str = "") -> str:
    return f"{before}model Large\n{declarations}\nequation\n{equations}\nend Large;\n"


def rod_in_arrays(n: int) -> Large:
    text = model(
        f"parameter Real k = 100; Real x[{n}](start = {{sin(i) for i in 1:{n}}});",
        f"""der(x[1]) = -k * x[1]; der(x[end]) = -k * x[end];
        for i in 2:{n - 1} loop der(x[i]) = k * (x[i - 1] - 2 * x[i] + x[i + 1]) - x[i]^3; end for;
        """,
    )
    return Large(text, n, 10, "x[50]", ["k"])


def rod_in_scalars(n: int) -> Large:
    """Every cell has a parameter, which is bound to the one before it."""
    declarations = f"parameter Real k0 = 100; constant Real x0 = 0, x{n + 1} = 0;\n"
    cells = range(1, n + 1)
    declarations += "".join(
        f"parameter Real k{i} = k{i - 1} + 1e-4; Real x{i}(start = {i % 5});\n" for i in cells
    )
    equations = "".join(f"der(x{i}) = k{i} * (x{i - 1} - 2 * x{i} + x{i + 1});\n" for i in cells)
    return Large(model(declarations, equations), n, 10, "x50", ["k0"])


def rod_through_a_function(n: int) -> Large:
    """Each call takes the whole array."""
    function = """function bend input Real x[:]; input Integer i; output Real y;
        algorithm y := x[max(i - 1, 1)] - 2 * x[i] + x[min(i + 1, size(x, 1))]; end bend;\n"""
    text = model(
        f"parameter Real k = 100; Real x[{n}](start = {{sin(i) for i in 1:{n}}});",
        f"for i in 1:{n} loop der(x[i]) = k * bend(x, i); end for;",
        function,
    )
    return Large(text, n, 10, "x[50]", ["k"])


def star(n: int) -> Large:
    """One node touches all others, so the Jacobian has a full row and a full column."""
    n //= 2
    text = model(
        f"""parameter Real g[{n}] = {{10^(mod(i, 4) - 1) for i in 1:{n}}};
        Real hub(start = 1), x[{n}], q[{n}];""",
        f"q = g .* (fill(hub, {n}) - x); der(x) = q; {n} * der(hub) = -sum(q);",
    )
    return Large(text, 2 * n + 1, 10, "hub", ["g[*]"])


def chain(n: int) -> Large:
    """Each variable needs the one before it, and the equations stand in the opposite order."""
    text = model(
        f"parameter Real k = 1; Real x(start = 1), y[{n}];",
        f"""der(x) = -k * y[end]; y[1] = x;
        for i in {n}:-1:2 loop 2 * y[i] - y[i - 1] = x / (1 + y[i - 1]^2); end for;""",
    )
    return Large(text, n + 1, 1, "x", ["k"])


def relations(n: int) -> Large:
    """Every cell has a switch. They fire together, so the number of events does not grow."""
    n //= 2
    text = model(
        f"parameter Real k = 1; Real x[{n}](each start = 1), q[{n}];",
        f"""for i in 1:{n} loop q[i] = if x[i] > 0.5 then k else k * x[i]; end for;
        der(x) = -q;""",
    )
    return Large(text, 2 * n, 1, "x[1]", ["k"])


OTHERS: dict[str, Callable[[int], Large]] = {
    "arrays": rod_in_arrays,
    "scalars": rod_in_scalars,
    "function": rod_through_a_function,
    "star": star,
    "chain": chain,
    "relations": relations,
}
