"""`estimator: fia`."""

import numpy as np

from mfa_cli.core.output import Row, Section
from mfa_cli.core.task import Runner
from mfa_cli.estimators import citations, describe, needs
from mfa_cli.estimators.base import Plan, Precision, Setup, counted, listed
from mfa_cli.estimators.complexity import ComplexityOptions
from mfa_cli.inference.cost import fia_seconds
from mfa_cli.inference.criteria import fia_of
from mfa_cli.inference.information import stable_from, touched_in

STABLE = "Above `stable_from` trials, FIA's order of these models no longer changes. "


class Fia(ComplexityOptions):
    precision: Precision = 0.01

    def plan(self, setup: Setup) -> Plan:
        cases = self.cases(setup)
        for model in setup.models:
            needs.information([model], self.designs(setup, model))
        return Plan(counted(len(cases), "integral"), sum(fia_seconds(*case, self.precision) for case in cases))

    def run(self, setup: Setup, runner: Runner) -> Section:
        cases = self.cases(setup)
        estimates, extras = fia_of(cases, self.precision, runner), list[Row]()
        k, values = (np.array([len(touched_in(*case)) for case in cases]), np.array([e.value for e in estimates]))
        for _, design in cases:
            rivals = [other == design for _, other in cases]
            extras.append({"stable_from": stable_from(k[rivals], values[rivals], design.total) or None})
        note = STABLE * any(extra["stable_from"] for extra in extras) + "Ranges:"
        section = self.section(setup, "FIA complexity", estimates, extras, note)
        section.warnings += dict.fromkeys(
            unstable(design.total, extra["stable_from"])
            for (_, design), extra in zip(cases, extras)
            if design.total < (extra["stable_from"] or 0)
        )
        section.methods = (
            "The Fisher information approximation was computed by adaptive importance sampling to a "
            "standard error "
            f"of {self.precision:g}, with "
            f"{listed(list(dict.fromkeys(describe.trials(design) for _, design in cases)))}."
        )
        section.citations = citations.of(["fia"])
        return section


def unstable(trials: float, needed: float) -> str:
    return (
        f"With {trials:,.0f} trials FIA rates a model with fewer parameters as the more complex; "
        "its order is stable "
        f"from about {needed:,.0f} trials. Prefer NML here."
    )
