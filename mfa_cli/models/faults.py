"""Saying at which parameter values a model went wrong."""

import traceback
from collections.abc import Sequence

import numpy as np

from mfa_cli.core.errors import RunError
from mfa_cli.parameters.parameter import Values


class ModelError(RunError):
    """A model broke its contract. The bound model adds its name."""


class Inaccurate(RuntimeWarning):
    """A likelihood is less accurate than usual. That matters at an estimate, and not where a search only passes."""


def describe(p: Values) -> str:
    return ", ".join(f"{name} = {value:.4g}" for name, value in p.items())


def bad_output(cause: str, p: Values) -> ModelError:
    return ModelError(f"{cause}, at {describe(p)}")


def rows_of(cell: Values, count: int) -> list[dict[str, float]]:
    """Return a batch of values as one dict of numbers per parameter vector."""
    columns = (np.broadcast_to(value, count).tolist() for value in cell.values())
    return [dict(zip(cell, row)) for row in zip(*columns)]


def locate(error: BaseException, files: Sequence[str]) -> str:
    """Describe an exception, at the last line of the user's files that it passed."""
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
    cause = f"{type(error).__name__}: {error}"
    if "truth value of an array" in cause:
        cause += " The values are arrays: use np.where in place of `if`."
    if not own:
        return f"{files[-1]}: {cause}"
    return f"{own[-1].filename}:{own[-1].lineno}: in {own[-1].name}: {cause}\n    {own[-1].line}"
