"""The tables, warnings and figure of a model comparison."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from math import inf

import numpy as np
from scipy.special import chdtrc

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import Figure, Panel, Row, Section, Series, Table
from mfa_cli.core.task import Result
from mfa_cli.estimators import describe
from mfa_cli.estimators.base import Setup, listed
from mfa_cli.estimators.fia import unstable
from mfa_cli.inference.criteria import TIE, Scores, score
from mfa_cli.inference.group import random_effects
from mfa_cli.inference.information import stable_from

EVERYONE = "(all)"
SCALE = (
    "Scores are on the deviance scale: lower is better. "
    "A lead of less than twice its standard error is undecided."
)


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
        several = len(self.names) > 1
        totals = {name: scores.summed(self.groups[name]) for name, scores in self.scores.items()}
        rows = [row for name, scores in self.scores.items() for row in self._rows(name, scores, self.names)]
        order = np.arange(len(rows)).reshape(len(self.scores), len(self.names), -1).transpose(1, 0, 2).ravel()
        rows, short = [rows[at] for at in order], len(rows) <= 30 or not several
        pairs = [row for name, scores in self.scores.items() for row in self._pairs(name, scores, self.names)]
        pooled = [
            row for name, scores in totals.items() for row in self._pairs(name, scores, np.array([EVERYONE]))
        ]
        tests = list(self._tests())
        group = [row for name in self.scores for row in self._group(name, totals[name])]
        name, title = self.setup.name, section.title
        note = f"{SCALE} Scores are summed over participants; each one's are in {name}.csv."
        section.tables += [
            _table(name, title, rows, "main" if short else "data", SCALE, ("participant",) * (not several)),
            _table(
                f"{name}_group",
                f"{title}: the group",
                group,
                "main" if several else "data",
                note,
                GROUP_DETAILS,
            ),
        ]
        if pairs:
            section.tables.append(
                _table(f"{name}_pairs", "Pairs of models", pairs + pooled * several + tests, "data")
            )
        for heading, shown in (
            (
                "Bayes factors for the model against the other",
                [row for row in pooled if row["criterion"] == "evidence"],
            ),
            (
                "Likelihood-ratio tests",
                [row for row in tests if row["participant"] == EVERYONE or not several],
            ),
        ):
            if shown:
                hidden = ("participant", "criterion", "difference", "se")
                section.tables.append(
                    _table(
                        f"{name}_pairs",
                        heading + ", over all participants" * several,
                        shown,
                        "view",
                        "",
                        hidden,
                    )
                )
        section.warnings += self._warnings()
        section.figures.append(self._figure())

    def _stable_from(self) -> list[float]:
        each = zip(self.measured["k"], self.penalties["fia"][..., 0], self.measured["n"])
        return [needed if n < (needed := stable_from(k, complexity, n)) else 0 for k, complexity, n in each]

    def _rows(self, criterion: str, scores: Scores, names: Array) -> Iterator[Row]:
        prior = self.prior if len(names) == len(self.prior) else self.prior.mean(axis=0)
        weights, wins, undecided, se = scores.weights(prior), scores.wins(), scores.close(), scores.se
        needed = self._stable_from() if criterion == "fia" else [0.0] * len(self.names)
        for d, name in enumerate(names.tolist()):
            trials = needed[d] if len(names) == len(needed) else max(needed)
            for m, model in enumerate(self.setup.models):
                sound = scores.sound[d, m]
                verdict = (
                    "undecided"
                    if undecided[d, m]
                    else "best"
                    if wins[d, m] == 1
                    else "tied"
                    if wins[d, m]
                    else ""
                )
                notes = ["approximate"] * model.noisy + [f"unstable below {trials:,.0f} trials"] * bool(
                    trials
                )
                yield {
                    "participant": name,
                    "model": model.name,
                    "criterion": criterion,
                    "score": scores.value[d, m] if sound else None,
                    "se": se[d, m] if sound else None,
                    "weight": weights[d, m],
                    "verdict": verdict,
                    "note": "; ".join(notes) if sound else "did not converge",
                }

    def _group(self, criterion: str, total: Scores) -> Iterator[Row]:
        scores = self.scores[criterion]
        usable, wins = scores.usable, scores.wins().sum(axis=0)
        group = random_effects(-scores.value[usable] / 2) if usable.any() else None
        for m, row in enumerate(self._rows(criterion, total, np.array([EVERYONE]))):
            del row["participant"]
            ending = {key: row.pop(key) for key in ("verdict", "note")}
            row |= {
                "participants": int(usable.sum()),
                "wins": wins[m],
                "undecided": int(scores.close()[:, m].sum()),
            }
            for key in ("frequency", "frequency_sd", "protected_exceedance"):
                row[key] = getattr(group, key)[m] if group else None
            yield row | ending

    def _pairs(self, criterion: str, scores: Scores, names: Array) -> Iterator[Row]:
        errors = scores.se
        for d, name in enumerate(names.tolist()):
            for (a, model), (b, other) in combinations(enumerate(self.setup.names), 2):
                sound = scores.sound[d, a] and scores.sound[d, b]
                difference = float(scores.value[d, a]) - float(scores.value[d, b]) if sound else np.nan
                se = np.hypot(errors[d, a], errors[d, b]) if sound else np.nan
                favours = (
                    "undecided"
                    if not abs(difference) > max(2 * se, TIE)
                    else model
                    if difference < 0
                    else other
                )
                row = {"participant": name, "criterion": criterion, "model": model, "other": other}
                row |= {"difference": difference, "se": se}
                with np.errstate(over="ignore"):
                    factor = {
                        "bayes_factor": np.exp(-difference / 2),
                        "log_bayes_factor": -difference / 2,
                        "log_bayes_factor_se": se / 2,
                    }
                yield (
                    row
                    | (factor if criterion == "evidence" else dict.fromkeys(factor))
                    | {"favours": favours}
                )

    def _tests(self) -> Iterator[Row]:
        fits = score("deviance", self.measured, np.array([0, 0, 0, 0, 1.0]))
        for (small, large), on_boundary in self.nested.items():
            pair = [self.setup.names.index(small), self.setup.names.index(large)]
            sound = fits.sound[:, pair].all(axis=1) & np.isfinite(fits.value[:, pair[1]])
            with np.errstate(invalid="ignore"):
                statistic = np.where(
                    sound, np.maximum(-np.diff(fits.value[:, pair])[:, 0], 0).round(7), np.nan
                )
            df, se = np.diff(self.measured["k"][:, pair])[:, 0], np.hypot(*fits.se[:, pair].T)
            cases = list(zip(self.names.tolist(), statistic, df, se))
            cases += [(EVERYONE, statistic[sound].sum(), df[sound].sum(), np.linalg.norm(se[sound]))] * (
                len(cases) > 1
            )
            for name, value, freedom, error in cases:
                note = (
                    "no chi-square test: as many parameters"
                    if freedom <= 0
                    else "conservative: on a bound" * on_boundary
                )
                yield {
                    "participant": name,
                    "criterion": "likelihood_ratio",
                    "model": small,
                    "other": large,
                    "se": error,
                    "statistic": value,
                    "df": int(freedom),
                    "p": chdtrc(freedom, value) if freedom > 0 else None,
                    "note": note,
                }

    def _warnings(self) -> Iterator[str]:
        for criterion, scores in self.scores.items():
            label = describe.CRITERIA[criterion]
            if lost := list(self.names[~scores.sound.all(axis=1)]):
                yield (
                    f"{label} did not converge for {listed(lost)}, "
                    "who get no weights and are left out of the group."
                )
            if lost := list(self.names[scores.sound.all(axis=1) & ~scores.usable]):
                yield (
                    f"{label} is infinite under every model for {listed(lost)}, "
                    "who get no weights and are left out of the group."
                )
            if criterion == "cv" and (
                count := int((np.isinf(scores.value).any(axis=1) & scores.usable).sum())
            ):
                yield (
                    f"For {count} of {len(self.names)} participants, "
                    "a model fitted to the other trials rules out a held-out one, "
                    "so its cv score is infinite. For response times, `contaminants` prevent that."
                )
        if "fia" in self.scores and (needed := self._stable_from()) and max(needed):
            yield unstable(self.measured["n"][np.argmax(needed)], max(needed))

    def _figure(self) -> Figure:
        panels, deviance = [], -2 * self.measured["log_likelihood"]
        for criterion, scores in self.scores.items():
            kept = scores.usable & np.isfinite(scores.value).all(axis=1)
            misfit, total = (
                values[kept].sum(axis=0) / max(kept.sum(), 1) for values in (deviance, scores.value)
            )
            line = np.array([(total - misfit).min(), (total - misfit).max()]) + [-0.3, 0.3]  # noqa: RUF005
            marks = [
                Series([total[m] - misfit[m]], [misfit[m]], model.label)
                for m, model in enumerate(self.setup.models)
            ]
            marks.append(Series(line, total.min() - line, "as good as the best", "line"))
            panels.append(
                Panel(describe.CRITERIA[criterion], "Complexity (score less deviance)", "Deviance", marks)
            )
        caption = "Fit against complexity, per participant. Lower and further left is better."
        return Figure(f"{self.setup.name}_complexity", caption, panels)


GROUP_DETAILS = ("weight", "participants", "undecided", "frequency_sd")


def _table(
    name: str, title: str, rows: list[Row], role: str, note: str = "", hidden: tuple[str, ...] = ()
) -> Table:
    se = np.nan_to_num(np.array([row["se"] for row in rows], float))
    drift, loose = 5e-3 + 5 * se, np.where(se > 0, inf, 0)
    tolerance = dict.fromkeys(("score", "se", "weight", "difference", "statistic", "p"), drift)
    tolerance |= dict.fromkeys(
        ("log_bayes_factor", "log_bayes_factor_se", "frequency", "frequency_sd", "protected_exceedance"),
        drift,
    )
    tolerance |= dict.fromkeys(("verdict", "favours", "undecided", "wins", "bayes_factor", "note"), loose)
    return Table.from_rows(
        name, title, rows, notes=(note,) * bool(note), role=role, hidden=hidden, tolerance=tolerance
    )
