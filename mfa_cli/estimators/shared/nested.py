"""The `nested` key of `compare` and `audit`: pairs of models, of which the second contains the first."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from mfa_cli.core.design import Design
from mfa_cli.core.errors import refuse
from mfa_cli.core.options import Name, Pair
from mfa_cli.core.trials import Trials
from mfa_cli.estimators.base import Setup
from mfa_cli.estimators.shared import needs
from mfa_cli.inference.nesting import Nesting, verify
from mfa_cli.models.model import Model


def _as_pairs(value: Any) -> Any:
    is_single_pair = isinstance(value, list) and value and not isinstance(value[0], list)
    return [value] if is_single_pair else value


Nested = Annotated[list[Pair[Name]], BeforeValidator(_as_pairs)]


def declared_pairs(setup: Setup, pairs: Nested) -> list[tuple[Model, Model]]:
    """Return the models. Raise InputError unless each pair names two of one task."""
    needs.known_models(setup, [name for pair in pairs for name in pair], "nested")
    found = [(setup.model(small), setup.model(large)) for small, large in pairs]
    for small, large in found:
        needs.same_task([small, large])
        if small is large:
            raise refuse(f"'{small.name}' is paired with itself", "Write each pair as [smaller, larger].", "nested")
    return found


def nested(small: Model, large: Model, design: Design | None = None, observed: Trials | None = None) -> Nesting:
    """Return how one model lies in the other. Raise InputError if it does not."""
    found = verify(small, large, design, observed)
    if not found.holds:
        cause = f"'{small.name}' is not nested in '{large.name}', which cannot match it at {found.worst}"
        remedy = "Write each pair as [smaller, larger], and let the larger one's ranges hold the smaller."
        raise refuse(cause, remedy, "nested")
    return found
