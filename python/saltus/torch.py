"""A case as a function that PyTorch differentiates."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from numpy.typing import ArrayLike

from ._case import Case
from ._functions import Simulation

__all__ = ["function"]


class Call(torch.autograd.Function):  # type: ignore[misc]
    """The value, or the Jacobian, which has no derivative of its own."""

    @staticmethod
    def forward(x: Any, simulation: Simulation, is_jacobian: bool) -> Any:
        values = x.detach().cpu().double().numpy()
        found = simulation.linearise(values)[1] if is_jacobian else simulation.value(values)
        return torch.tensor(found, dtype=x.dtype, device=x.device)

    @staticmethod
    def setup_context(context: Any, inputs: Any, output: Any) -> None:
        x, context.simulation, context.is_jacobian = inputs
        context.save_for_backward(x)
        context.save_for_forward(x)

    @staticmethod
    def jacobian(context: Any) -> Any:
        if context.is_jacobian:
            raise NotImplementedError("a simulation has first derivatives only")
        return Call.apply(context.saved_tensors[0], context.simulation, True)

    @staticmethod
    def backward(context: Any, weights: Any) -> Any:
        return torch.tensordot(weights, Call.jacobian(context), weights.ndim), None, None

    @staticmethod
    def jvp(context: Any, change: Any, *_: None) -> Any:
        return Call.jacobian(context) @ change

    @staticmethod
    def vmap(info: Any, axes: Any, x: Any, *rest: Any) -> Any:
        return torch.stack([Call.apply(each, *rest) for each in x.unbind(axes[0])]), 0


def function(
    case: Case, outputs: str | Sequence[str] | None = None, times: ArrayLike | None = None
) -> Callable[[Any], Any]:
    """Return the objective, or `outputs` at `times`, as a function of the free parameters.

    It takes a tensor in the case's order, or a dict by name. Outputs have the shape of `times`,
    and then one more axis if `outputs` is a list. Without `times` they are those at the end.
    """
    simulation = Simulation(case, outputs, times)

    def tensor(value: Any) -> Any:
        is_ready = torch.is_tensor(value) and value.is_floating_point()
        return value if is_ready else torch.as_tensor(value, dtype=torch.float64)

    def call(values: Any) -> Any:
        if hasattr(values, "keys"):
            values = simulation.ordered(dict(values))
        if isinstance(values, (list, tuple)):
            values = torch.stack([tensor(each).reshape(()) for each in values])
        return Call.apply(tensor(values), simulation, False)

    return call
