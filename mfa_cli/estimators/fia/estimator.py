"""The options, checks and work of `estimator: fia`."""

from mfa_cli.core.output import Section
from mfa_cli.core.task import Runner
from mfa_cli.estimators.base import Plan, Precision, Setup, counted, listed
from mfa_cli.estimators.shared import citations, describe, needs
from mfa_cli.estimators.shared.complexity import ComplexityOptions
from mfa_cli.inference.cost import fia_seconds
from mfa_cli.inference.criteria import fia_of
from mfa_cli.inference.fia import stable_from
from mfa_cli.inference.information import informed_in

STABLE = "Above `stable_from` trials, FIA's order of these models no longer changes."


class Fia(ComplexityOptions):
    precision: Precision = 0.01

    def plan(self, setup: Setup) -> Plan:
        cases = self.cases(setup)
        for model in setup.models:
            needs.information([model], self.designs(setup, model))
        return Plan(counted(len(cases), "integral"), sum(fia_seconds(*case, self.precision) for case in cases))

    def run(self, setup: Setup, runner: Runner) -> Section:
        cases = self.cases(setup)
        estimates = fia_of(cases, self.precision, runner)
        stabilities = []
        for _, design in cases:
            rivals = [at for at, (_, other) in enumerate(cases) if other == design]
            k = [len(informed_in(*cases[at])) for at in rivals]
            stabilities.append(stable_from(k, [estimates[at] for at in rivals], design.total))
        extras = [
            {"stable_from": each.trials or None, "stable_from_se": each.se if each.trials else None}
            for each in stabilities
        ]
        note = f"{STABLE} Ranges:" if any(each.trials for each in stabilities) else "Ranges:"
        section = self.section(setup, "FIA complexity", estimates, extras, note)
        section.warnings += dict.fromkeys(
            describe.unstable(design.total, each)
            for (_, design), each in zip(cases, stabilities)
            if design.total < each.trials
        )
        section.methods = (
            "The Fisher information approximation was computed by adaptive importance sampling to a "
            "standard error "
            f"of {self.precision:g}, with "
            f"{listed(list(dict.fromkeys(describe.trials(design) for _, design in cases)))}."
        )
        section.citations = citations.of(["fia"])
        return section
