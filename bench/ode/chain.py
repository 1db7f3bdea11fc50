"""A synthetic model of 100 states and 100 parameters with events."""

MASSES = 50


def chain_model() -> str:
    """Masses joined by stiffening springs and dampers; the last strikes a wall again and again."""
    lines = ["model Chain", "  constant Real x0 = 0, v0 = 0;"]
    equations = []
    for i in range(1, MASSES + 1):
        lines += [
            f"  parameter Real k{i} = {20 + i % 7}, c{i} = {0.02 + 0.01 * (i % 3):.2f};",
            f"  Real x{i}(start = 0), v{i}(start = {0.1 * (i % 5) - 0.1:.1f}), f{i};",
        ]
        stretch = f"(x{i} - x{i - 1})"
        pull = f"f{i + 1}" if i < MASSES else "0.5"
        equations += [
            f"  f{i} = k{i} * {stretch} * (1 + {stretch} ^ 2) + c{i} * (v{i} - v{i - 1});",
            f"  der(x{i}) = v{i};",
            f"  der(v{i}) = {pull} - f{i};",
        ]
    equations += [f"  when x{MASSES} > 0.05 then reinit(v{MASSES}, -pre(v{MASSES})); end when;"]
    return "\n".join([*lines, "equation", *equations, "end Chain;", ""])
