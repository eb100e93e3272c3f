"""The summaries that fits predict, beside the observed ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import Figure, Series, Table
from mfa_cli.models.model import Model
from mfa_cli.responses.bins import bin_panels

SIMULATED_ERROR = 0.01
COMPUTED_ERROR = 2e-4
"""These are the errors of a prediction, as shares of 1 plus its size."""


@dataclass(frozen=True)
class Predictions:
    models: Sequence[Model]
    names: Array
    """These name the participants."""
    statistics: Sequence[tuple[str, str]]
    """The cell and the name of each statistic."""
    observed: Array
    """Its shape is (participants, statistics)."""
    predicted: Array
    """Its shape is (participants, models, statistics)."""

    def table(self, name: str) -> Table:
        observed = np.broadcast_to(self.observed[:, None], self.predicted.shape)
        defined = np.isfinite(observed) | np.isfinite(self.predicted)
        participant, model, statistic = np.nonzero(defined)
        cells, statistics = np.array(self.statistics)[statistic].T
        columns = {
            "participant": self.names[participant],
            "model": np.array([each.name for each in self.models])[model],
            "cell": cells,
            "statistic": statistics,
            "observed": observed[defined],
            "predicted": self.predicted[defined],
        }
        shares = np.array(
            [
                SIMULATED_ERROR if each.family.samples_predictions(each.design) else COMPUTED_ERROR
                for each in self.models
            ]
        )
        errors = {"predicted": shares[model] * (1 + np.abs(columns["predicted"]))}
        return Table(name, "Observed and predicted", columns, role="data", errors=errors)

    def figure(self, name: str) -> Figure:
        panels = []
        for m, model in enumerate(self.models):
            both = np.isfinite(self.observed) & np.isfinite(self.predicted[:, m])
            observed = self._means(self.observed, both)
            predicted = self._means(self.predicted[:, m], both)
            for panel in [
                *model.family.panels(model.design, observed, predicted),
                *bin_panels(model.design.stated, observed, predicted),
            ]:
                panels.append(replace(panel, title=f"{model.label}: {panel.title}"))
        lines = any(isinstance(mark, Series) and mark.style == "line" for panel in panels for mark in panel.marks)
        caption = "Observed (points) and predicted (lines)" if lines else "Observed against predicted"
        caption += ", averaged over participants." if len(self.names) > 1 else "."
        per_model = len(panels) // len(self.models)
        return Figure(name, caption, panels, per_model if 1 < per_model <= 4 else 3)

    def _means(self, values: Array, counted: Array) -> dict[tuple[str, str], Array]:
        with np.errstate(invalid="ignore"):
            return dict(zip(self.statistics, values.sum(axis=0, where=counted) / counted.sum(axis=0)))
