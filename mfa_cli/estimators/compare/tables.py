"""The tables, warnings and figure of a model comparison."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import Figure, Panel, Role, Row, Section, Series, Table, sampled, shared
from mfa_cli.core.precision import ERRORS_ALLOWED, SEARCH_ERROR
from mfa_cli.core.task import Result
from mfa_cli.estimators.base import Setup, listed
from mfa_cli.estimators.compare.pairs import EVERYONE, differences, likelihood_ratios, pairs_table
from mfa_cli.estimators.shared import describe
from mfa_cli.estimators.shared.fitting import Fitted
from mfa_cli.inference.criteria import Scores, unpacked
from mfa_cli.inference.fia import Stability, stable_from
from mfa_cli.inference.group import random_effects
from mfa_cli.inference.nesting import Nesting

MOST_SHOWN = 30
GROUP_DETAILS = ("weight", "participants", "undecided", "frequency_sd")
SCALE = "Scores are on the deviance scale: lower is better. A lead of less than twice its standard error is undecided."
WITH_PRIOR = "Weights, verdicts and wins include the prior on the models."
HEADINGS = {"evidence": "Bayes factors of the model over the other", "likelihood_ratio": "Likelihood-ratio tests"}


@dataclass(frozen=True)
class Judged:
    """What one criterion says of each participant."""

    scores: Scores
    penalties: Array
    groups: Array
    """Participants with the same number share a penalty, and so its error."""


@dataclass(frozen=True)
class Comparison:
    setup: Setup
    fitted: Sequence[Fitted]
    measured: Result
    judged: Mapping[str, Judged]
    prior: Array
    """Its shape is (participants, models)."""
    nested: Mapping[tuple[str, str], Nesting]

    @cached_property
    def names(self) -> Array:
        return np.array([each.name for each in self.fitted[0].participants])

    @cached_property
    def summed(self) -> Array:
        """Mark the participants that every criterion can rank. All sums are over these, so that they compare."""
        usable = [each.scores.usable for each in self.judged.values()]
        return np.all([each for each in usable if each.any()] or usable, axis=0)

    @cached_property
    def totals(self) -> dict[str, Scores]:
        return {name: each.scores.summed(each.groups, self.summed) for name, each in self.judged.items()}

    @cached_property
    def too_few_for_fia(self) -> dict[int, Stability]:
        """For each participant with too few trials for FIA's order to be stable, how many it takes."""
        if "fia" not in self.judged:
            return {}
        cases = zip(self.measured["k"], self.judged["fia"].penalties, self.measured["n"])
        needed = [stable_from(k, unpacked(penalties), n) for k, penalties, n in cases]
        return {d: each for d, each in enumerate(needed) if self.measured["n"][d] < each.trials}

    def fill(self, section: Section) -> None:
        section.tables += [self._participants(section.title), self._group(section.title), *self._pairs()]
        section.warnings += self._warnings()
        section.figures.append(self._figure())

    @property
    def _notes(self) -> tuple[str, ...]:
        return (SCALE, WITH_PRIOR) if np.ptp(self.prior, axis=1).any() else (SCALE,)

    def _participants(self, title: str) -> Table:
        parts = [_verdicts(each.scores, self.prior, 1) for each in self.judged.values()]
        columns = {key: np.stack([part.columns[key] for part in parts], axis=1).ravel() for key in parts[0].columns}
        errors = {key: np.stack([part.errors[key] for part in parts], axis=1).ravel() for key in parts[0].errors}
        cases = [(d, c, m) for d in range(len(self.names)) for c in self.judged for m in range(len(self.fitted))]
        head = {
            "participant": [str(self.names[d]) for d, _, _ in cases],
            "model": [self.fitted[m].model.name for _, _, m in cases],
            "criterion": [criterion for _, criterion, _ in cases],
        }
        notes = [self._note(*case) for case in cases]
        # A simulated fit ends on a bound by chance, and the trials that FIA needs are an estimate.
        errors["note"] = np.array([inf if "approximate" in note or "unstable" in note else 0 for note in notes])
        several = len(self.names) > 1
        role: Role = "data" if several and len(cases) > MOST_SHOWN else "main"
        hidden = () if several else ("participant",)
        return Table(self.setup.name, title, {**head, **columns, "note": notes}, self._notes, role, hidden, errors)

    def _note(self, d: int, criterion: str, m: int) -> str:
        if not self.judged[criterion].scores.sound[d, m]:
            return "did not converge"
        fitted = self.fitted[m]
        notes = self._caveats(criterion, m, [d])
        if self._on_bound[m][d].any():
            notes.append(f"on a bound: {', '.join(np.array(fitted.model.space.names)[self._on_bound[m][d]])}")
        return "; ".join(notes)

    @cached_property
    def _on_bound(self) -> list[Array]:
        return [each.on_bound for each in self.fitted]

    def _caveats(self, criterion: str, m: int, members: Sequence[int]) -> list[str]:
        """Return what qualifies the score of one model, summed over some participants."""
        caveats = list(filter(None, [self.fitted[m].model.likelihood.caveat]))
        needed = [self.too_few_for_fia[d].trials for d in members if d in self.too_few_for_fia]
        if criterion == "fia" and needed:
            caveats.append(f"unstable below {max(needed):,} trials")
        if criterion == "cv" and self.measured["smoothed"][members, m].any():
            caveats.append("with half-trials")
        return caveats

    def _group(self, title: str) -> Table:
        parts = [self._group_by(criterion) for criterion in self.judged]
        columns = {key: np.concatenate([part.columns[key] for part in parts]) for key in parts[0].columns}
        errors = {key: np.concatenate([part.errors[key] for part in parts]) for key in parts[0].errors}
        name = self.setup.name
        notes = (*self._notes, f"Scores are summed over {self.summed.sum():,} participants; each is in {name}.csv.")
        role: Role = "main" if len(self.names) > 1 else "data"
        return Table(f"{name}_group", f"{title}: the group", columns, notes, role, GROUP_DETAILS, errors)

    def _group_by(self, criterion: str) -> "_Part":
        scores = self.judged[criterion].scores
        kept = self.summed & scores.usable
        models = len(self.fitted)
        total = _verdicts(self.totals[criterion], self.prior.mean(axis=0, keepdims=True), kept.sum())
        own = {key: values[0] for key, values in total.columns.items()}
        verdict = own.pop("verdict")
        ranked = scores.under(self.prior)
        group = random_effects(-scores.value[kept] / 2) if kept.any() else None
        members = np.flatnonzero(kept).tolist()
        notes = [
            "; ".join(self._caveats(criterion, m, members)) if group else "did not converge" for m in range(models)
        ]
        columns = {"model": np.array(self.setup.names), "criterion": np.full(models, criterion), **own}
        columns["participants"] = np.full(models, kept.sum())
        columns["wins"] = ranked.wins()[kept].sum(axis=0)
        columns["undecided"] = ranked.close()[kept].sum(axis=0)
        for key in ("frequency", "frequency_sd", "protected_exceedance"):
            columns[key] = getattr(group, key) if group else np.full(models, np.nan)
        columns |= {"verdict": verdict, "note": np.array(notes)}

        errors = {key: values[0] for key, values in total.errors.items()}
        errors |= shared(np.full(models, ranked.unsettled()[kept].sum() / ERRORS_ALLOWED), "wins undecided")
        # A share of the group moves by less than the error in anyone's score, and hardly at all near 0 and 1.
        each = np.hypot(scores.se[kept].max(initial=0), 2 * SEARCH_ERROR)
        for key, count in (("frequency", 1), ("protected_exceedance", max(kept.sum(), 1))):
            errors[key] = each * count**0.5 * (columns[key] * (1 - columns[key]) + 1e-3)
        errors["frequency_sd"] = errors["frequency"]
        errors["note"] = np.array([inf if "unstable" in note else 0 for note in notes])
        return _Part(columns, errors)

    def _pairs(self) -> Iterator[Table]:
        people = self.names.tolist()
        models = self.setup.names
        rows: list[Row] = []
        for criterion, each in self.judged.items():
            rows += differences(criterion, each.scores, people, models)
        if len(people) > 1:
            for criterion, total in self.totals.items():
                rows += differences(criterion, total, [EVERYONE], models)
        for pair, nesting in self.nested.items():
            small, large = map(models.index, pair)
            df = self.measured["k"][:, large] - self.measured["k"][:, small]
            rows += likelihood_ratios(self.fitted[small], self.fitted[large], df, nesting, self.summed)
        if not rows:
            return
        table = pairs_table(f"{self.setup.name}_pairs", rows, int(self.summed.sum()))
        yield table
        is_overall = np.array([row["participant"] == EVERYONE or len(people) == 1 for row in rows])
        for criterion, heading in HEADINGS.items():
            shown = np.flatnonzero(is_overall & (np.array(table.columns["criterion"]) == criterion))
            if shown.size:
                title = f"{heading}, for all participants" if len(people) > 1 else heading
                hidden = ("participant", "criterion", "difference", "se")
                yield replace(table.take(shown), title=title, role="view", hidden=hidden)

    def _warnings(self) -> Iterator[str]:
        for criterion, each in self.judged.items():
            label = describe.CRITERIA[criterion]
            sound = each.scores.sound.all(axis=1)
            reasons = {"did not converge": ~sound, "is infinite under every model": sound & ~each.scores.usable}
            for reason, lost in reasons.items():
                if lost.any():
                    who = listed(self.names[lost].tolist())
                    yield f"{label} {reason} for {who}, who get no weights and are left out of the group."
        if self.too_few_for_fia:
            d = max(self.too_few_for_fia, key=lambda d: self.too_few_for_fia[d].trials)
            yield describe.unstable(self.measured["n"][d], self.too_few_for_fia[d])

    def _figure(self) -> Figure:
        finite = [np.isfinite(each.scores.value).all(axis=1) for each in self.judged.values()]
        kept = self.summed & np.all(finite, axis=0)
        deviance = -2 * self.measured["log_likelihood"][kept].sum(axis=0) / max(kept.sum(), 1)
        panels = []
        for criterion, each in self.judged.items():
            score = each.scores.value[kept].sum(axis=0) / max(kept.sum(), 1)
            complexity = score - deviance
            marks = [Series([x], [y], model.label) for x, y, model in zip(complexity, deviance, self.setup.models)]
            line = np.array([complexity.min() - 0.3, complexity.max() + 0.3])
            marks.append(Series(line, score.min() - line, "as good as the best", "line"))
            panels.append(Panel(describe.CRITERIA[criterion], "Complexity (score less deviance)", "Deviance", marks))
        caption = (
            f"Fit against complexity, as means over {kept.sum():,} participants. Lower and further left is better."
        )
        return Figure(f"{self.setup.name}_complexity", caption, panels)


@dataclass(frozen=True)
class _Part:
    """Some cells of a table, with their errors."""

    columns: dict[str, Array]
    errors: dict[str, Array]


def _verdicts(scores: Scores, prior: Array, fits: int) -> _Part:
    """Return the columns (D, models) that judge scores, each of which sums so many fits."""
    ranked = scores.under(prior)
    wins = ranked.wins()
    weight = scores.weights(prior)
    columns = {
        "score": np.where(scores.sound, scores.value, np.nan),
        "se": np.where(scores.sound, scores.se, np.nan),
        "weight": weight,
        "verdict": np.select([ranked.close(), wins == 1, wins > 0], ["undecided", "best", "tied"], ""),
    }
    errors = sampled("score", scores.se, floor=2 * SEARCH_ERROR * max(fits, 1) ** 0.5)
    errors["weight"] = weight * (1 - weight) * errors["score"].max(axis=1, keepdims=True)
    errors["verdict"] = np.broadcast_to(np.where(ranked.unsettled(), inf, 0)[:, None], weight.shape)
    return _Part(columns, errors)
