"""What the manual's snippets assume and do not show. All data is synthetic."""

import json
import shutil
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import saltus
from support import DECAY, ROOT

SAMPLES = ROOT / "tests/compatibility/format1"
BEAM = "run beam.toml"

# By page and a part of the text. For Modelica, the model around it. Else the command, the case that
# it is merged over ("-" for none), and the keys below which it stands.
FRAGMENTS = {
    ("cases", "drops.csv"): "grad -",
    ("cases", "warm.csv"): "fit -",
    ("control", "tram"): "fit -",
    ("coupling", "fluid.fmu"): "run -",
    ("delays", "delay"): "model M parameter Real a = 1, tau = 0.2; Real x(start = 1), y, u = time;"
    " equation ... end M;",
    ("equations", "Pendulum"): "...",
    ("equations", "Ron"): "model M parameter Real Ron = 1e-3, Goff = 1e-3; Real s, v, i;"
    " Boolean off; equation ... v + i = sin(9 * time); end M;",
    ("guarantees", "level"): "prove examples/20_safe_level/case.toml",
    ("language", "Rod"): "...",
    ("libraries", "TwoMasses"): "grad -",
    ("models", "Ball"): "...",
    ("plasma-conditions", "T_e"): "run plasma.toml model profile_conditions"
    " internal_boundary_conditions",
    ("plasma-conditions", "sawtooth"): "run plasma.toml model mhd",
    ("plasma-configuration", "scenario.py"): "grad -",
    ("plasma-configuration", "thomson"): "grad plasma.toml",
    ("plasma-configuration", "ece"): "grad plasma.toml",
    ("plasma-geometry", "eqdsk"): "run bare.toml model geometry",
    ("plasma-transport", "combined"): "run plasma.toml model transport",
    ("smoothing", "[fit]"): "fit modelica.toml",
    ("solid-cases", "capture.csv"): "run -",
    ("solid-cases", "liver"): "run loaded.toml",
    ("solid-cases", "light.csv"): BEAM,
    ("solid-cases", "take.trc"): BEAM,
    ("solid-cases", "frequency"): "run timed.toml",
    ("surrogates", "reactor"): "run -",
    ("surrogates", "networks"): "inspect examples/19_unknown_term/case.toml",
    ("sweeps", "contact"): "sweep case.toml",
}
EXAMPLES = {
    "cases": "03_bouncing_ball",
    "control": "13_shortest_trip",
    "coupling": "15_added_mass",
    "surrogates": "18_guarded_surrogate",
    "sweeps": "14_uncertain_epidemic",
}
TIP = "time,tip_x,tip_y,tip_z\n0,0.04,0.01,0.01\n0.02,0.04,0.01,0.009\n"
TRC = """PathFileType\t4\t(X/Y/Z)\ttake.trc
Frame#\tTime\ttip\t\t
\t\tX1\tY1\tZ1
1\t2.25\t40\t10\t-10
2\t2.32\t40\t9\t-10
"""
WEIGHT = 'modes = 1\npoint_mass = [{ name = "weight", group = "x_max", mass = 0.05 }]\n'
FILES = {
    "cup.csv": "minutes,celsius\n0,90\n5,70\n10,56\n20,39\n",
    "drops.csv": "t,height\n0.2,0.8\n0.6,0.4\n",
    "decay.mo": DECAY,
    "cold.csv": "t,x\n1,1\n2,0.5\n",
    "warm.csv": "t,x\n1,1.6\n2,0.8\n",
    "thomson.csv": "time,rho,T_e,n_e\n0.1,0.5,8,1e20\n",
    "ece.csv": "time,ch1,ch3,W\n0.1,10,8,2e8\n",
    "bare.toml": 'model.kind = "plasma"\ntime.stop = 0.01\n',
    "loaded.toml": 'model.clamp = [{ group = "base" }]\nparameters = { E = 1, nu = 0, rho = 1 }',
    "take.trc": TRC,
    **dict.fromkeys(["capture.csv", "light.csv", "heavy.csv"], TIP),
}


def circles():
    """An equilibrium of 1 MA in 3 T, with radii of 3 and 1 m."""
    n, edge = 33, 0.3
    x, angle = np.linspace(-1.2, 1.2, n), np.linspace(0, 2 * np.pi, 40)
    header = [2.4, 2.4, 3, 1.8, 0, 3, 0, 0, edge, 3, 1e6, 0, 0, 3, 0, 0, 0, edge, 0, 0]
    profiles = [9] * n + [0] * 3 * n + [*(edge * np.add.outer(x**2, x**2)).flat] + [5] * n
    rim = np.c_[3 + np.cos(angle), np.sin(angle)].flat
    return f"circles 0 {n} {n}\n" + "".join(f"{v}\n" for v in [*header, *profiles, 40, 0, *rim])


def plasmas():
    config = tomllib.loads(Path("examples/07_tokamak_rampup/scenario.toml").read_text())
    config["profile_conditions"]["Ip"]["80"] = 1e7
    Path("scenario.json").write_text(json.dumps(config))
    for name in ("scenario.py", "my_torax_config.py"):
        Path(name).write_text(f"CONFIG = {config}")
    for name in ("early.geqdsk", "late.geqdsk"):
        Path(name).write_text(circles())


def solids():
    solid = Path("solid.toml").read_text()
    Path("beam.toml").write_text(solid.replace("stop = 0.02, ", "") + WEIGHT)
    Path("timed.toml").write_text(solid + WEIGHT)
    mesh = (ROOT / "tests/solid/meshes/tet10-22.msh").read_text()
    Path("liver.msh").write_text(mesh.replace('"body"', '"vessel"'))


def units():
    pump = "model Pump parameter Real speed = 1; Real x = speed * time; end Pump;"
    saltus.load(pump, time={"stop": 1}).export_fmu("pump.fmu")
    shutil.copy("modelica.toml", "case.toml")
    with zipfile.ZipFile("plant.ssp", "w") as archive:
        archive.write("pump.fmu", "resources/pump.fmu")
        archive.writestr(
            "SystemStructure.ssd",
            """<SystemStructureDescription version="1.0"><System name="plant"><Elements>
            <Component name="pump" source="resources/pump.fmu"/></Elements></System>
            <DefaultExperiment stopTime="1"/></SystemStructureDescription>""",
        )


def prepare(page):
    """Fills the working folder."""
    shutil.copytree(SAMPLES, ".", dirs_exist_ok=True)
    shutil.copytree(SAMPLES, "learnt")
    for name, text in FILES.items():
        Path(name).write_text(text)
    if page in EXAMPLES:
        shutil.copytree(f"examples/{EXAMPLES[page]}", ".", dirs_exist_ok=True)
    if page == "coupling":
        fluid = "model F parameter Real added = 1; input Real a; Real force = -added * a; end F;"
        saltus.load(fluid).export_fmu("fluid.fmu")
    if page == "results":
        saltus.load("examples/07_tokamak_rampup/scenario.toml").run().save("tokamak-out")
        saltus.load("decay.mo", data=["cold.csv", "warm.csv"]).run().save("out")
    if page in ("README", "fmi"):
        units()
    if page.startswith(("README", "plasma")):
        plasmas()
    solids()
