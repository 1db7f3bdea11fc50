"""The driver over TORAX's step, on its ITER hybrid ramp-up. Needs TORAX's Python. Prints JSON."""

import copy
import json
import os
from typing import Any

import numpy as np


def main() -> None:
    # Nearly all the time is the compiler's.
    os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0"
    import saltus
    import torax
    from torax.examples import iterhybrid_rampup

    config: Any = copy.deepcopy(iterhybrid_rampup.CONFIG)
    config["numerics"]["adaptive_dt"] = False
    free: Any = {"profile_conditions.Ip.80": {}, "sources.generic_heat.P_total": {}}
    case = saltus.load(
        config,
        model={"driver": "torax"},
        parameters=free,
        objective={"final": "T_e(0.2) + Q_fusion"},
    )
    ours = case.run().trace
    theirs = torax.run_simulation(torax.ToraxConfig.from_dict(config), progress_bar=False)[
        0
    ].profiles
    error = max(
        float(
            (
                np.abs(ours[name].values - theirs[name].values).max(1)
                / np.abs(theirs[name].values).max(1)
            ).max()
        )
        for name in ("T_e", "T_i", "n_e", "psi", "q")
    )

    step = case.replace(time={"stop": config["numerics"]["fixed_dt"]})
    forward, reverse = step.grad(mode="tangent"), step.grad(mode="adjoint")
    if reverse.summary["mode"] != "adjoint":
        raise RuntimeError("the adjoint is not finite")
    gap = max(abs(forward.gradient[name] / reverse.gradient[name] - 1) for name in free)
    print(json.dumps({"torax_driver_error": error, "torax_mode_gap": gap}))


if __name__ == "__main__":
    main()
