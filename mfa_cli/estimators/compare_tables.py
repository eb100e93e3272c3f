"""The tables, warnings and figure of a model comparison."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import Figure, Panel, Row, Section, Series, Table, within
from mfa_cli.core.task import Result
from mfa_cli.estimators import describe
from mfa_cli.estimators.base import Setup, listed
from mfa_cli.estimators.fia import unstable
from mfa_cli.estimators.pairs import EVERYONE, differences, likelihood_ratios
from mfa_cli.inference.criteria import Scores
from mfa_cli.inference.fit import AT_BOUND
from mfa_cli.inference.group import random_effects
from mfa_cli.inference.information import stable_from

MOST_SHOWN = 30
GROUP_DETAILS = ("weight", "participants", "undecided", "frequency_sd")
SCALE = "Scores are on the deviance scale: lower is better. A lead of less than twice its standard error is undecided."


@dataclass(frozen=True)
class Comparison:
    setup: Setup
    names: Array
    measured: Result
    scores: Mapping[str, Scores]
    groups: Mapping[str, Array]
    """By criterion: which participants share a penalty, and so its error."""
    penalties: Mapping[str, Array]
    prior: Array
    """(participants, models)."""
    nested: Mapping[tuple[str, str], bool]
    """Whether the smaller model lies on the boundary of the larger."""

    def fill(self, section: Section) -> None:
        name, title, people = self.setup.name, section.title, self.names.tolist()
        several = len(people) > 1
        totals = {criterion: scores.summed(self.groups[criterion]) for criterion, scores in self.scores.items()}
        by_criterion = [self._rows(criterion, scores, people, self.prior) for criterion, scores in self.scores.items()]
        rows = [row for person in zip(*by_criterion) for own in person for row in own]
        role = "data" if several and len(rows) > MOST_SHOWN else "main"
        section.tables.append(_table(name, title, rows, role, (SCALE,), () if several else ("participant",)))
        rows = [row for criterion, total in totals.items() for row in self._group(criterion, total)]
        notes = (f"{SCALE} Scores are summed over participants; each one's are in {name}.csv.",)
        role = "main" if several else "data"
        section.tables.append(_table(f"{name}_group", f"{title}: the group", rows, role, notes, GROUP_DETAILS))
        section.tables += self._pairs(totals)
        section.warnings += self._warnings()
        section.figures.append(self._figure())

    @cached_property
    def _stable_from(self) -> list[float]:
        """For each participant with too few trials for FIA's order to be stable, how many it takes; else 0."""
        each = zip(self.measured["k"], self.penalties["fia"][..., 0], self.measured["n"])
        return [needed if n < (needed := stable_from(k, complexity, n)) else 0 for k, complexity, n in each]

    def _rows(self, criterion: str, scores: Scores, names: Sequence[str], prior: Array) -> Iterator[list[Row]]:
        """The rows of each data set in turn."""
        weights, wins, se = scores.weights(prior), scores.wins(), scores.se
        verdicts = np.select([scores.close(), wins == 1, wins > 0], ["undecided", "best", "tied"], "").tolist()
        needed = self._stable_from if criterion == "fia" else [0.0]
        for d, name in enumerate(names):
            trials, rows = needed[d] if len(needed) == len(names) else max(needed), []
            for m, model in enumerate(self.setup.models):
                notes = ["approximate" if model.noisy else "", f"unstable below {trials:,.0f} trials" if trials else ""]
                if name != EVERYONE and self.measured["status"][d, m] == AT_BOUND:
                    notes.append("fit at a bound")
                row: Row = {"participant": name, "model": model.name, "criterion": criterion}
                row |= {"score": scores.value[d, m], "se": se[d, m], "weight": weights[d, m]}
                row |= {"verdict": verdicts[d][m], "note": "; ".join(filter(None, notes))}
                rows.append(
                    row if scores.sound[d, m] else row | {"score": None, "se": None, "note": "did not converge"}
                )
            yield rows

    def _group(self, criterion: str, total: Scores) -> Iterator[Row]:
        scores = self.scores[criterion]
        usable, wins, undecided = scores.usable, scores.wins().sum(axis=0), scores.close().sum(axis=0)
        group = random_effects(-scores.value[usable] / 2) if usable.any() else None
        for m, row in enumerate(next(self._rows(criterion, total, [EVERYONE], self.prior.mean(axis=0)))):
            del row["participant"]
            ending = {key: row.pop(key) for key in ("verdict", "note")}
            row |= {"participants": usable.sum(), "wins": wins[m], "undecided": undecided[m]}
            for key in ("frequency", "frequency_sd", "protected_exceedance"):
                row[key] = getattr(group, key)[m] if group else None
            yield row | ending

    def _pairs(self, totals: Mapping[str, Scores]) -> Iterator[Table]:
        people, models, name = self.names.tolist(), self.setup.names, f"{self.setup.name}_pairs"
        rows = [row for key, scores in self.scores.items() for row in differences(key, scores, people, models)]
        if several := len(people) > 1:
            rows += [row for key, scores in totals.items() for row in differences(key, scores, [EVERYONE], models)]
        for (small, large), on_boundary in self.nested.items():
            rows += likelihood_ratios(self.measured, people, models, small, large, on_boundary)
        if rows:
            yield _table(name, "Pairs of models", rows, "data")
        headings = {
            "evidence": "Bayes factors of the model over the other",
            "likelihood_ratio": "Likelihood-ratio tests",
        }
        overall = [row for row in rows if row["participant"] == EVERYONE or not several]
        for criterion, heading in headings.items():
            if shown := [row for row in overall if row["criterion"] == criterion]:
                title = f"{heading}, for all participants" if several else heading
                yield _table(name, title, shown, "view", hidden=("participant", "criterion", "difference", "se"))

    def _warnings(self) -> Iterator[str]:
        for criterion, scores in self.scores.items():
            label = describe.CRITERIA[criterion]
            if lost := list(self.names[~scores.sound.all(axis=1)]):
                yield (
                    f"{label} did not converge for {listed(lost)}, who get no weights and are left out of the group."
                )
            if lost := list(self.names[scores.sound.all(axis=1) & ~scores.usable]):
                yield (
                    f"{label} is infinite under every model for {listed(lost)}, "
                    "who get no weights and are left out of the group."
                )
            if criterion == "cv" and (count := int((np.isinf(scores.value).any(axis=1) & scores.usable).sum())):
                yield (
                    f"For {count} of {len(self.names)} participants, "
                    "a model fitted to the other trials rules out a held-out one, "
                    "so its cv score is infinite. For response times, `contaminants` prevent that."
                )
        if "fia" in self.scores and (needed := self._stable_from) and max(needed):
            yield unstable(self.measured["n"][np.argmax(needed)], max(needed))

    def _figure(self) -> Figure:
        panels, deviance = [], -2 * self.measured["log_likelihood"]
        for criterion, scores in self.scores.items():
            kept = scores.usable & np.isfinite(scores.value).all(axis=1)
            misfit, total = (values[kept].sum(axis=0) / max(kept.sum(), 1) for values in (deviance, scores.value))
            line = np.array([(total - misfit).min(), (total - misfit).max()]) + [-0.3, 0.3]  # noqa: RUF005
            marks = [
                Series([total[m] - misfit[m]], [misfit[m]], model.label) for m, model in enumerate(self.setup.models)
            ]
            marks.append(Series(line, total.min() - line, "as good as the best", "line"))
            panels.append(Panel(describe.CRITERIA[criterion], "Complexity (score less deviance)", "Deviance", marks))
        caption = "Fit against complexity, as means over participants. Lower and further left is better."
        return Figure(f"{self.setup.name}_complexity", caption, panels)


def _table(
    name: str, title: str, rows: list[Row], role: str, notes: tuple[str, ...] = (), hidden: tuple[str, ...] = ()
) -> Table:
    se = np.nan_to_num(np.array([row["se"] for row in rows], float))
    tolerance = within(5e-3 + 5 * se, "score se weight difference statistic p log_bayes_factor log_bayes_factor_se")
    tolerance |= within(5e-3 + 5 * se, "frequency frequency_sd protected_exceedance")
    tolerance |= within(np.where(se > 0, inf, 0), "verdict favours undecided wins bayes_factor") | {"note": inf}
    return Table.from_rows(name, title, rows, notes=notes, role=role, hidden=hidden, tolerance=tolerance)
