"""The options, checks and work of `estimator: simulate`."""

import json

import numpy as np

from mfa_cli.core.arrays import Rng
from mfa_cli.core.errors import refuse
from mfa_cli.core.output import Section, Table, shared
from mfa_cli.core.task import Result, Runner, Task, chunks, joined
from mfa_cli.estimators.base import Datasets, Plan, Setup, counted
from mfa_cli.estimators.shared import describe, needs
from mfa_cli.estimators.shared.generating import Cast, Generating, summary_rows
from mfa_cli.inference.cost import batch_size, likelihood_seconds

MAX_VALUES = 20_000_000
RESERVED = ("participant", "model", "rt", "response", "block", "choice", "reward")


class Simulate(Generating):
    datasets: Datasets = 1
    """Per model."""

    suffixes = ("parameters", "stats")

    def plan(self, setup: Setup) -> Plan:
        needs.simulator(setup.models)
        needs.same_task(setup.models)
        self.check_source(setup, setup.models)
        design = setup.models[0].design
        for factor in [*design.factors, *(design.covariates.names if design.covariates else ())]:
            if factor.casefold() in (
                *RESERVED,
                *(name.casefold() for tree in design.trees for name in tree.categories),
            ):
                raise refuse(f"the simulated file needs the column name '{factor}' for itself", "Rename it.")
        if (values := self.datasets * len(setup.models) * design.size) > MAX_VALUES:
            raise refuse(
                f"the file would hold {values:,} values, and {MAX_VALUES:,} is the limit", "Ask for fewer.", "datasets"
            )
        return Plan(counted(self.datasets * len(setup.models), "data set"), values * 2e-6, values * 300)

    def run(self, setup: Setup, runner: Runner) -> Section:
        design, parts, parameters, stats = setup.models[0].design, [], [], []
        for model in setup.models:
            cast = self.cast(setup, model, runner)
            spans = chunks(self.datasets, batch_size(design.size, likelihood_seconds(model, design)))
            tasks = [Task(_simulate, (cast.part(span), span), ("simulate", *cast.seed(span))) for span in spans]
            result = joined(runner.map(tasks, f"Simulating {model.name}"))
            names = np.array([f"{model.name}_{d + 1}" for d in range(self.datasets)], object)
            levels = np.array(design.cells, object).reshape(len(design.cells), -1)[result["cell"]]
            parts.append(
                {"participant": names[result["dataset"]], "model": np.full(len(levels), model.name, object)}
                | dict(zip(design.factors, levels.T))
                | {
                    name.removeprefix("column "): column
                    for name, column in result.items()
                    if name.startswith("column ")
                }
            )
            parameters.append(
                {"participant": names.repeat(model.k), "model": np.full(len(names) * model.k, model.name, object)}
                | {
                    "parameter": np.tile(np.array(model.space.names, object), len(names)),
                    "value": result["true"].ravel(),
                }
            )
            stats += [{"model": model.name} | row for row in summary_rows(result)]
        kind = setup.models[0].family.observes
        assert kind is not None
        block = {"file": f"{setup.name}.csv", "participant": "participant"}
        reading = json.dumps(
            block | ({"factors": design.factors} if design.factors else {}) | kind.reading(design), ensure_ascii=False
        )
        title = self.title or "Simulated data"
        # Estimates differ between machines by more than draws from a prior do.
        error = 2e-4 if self.source == "fits" else 2e-6
        generating = joined(parameters)
        note = f"Read the data with data: {reading.replace('Infinity', '.inf')}"
        tables = [
            Table(setup.name, title, joined(parts), role="data", errors={"rt": error}),
            Table(
                f"{setup.name}_parameters",
                "Generating parameters",
                generating,
                role="data",
                errors={"value": error * np.abs(generating["value"])},
            ),
            Table.from_rows(
                f"{setup.name}_stats",
                f"{title}: means over data sets",
                stats,
                notes=(note,),
                errors=shared(error, "mean se sd"),
            ),
        ]
        methods = (
            f"Each model generated {counted(self.datasets, 'data set')} of "
            f"{describe.trials_of_all(setup.designs(setup.models[0]))}. "
            f"{self.source_text(setup, setup.models)}"
        )
        return Section(setup.name, title, tables, methods=methods)


def _simulate(cast: Cast, span: tuple[int, int], rng: Rng) -> Result:
    data, result = cast.generate(span[1] - span[0], rng)
    rows = data.response.rows(data)
    columns = dict(rows.columns)
    if data.design.covariates and data.given is not None:
        columns = (
            dict(zip(data.design.covariates.names, data.given[rows.dataset, rows.cell, rows.stimulus].T)) | columns
        )
    named = {f"column {name}": values for name, values in columns.items()}
    return result | {"dataset": rows.dataset + span[0], "cell": rows.cell} | named
