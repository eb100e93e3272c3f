"""What the commands do, between the options that Typer has parsed and the Python interface."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from mfa_cli.api import Study, drift, load, run
from mfa_cli.core.errors import Faults, refuse
from mfa_cli.core.output import Section, Table
from mfa_cli.estimators.base import counted
from mfa_cli.estimators.shared import describe
from mfa_cli.models.catalogue import details, overview
from mfa_cli.report.terminal import show
from mfa_cli.run.check import reference_folder
from mfa_cli.run.execute import selected
from mfa_cli.run.files import labelled
from mfa_cli.run.messages import duration, progress_bars, say, warn

PROCESS_BYTES = 2.5e8


@dataclass(frozen=True)
class Request:
    out: Path | None
    check: Path | None
    jobs: int | None
    seed: int | None
    only: list[str]
    scheduler: str | None
    force: bool
    report: bool
    quiet: bool


def _load_all(specs: Sequence[Path], seed: int | None = None) -> list[Study]:
    faults, studies = Faults(), []
    for path in dict.fromkeys(specs):
        with faults.under():
            studies.append(load(path, seed))
    faults.raise_any()
    return studies


def run_specs(specs: Sequence[Path], request: Request) -> bool:
    """Whether all went well. Every spec is checked before any is run."""
    if request.check and request.out:
        raise refuse("--check writes nothing, so it takes no --out", "Drop one of them.")
    studies, folders = _load_all(specs, request.seed), []
    for study in studies:
        selected(study, request.only)
        if request.check:
            folders.append(reference_folder(request.check, study.name))
        else:
            folders.append(
                request.out if request.out and len(studies) == 1 else (request.out or Path("results")) / study.name
            )
        if folders[-1] in folders[:-1]:
            raise refuse(f"two specs would share the folder {folders[-1]}", "Rename one, or run them apart.")
    return all([_run_one(study, folder, request) for study, folder in zip(studies, folders)])  # noqa: C419


def _run_one(study: Study, folder: Path, request: Request) -> bool:
    began, console, bars = time.perf_counter(), Console(), progress_bars(request.quiet)
    note = (lambda text: None) if request.quiet else say
    plans = [study.analyses[name].plan for name in selected(study, request.only)]
    seconds, memory = sum(plan.seconds for plan in plans), max(plan.memory for plan in plans) + PROCESS_BYTES
    note(f"{study.title}: roughly {duration(seconds)} of work for one core, in {memory / 1e9:.1f} GB per process.")
    for text in describe.defaults_from_data(list(study.models.values())):
        note(text)
    for warning in study.warnings:
        warn(warning)

    def on_section(section: Section) -> None:
        bars.stop()
        if not request.quiet and not request.check:
            show(labelled(section, study), console)
        for warning in section.warnings:
            warn(f"{section.name}: {warning}")
        for failure in section.failures:
            say(f"{section.name}: {failure}", "error", "bold red")
        bars.start()

    with bars:
        results = run(
            study,
            None if request.check else folder,
            jobs=request.jobs,
            only=request.only,
            force=request.force,
            scheduler=request.scheduler,
            report=request.report,
            progress=bars,
            on_section=on_section,
        )
    for path, place in results.set_aside.items():
        warn(f"{path} was changed after the run that wrote it. That version is kept as {place.name}.")
    moved = drift(results.tables, folder, not request.only) if request.check else []
    for line in moved:
        console.print(line, markup=False, highlight=False, emoji=False, soft_wrap=True)
    took = f"{time.perf_counter() - began:.1f} s"
    if moved:
        say(f"{counted(len(moved), 'difference')} from {folder}.", "drift", "bold red")
    elif request.check:
        note(f"The tables agree with {folder} ({took}).")
    else:
        saved = f"; {results.reused:,} of {counted(results.reused + results.computed, 'task')} came from saved work"
        note(f"Wrote {folder}{os.sep} in {took}{saved * bool(results.reused)}.")
    return not moved and not any(section.failures for section in results.sections)


def validate_specs(specs: Sequence[Path]) -> None:
    for study in _load_all(specs):
        rows = [
            {"analysis": name, "estimator": each.options.estimator, "size": each.plan.size}
            | {"time": duration(each.plan.seconds), "memory": f"{(each.plan.memory + PROCESS_BYTES) / 1e9:.1f} GB"}
            for name, each in study.analyses.items()
        ]
        notes = ["Times are rough, for one core; memory is per process."]
        if study.observed:
            notes.insert(0, f"The data are {describe.data(study.observed)}.")
            notes[1:1] = describe.defaults_from_data(list(study.models.values()))
        _show(Table.from_rows("plan", f"{study.path} is valid", rows, notes=tuple(notes), role="view"))
        for warning in study.warnings:
            warn(warning)
        for name, each in study.analyses.items():
            for warning in each.plan.warnings:
                warn(f"{name}: {warning}")


def list_models(name: str | None) -> None:
    _show(overview() if name is None else details(name))


def _show(table: Table) -> None:
    show(Section(table.name, table.title, [table]), Console())
