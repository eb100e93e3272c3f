"""What `simulate` and `recovery` share: where the generating parameters come from, and summaries of the data."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.data.base import Data
from mfa_cli.core.design import Design
from mfa_cli.core.errors import RunError, refuse
from mfa_cli.core.output import Row
from mfa_cli.core.task import Result, Runner
from mfa_cli.estimators import describe
from mfa_cli.estimators.base import Analysis, Setup
from mfa_cli.estimators.fitting import fit_all
from mfa_cli.estimators.observed import check_fits
from mfa_cli.inference.fit import FAILED
from mfa_cli.models.model import Model


class Generating(Analysis):
    source: Literal["prior", "fits"] = Field("prior", alias="from")
    """`fits` takes each participant's estimates in turn."""

    def check_source(self, setup: Setup, generators: Sequence[Model]) -> None:
        if self.source == "fits":
            if not setup.observed:
                raise refuse("`from: fits` needs observed data", "Add a `data:` block, or use `from: prior`.", "from")
            check_fits(setup, generators)
            trials = np.concatenate([each.data.trials() for each in setup.observed.participants])
            for model in generators:
                if not (model.touched(trials) >= model.touched(np.array([model.design.trials]))).all(axis=1).any():
                    cause = f"no participant has data on every parameter of '{model.name}'"
                    raise refuse(cause, "Study one group at a time, with `where` under `data`.", "from")

    def estimates(self, setup: Setup, model: Model, runner: Runner) -> Array | None:
        """The parameter vectors to take in turn, or None to draw from the prior."""
        if self.source == "prior" or not setup.observed:
            return None
        fits = fit_all(model, setup.observed.participants, runner).fits
        needed = model.touched(np.array([model.design.trials]))
        whole = (fits.status != FAILED) & (fits.touched >= needed).all(axis=1)
        if not whole.any():
            raise RunError(f"no participant gives an estimate of every parameter of '{model.name}'. Use `from: prior`.")
        return fits.x[whole]

    def source_text(self, generators: Sequence[Model]) -> str:
        if self.source == "fits":
            return "Generating parameters were the estimates of each participant with complete data, in turn."
        return f"Generating parameters were drawn from the priors ({'. '.join(map(describe.priors, generators))})."


def generate(
    model: Model, design: Design, span: tuple[int, int], estimates: Array | None, rng: Rng
) -> tuple[Data, Result]:
    """The data sets, and their parameters and summaries."""
    x = (
        model.sample(span[1] - span[0], design, rng)
        if estimates is None
        else estimates[np.arange(*span) % len(estimates)]
    )
    data = model.simulate(x, design, rng)
    summaries = data.summaries()
    return data, {
        "true": x,
        "statistics": np.array(list(summaries))[None],
        "summaries": np.transpose(list(summaries.values())),
    }


def summary_rows(result: Result) -> Iterator[Row]:
    """Each statistic's mean over data sets."""
    for (cell, statistic), column in zip(result["statistics"][0].tolist(), result["summaries"].T):
        if len(values := column[np.isfinite(column)]):
            sd = values.std(ddof=1) if len(values) > 1 else np.nan
            yield {"cell": cell, "statistic": statistic, "mean": values.mean(), "se": sd / len(values) ** 0.5, "sd": sd}
