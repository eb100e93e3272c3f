"""What the commands do, between the options that Typer has parsed and the Python interface."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from mfa_cli.api import Results, Study, drift, load, run
from mfa_cli.core.errors import Faults, refuse
from mfa_cli.core.output import Section, Table
from mfa_cli.estimators.base import counted
from mfa_cli.estimators.shared import describe
from mfa_cli.models.catalogue import details, overview
from mfa_cli.report.terminal import show
from mfa_cli.run.check import reference_folder
from mfa_cli.run.execute import selected
from mfa_cli.run.files import labelled
from mfa_cli.run.messages import complain, duration, progress_bars, say, warn

PROCESS_BYTES = 2.5e8
"""A process takes this much memory for Python and the libraries, before any work."""


@dataclass(frozen=True)
class Request:
    """The options of `mfa run`."""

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
    faults = Faults()
    studies = []
    for path in dict.fromkeys(specs):
        with faults.under():
            studies.append(load(path, seed))
    faults.raise_any()
    return studies


def run_specs(specs: Sequence[Path], request: Request) -> bool:
    """Check every spec, then run each, and say whether all went well."""
    if request.check and request.out:
        raise refuse("--check writes nothing, so it takes no --out", "Drop one of them.")
    studies = _load_all(specs, request.seed)
    folders = []
    for study in studies:
        selected(study, request.only)  # This refuses an unknown name.
        folder = _folder_of(study, request, is_alone=len(studies) == 1)
        if folder in folders:
            raise refuse(f"two specs would share the folder {folder}", "Rename one, or run them apart.")
        folders.append(folder)
    went_well = [_run_one(study, folder, request) for study, folder in zip(studies, folders)]
    return all(went_well)


def _folder_of(study: Study, request: Request, is_alone: bool) -> Path:
    """Return the folder that the study is written to, or checked against."""
    if request.check:
        return reference_folder(request.check, study.name)
    if request.out and is_alone:
        return request.out
    return (request.out or Path("results")) / study.name


def _run_one(study: Study, folder: Path, request: Request) -> bool:
    began = time.perf_counter()
    if not request.quiet:
        _announce(study, request.only)
    for warning in study.warnings:
        warn(warning)

    results = _run_with_progress(study, folder, request)
    for path, place in results.set_aside.items():
        warn(f"{path} was changed after the run that wrote it. That version is kept as {place.name}.")

    moved = drift(results.tables, folder, whole=not request.only) if request.check else []
    if moved:
        _show_drift(moved, folder)
        return False
    if not request.quiet:
        say(_closing_line(results, folder, request, time.perf_counter() - began))
    return not any(section.failures for section in results.sections)


def _announce(study: Study, only: Sequence[str]) -> None:
    plans = [study.analyses[name].plan for name in selected(study, only)]
    work = duration(sum(plan.seconds for plan in plans))
    memory = _process_memory(max(plan.memory for plan in plans))
    say(f"{study.title}: roughly {work} of work for one core, in {memory} per process.")
    for text in describe.defaults_from_data(list(study.models.values())):
        say(text)


def _process_memory(work_bytes: float) -> str:
    return f"{(work_bytes + PROCESS_BYTES) / 1e9:.1f} GB"


def _run_with_progress(study: Study, folder: Path, request: Request) -> Results:
    """Run the study, and print each section as soon as it is finished."""
    bars = progress_bars(request.quiet)

    def on_section(section: Section) -> None:
        bars.stop()
        if not request.quiet and not request.check:
            show(labelled(section, study), Console())
        for warning in section.warnings:
            warn(f"{section.name}: {warning}")
        for failure in section.failures:
            complain(f"{section.name}: {failure}")
        bars.start()

    with bars:
        return run(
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


def _show_drift(moved: Sequence[str], folder: Path) -> None:
    console = Console()
    for line in moved:
        console.print(line, markup=False, highlight=False, emoji=False, soft_wrap=True)
    complain(f"{counted(len(moved), 'difference')} from {folder}.", "drift")


def _closing_line(results: Results, folder: Path, request: Request, seconds: float) -> str:
    if request.check:
        return f"The tables agree with {folder} ({seconds:.1f} s)."
    wrote = f"Wrote {folder}{os.sep} in {seconds:.1f} s"
    if not results.reused:
        return f"{wrote}."
    tasks = counted(results.reused + results.computed, "task")
    return f"{wrote}; {results.reused:,} of {tasks} came from saved work."


def validate_specs(specs: Sequence[Path]) -> None:
    for study in _load_all(specs):
        _show(_plan_table(study))
        for warning in study.warnings:
            warn(warning)
        for name, planned in study.analyses.items():
            for warning in planned.plan.warnings:
                warn(f"{name}: {warning}")


def _plan_table(study: Study) -> Table:
    rows = [
        {
            "analysis": name,
            "estimator": planned.options.estimator,
            "size": planned.plan.size,
            "time": duration(planned.plan.seconds),
            "memory": _process_memory(planned.plan.memory),
        }
        for name, planned in study.analyses.items()
    ]
    notes = []
    if study.observed:
        notes.append(f"The data are {describe.data(study.observed)}.")
        notes += describe.defaults_from_data(list(study.models.values()))
    notes.append("Times are rough, for one core; memory is per process.")
    return Table.from_rows("plan", f"{study.path} is valid", rows, notes=tuple(notes), role="view")


def list_models(name: str | None) -> None:
    _show(overview() if name is None else details(name))


def _show(table: Table) -> None:
    show(Section(table.name, table.title, [table]), Console())
