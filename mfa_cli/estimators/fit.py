"""`estimator: fit`."""

from collections.abc import Sequence

import numpy as np

from mfa_cli.core.arrays import Rng
from mfa_cli.core.data.base import Data, Participant
from mfa_cli.core.output import Section
from mfa_cli.core.task import Result, Runner, Task, joined
from mfa_cli.estimators import citations, describe, needs
from mfa_cli.estimators.base import Plan, Setup, counted, sentences
from mfa_cli.estimators.fit_tables import Fitted
from mfa_cli.estimators.observed import Pooling, batches, check_fits, designs_of
from mfa_cli.inference.criteria import Scoring
from mfa_cli.inference.fit import fit
from mfa_cli.inference.standard_errors import standard_errors
from mfa_cli.models.model import Model

THOROUGH = Scoring({}, thorough=True)


class Fit(Pooling):
    value = "log_likelihood"
    suffixes = ("parameters", "stats", "predictions")

    def axes(self, setup: Setup) -> dict[str, list[str]]:
        return {"participant": [each.name for each in self.participants(setup)], "model": setup.names}

    def plan(self, setup: Setup) -> Plan:
        designs = designs_of(self.participants(setup))
        check_fits(setup, setup.models)
        seconds = sum(THOROUGH.cost(model, design) for model in setup.models for design in designs)
        unidentified = needs.not_identified(setup.models, designs)
        warnings = [f"{each}. Those estimates are arbitrary, and k counts them all." for each in unidentified]
        return Plan(counted(len(designs) * len(setup.models), "fit"), seconds, warnings=warnings)

    def run(self, setup: Setup, runner: Runner) -> Section:
        participants = self.participants(setup)
        results = [fit_all(model, participants, runner) for model in setup.models]
        section = Section(setup.name, self.title or "Maximum likelihood fits")
        Fitted(setup, np.array([each.name for each in participants]), results).fill(section)
        section.methods = sentences(
            f"Each model was fitted to {counted(len(participants), 'data set')}.",
            self.pool is not None and "Participants were pooled.",
            describe.fitting(setup.models),
            "Standard errors come from the observed information.",
        )
        section.citations = citations.of(["aic", "bic"])
        return section


def fit_all(model: Model, participants: Sequence[Participant], runner: Runner) -> Result:
    design = participants[0].data.design_of(0)
    parts = batches(participants, THOROUGH.cost(model, design) / design.size)
    tasks = [Task(_fit, (model, data), ("fit", model, at)) for at, data in enumerate(parts)]
    return joined(runner.map(tasks, f"Fitting {model.name}"))


def _fit(model: Model, data: Data, rng: Rng) -> Result:
    fits, observed = fit(model, data, rng, thorough=True), data.summaries()
    possible = np.isfinite(fits.log_likelihood)
    predicted = np.full((len(data), len(observed)), np.nan)
    for d in np.flatnonzero(possible).tolist():
        expected = model.expected(fits.x[[d]], data.design_of(d)).summaries()
        predicted[d] = [expected[key][0] if key in expected else np.nan for key in observed]
    return {
        **{name: getattr(fits, name) for name in ("log_likelihood", "k", "status", "touched", "error", "bias")},
        **dict(zip(("saturated", "saturated_k"), data.saturated() or ())),
        "n": data.n,
        "x": np.where(possible[:, None], fits.x, np.nan),
        "se": standard_errors(model, data, fits),
        "statistics": np.array(list(observed))[None],
        "observed": np.transpose(list(observed.values())),
        "predicted": predicted,
    }
