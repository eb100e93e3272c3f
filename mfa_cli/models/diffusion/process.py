"""A diffusion as the solver sees it: dX = (drift - leak X) dt + dW, between bounds at plus and minus `bound`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from mfa_cli.core.arrays import Array
from mfa_cli.parameters.parameter import Values

Formula = Callable[[Values, Array], Any]
"""This maps values, and the times since the decision began, to something that broadcasts against the times."""


class Process(NamedTuple):
    drift: Formula | None = None
    """Without it the drift is the constant `muc`, and then there is neither a moving bound nor a leak."""
    bound: Formula | None = None
    """Without it the bounds stay at `b`."""
    leak: Formula | None = None
