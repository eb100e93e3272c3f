"""The options, checks and work of `estimator: nml`."""

from typing import Literal, NamedTuple

from mfa_cli.core.design import Design
from mfa_cli.core.errors import refuse
from mfa_cli.core.output import Section
from mfa_cli.core.task import Runner
from mfa_cli.estimators.base import Datasets, Plan, Precision, Setup, counted, listed
from mfa_cli.estimators.shared import citations, describe
from mfa_cli.estimators.shared.complexity import ComplexityOptions
from mfa_cli.inference.cost import fit_seconds
from mfa_cli.inference.nml import QUADRATURE_DIMENSIONS, choose_method, expected_fits, nml, outcomes
from mfa_cli.models.model import Model
from mfa_cli.responses.outcomes import free_rates

MAX_OUTCOMES = 10**8
EVOLUTION = "Each data set was fitted by differential evolution (50 particles, 300 iterations)."
EVOLUTION_COST = 30
"""A fit by differential evolution takes about this many times as long."""


class NmlMethod(NamedTuple):
    scale: str
    words: str


METHODS = {
    "exact": NmlMethod("sum", "listing every possible data set"),
    "sampled": NmlMethod("sum", "importance sampling of simulated data sets"),
    "quadrature": NmlMethod("integral", "Gauss-Legendre quadrature"),
    "monte_carlo": NmlMethod("integral", "uniform Monte Carlo samples"),
}


class Nml(ComplexityOptions):
    scale: Literal["sum", "integral"] = "sum"
    """`integral` is that of Evans et al.: over continuous response rates."""
    precision: Precision = 0.02
    method: Literal["auto", "exact", "sampled", "quadrature", "monte_carlo"] = "auto"
    samples: Datasets | None = None
    """The method `monte_carlo` draws this many data sets, whatever the precision."""
    optimizer: Literal["newton", "differential_evolution"] = "newton"
    """`differential_evolution` is that of Evans et al.: 50 particles and 300 iterations."""

    def _method(self, model: Model, design: Design) -> str:
        if self.method != "auto":
            return self.method
        return "monte_carlo" if self.samples else choose_method(model, design, self.scale, self.precision)

    @property
    def _evolves(self) -> bool:
        return self.optimizer == "differential_evolution"

    def _check(self, model: Model, design: Design) -> None:
        """Raise InputError unless the options suit each other, and this model and design."""
        listable = outcomes(model, design) or 0
        if not listable and (self.scale == "integral" or self.method == "exact"):
            cause = f"model '{model.name}' does not describe counts without covariates"
            raise refuse(cause, "Leave `scale` and `method` at their defaults.")
        method = self._method(model, design)
        scale = METHODS[method].scale
        if scale != self.scale:
            raise refuse(f"method '{method}' is for the {scale}", f"Set `scale: {scale}`.")
        if method == "exact" and listable > MAX_OUTCOMES:
            raise refuse(f"the design has over {MAX_OUTCOMES:,} possible data sets", "Use `method: auto`.", "method")
        if method == "quadrature" and free_rates(design) > QUADRATURE_DIMENSIONS:
            cause = f"quadrature takes {QUADRATURE_DIMENSIONS} free rates at most"
            raise refuse(cause, "Use `method: auto`.", "method")
        if self.samples and method != "monte_carlo":
            raise refuse("`samples` is for `method: monte_carlo`", "Ask for a `precision` instead.", "samples")
        if self._evolves and method == "sampled":
            raise refuse("sampled NML has no choice of optimizer", "Remove `optimizer`.", "optimizer")

    def plan(self, setup: Setup) -> Plan:
        fits = 0.0
        seconds = 0.0
        for model, design in self.cases(setup):
            self._check(model, design)
            count = self.samples or expected_fits(model, design, self._method(model, design), self.precision)
            fits += count
            seconds += count * fit_seconds(model, design)
        return Plan(f"about {counted(fits, 'fit')}", seconds * EVOLUTION_COST if self._evolves else seconds)

    def run(self, setup: Setup, runner: Runner) -> Section:
        cases = self.cases(setup)
        found = [nml(*case, self.precision, runner, self._method(*case), self.samples, self._evolves) for case in cases]
        extras = []
        for each, (model, _) in zip(found, cases):
            caveat = model.likelihood.caveat
            extras.append(
                {"method": f"{each.method} ({caveat})" if caveat else each.method, "fits": each.estimate.draws}
            )
        over = "the sum over all possible data sets" if self.scale == "sum" else "the integral over response rates"
        meaning = f"the natural log of {over} of the likelihood, maximised within the parameter ranges"
        estimates = [each.estimate for each in found]
        section = self.section(setup, "NML complexity", estimates, extras, f"Complexity is {meaning}:")
        methods = listed([METHODS[method].words for method in dict.fromkeys(each.method for each in found)])
        sizes = listed(list(dict.fromkeys(describe.trials(design) for _, design in cases)), 3)
        fitting = EVOLUTION if self._evolves else describe.fitting([model.opening([]) for model in setup.models])
        section.methods = f"The NML complexity, {meaning}, was found by {methods}, with {sizes}. {fitting}"
        section.citations = citations.of(["nml"])
        return section
