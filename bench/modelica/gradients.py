"""`saltus check` on the library's samples."""

import json
import sys
from pathlib import Path

from .library import SAMPLES, Example, Refusal
from .trace import range_of, states_of


def objective(example: Example) -> str:
    """Each state's squared distance from below its range, so that none can cancel.

    A model without states has its other variables taken.
    """
    reference = example.reference()
    outputs = {output["name"] for output in example.description["outputs"]}
    outputs -= set(example.description["discrete"])
    shared = [name for name in reference if name in outputs]
    names = [name for name in states_of(reference) if name in outputs] or shared
    return " + ".join(
        f"(({name} - ({reference[name].min()})) / {range_of(reference[name])} + 1)^2"
        for name in names
    )


def agrees(example: Example) -> bool | None:
    """Check by every parameter that can be freed. None if there is none."""
    free = [each["name"] for each in example.description["parameters"] if each["can_free"]]
    if not free:
        print(f"  {example.name}: no continuous parameter", file=sys.stderr)
        return None
    start, stop = example.span
    tables = f"[time]\nstop = {start + example.window * (stop - start)}\n"
    tables += f"[objective]\nintegral = {json.dumps(objective(example))}\n"
    tables += "[parameters]\n" + "".join(f"{json.dumps(name)} = {{}}\n" for name in free)
    try:
        rows = example.saltus("check", tables)["check"]["derivatives"]
    except Refusal as refusal:
        print(f"  {example.name}: {refusal}", file=sys.stderr)
        return False
    wrong = [name for name, row in rows.items() if not row["agrees"]]
    kinks = sum("one_sided" in row for row in rows.values())
    counts = f"{len(rows) - len(wrong)} of {len(rows)} agree, {kinks} on one side of a kink"
    print(f"  {example.name}: {counts}", *wrong, file=sys.stderr)
    return not wrong


def gradients(program: Path, scratch: Path) -> dict[str, float]:
    found = [agrees(Example(name, program, scratch)) for name in SAMPLES]
    return {"library_gradients_checked": found.count(True) / (len(found) - found.count(None))}
