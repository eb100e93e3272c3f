"""The contract between a model and everything else. Built-in models and users' models share it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf, prod
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.data.base import Data, Summaries
from mfa_cli.core.design import Design
from mfa_cli.core.output import Panel, Style

DV_BATCH = 24
STYLES: tuple[Style, Style] = ("points", "line")
"""Of observed and of predicted values in a figure."""

Values = Mapping[str, Any]
"""Each parameter's value in one cell of the design: numbers, or arrays that broadcast against each other."""


@dataclass(frozen=True)
class Parameter:
    """A parameter's defaults. The spec can change its range, its value and its grid."""

    range: tuple[float, float] | None = None
    """Where it is free. With a `value`, the usual range once the spec frees it."""
    value: float | str | None = None
    """Fixed at a number, or tied by an expression. With no range and no value, the spec must give one."""
    about: str = ""
    limits: tuple[float, float] = (-inf, inf)
    """Beyond these the model has no meaning."""
    step: float | None = None
    by: tuple[str, ...] = ()
    levels: Mapping[str, float] = field(default_factory=dict)
    """Fixed values for single levels of `by`."""
    log_scale: bool = False
    """Search more finely near the lower end. It changes no prior and no result."""
    reach: tuple[float, float] | None = None
    """With this, `range` is only a guess, and fits go on to these finite ends unless the spec states a range."""
    reach_where: tuple[str, ...] = ()
    """These constraints hold besides, wherever fits go past the default range."""
    power: float = 1
    """Near the value that switches it off, the likelihood is linear in this power of it: 2 for a standard deviation."""
    in_cells: tuple["Parameter", ...] = ()
    """For a default that comes from the data: the range and value that each cell's data give."""


class Family:
    """A model type. Subclass this for a model that has predictions only, else one of `models.kinds`.

    A model sees one cell of the design at a time, so it needs to know nothing of factors.
    """

    parameters: Mapping[str, Parameter | tuple[float, float] | float] = {}
    constraints: Sequence[str] = ()
    citation: str = ""
    dv_limits: Mapping[str, tuple[float, float]] = {}
    """The values that a DV can take, where that is not every number."""
    seconds: float = 2e-8
    """The rough cost of one log-likelihood term, for estimates of run time."""
    simulations: int = 10_000
    """Trials per cell behind a prediction that has to be simulated."""
    seed: int = 0
    """Of those simulations."""
    observes: type[Data] | None = None
    trees: Mapping[str, Sequence[str]] = {}
    """The categories of each tree, for a model of counts."""
    needs_bandit = False
    tabulated = False
    """Whether the terms are the same for all data sets, so that one table of them scores many."""

    def defaults(self, design: Design) -> Mapping[str, Parameter | tuple[float, float] | float]:
        """The parameters, for a model whose defaults depend on the design."""
        return self.parameters

    def predict(self, p: Values) -> Mapping[str, Any]:
        """The DVs, by name."""
        raise NotImplementedError

    def starts(self, data: Data) -> Mapping[str, Array]:
        """Starting values for fits, by parameter: (D, S, C), or any shape that broadcasts to it.

        All S are searched from. Parameters that are left out get a cheap global search.
        """
        return {}

    # The kinds implement what follows. `cells` has the values of each cell of the design.

    def kind_defaults(self, design: Design) -> Mapping[str, Parameter]:
        """Return the parameters that every model of this kind has beside its own."""
        return {}

    @property
    def has_starts(self) -> bool:
        return self.defines("starts")

    def starts_within(
        self, data: Data, low: Sequence[Values], high: Sequence[Values], thorough: bool
    ) -> Mapping[str, Array]:
        """Return `starts`, for a model that needs each cell's values at the ends of the ranges to find them."""
        return self.starts(data)

    def defines(self, method: str) -> bool:
        """Whether the model has its own version of a method of the contract."""
        owner = next(cls for cls in type(self).__mro__ if method in vars(cls))
        return owner is not Family and not owner.__module__.startswith("mfa_cli.models.kinds")

    @property
    def has_likelihood(self) -> bool:
        """An exact one."""
        return False

    @property
    def has_simulator(self) -> bool:
        return False

    def dvs(self, p: Values, design: Design, cell: int) -> Mapping[str, Any]:
        """Every DV that MFA can use. Without `predict`, they summarise the expected data."""
        if self.defines("predict"):
            return self.predict(p)
        shape = np.broadcast_shapes(*map(np.shape, p.values()))
        flat = {name: np.broadcast_to(value, shape).ravel() for name, value in p.items()}
        one, size = (design if design.trials else design.scaled(1)).cell(cell), prod(shape)
        parts = []
        for at in range(0, size, DV_BATCH):
            part = {name: value[at : at + DV_BATCH] for name, value in flat.items()}
            parts.append(self.derived_dvs(self.expected([part], one, min(DV_BATCH, size - at))))
        return {name: np.concatenate([part[name] for part in parts]).reshape(shape) for name in parts[0]}

    def derived_dvs(self, data: Data) -> Mapping[str, Array]:
        """The DVs of a batch of data sets, each (D, C)."""
        raise NotImplementedError

    def default_dvs(self, names: Sequence[str], design: Design) -> Sequence[str]:
        return names

    def cost(self, p: Values) -> float:
        """`seconds`, for a model in which it depends on the parameters that are switched on."""
        return self.seconds

    def limits_of(self, dv: str) -> tuple[float, float]:
        return self.dv_limits.get(dv, (-inf, inf))

    def cleaned_samples(self, cells: Sequence[Values], data: Data) -> list[Data]:
        """Return versions of the data to take starts from: one for each guess at which trials are contaminants."""
        return [data]

    @property
    def closed_form(self) -> bool:
        """Whether DVs cost next to nothing."""
        return self.defines("predict") or (self.tabulated and self.has_likelihood)

    @property
    def simulates_dvs(self) -> bool:
        return not (self.defines("predict") or self.has_likelihood)

    def mentions(self) -> Mapping[str, tuple[str, ...]]:
        """For a model that the spec spells out: the names that it uses, each with a key at which it does."""
        return {}

    def viable(self, cells: Sequence[Values], design: Design, count: int) -> Array:
        """Which values, each (count,), can yield data in this design at all."""
        return np.ones(count, bool)

    def check(self, cells: Sequence[Values], design: Design) -> None:
        """Raise ModelError if the model is no probability distribution at these values, each (R,)."""

    def estimate(self, p: Values, design: Design, data: Data, rng: Rng) -> Array:
        """Return the terms (D, n) of one cell's data, from a simulation of the design at these numbers."""
        raise NotImplementedError

    def terms(self, cells: Sequence[Values], data: Data, out: Array) -> None:
        """Fill out (D, V, C, n) with the log-likelihood of each observation. Values broadcast to (D, V)."""
        raise NotImplementedError

    def draw(self, cells: Sequence[Values], design: Design, datasets: int, rng: Rng) -> Data:
        """Simulate data sets. Values broadcast to (datasets,)."""
        raise NotImplementedError

    def expected(self, cells: Sequence[Values], design: Design, datasets: int) -> Data:
        """The observations that the model can make, each weighted by its expected frequency.

        Here by simulation, with the same random numbers for every parameter vector.
        """
        times = -(-self.simulations // max(max(row) for row in design.trials))
        longer, runs = design.with_trials(np.array(design.trials) * times), []
        for d in range(datasets):
            one = [{name: np.broadcast_to(v, datasets)[d] for name, v in cell.items()} for cell in cells]
            runs.append(self.draw(one, longer, 1, np.random.default_rng(self.seed)))
        whole = runs[0].stack(runs)
        return replace(whole, design=design, weights=whole.weights / times)

    def predicted_summaries(self, cells: Sequence[Values], data: Data) -> Summaries:
        """Return what values (1,) predict of the summaries of a single data set."""
        return self.expected(cells, data.design_of(0), 1).summaries()

    def responses(self, cells: Sequence[Values], design: Design, shape: tuple[int, ...]) -> Array:
        """Numbers (*shape, C, trees, any) that change exactly when what a tree predicts does."""
        values = [[np.broadcast_to(np.clip(v, -1e300, 1e300), shape) for v in cell.values()] for cell in cells]
        return np.moveaxis(np.array(values), (0, 1), (-2, -1))[..., None, :]

    def panels(self, design: Design, observed: Summaries, predicted: Summaries) -> list[Panel]:
        """Observed beside predicted summaries, over participants."""
        raise NotImplementedError
