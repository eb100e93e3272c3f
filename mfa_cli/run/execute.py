"""Running a study."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rich.progress import Progress

from mfa_cli.core.errors import Faults, InputError, nearest, refuse
from mfa_cli.core.output import Section, Table
from mfa_cli.estimators.shared.ranges import check_ranges
from mfa_cli.models.side_files import named_from
from mfa_cli.run.files import REPORT, report_files, run_record, table_files
from mfa_cli.run.folder import check_folder, publish
from mfa_cli.run.runner import TaskRunner
from mfa_cli.run.saved import SavedWork
from mfa_cli.run.workers import Workers
from mfa_cli.spec.study import Study


@dataclass(frozen=True)
class Results:
    sections: Sequence[Section]
    computed: int
    """Tasks."""
    reused: int
    """Tasks that were taken from saved work."""
    set_aside: Mapping[Path, Path] = field(default_factory=dict)
    """Where each result file that had been edited is now."""

    @property
    def tables(self) -> Mapping[str, Table]:
        """By the stem of their CSV file."""
        return {table.name: table for section in self.sections for table in section.tables if table.role != "view"}


def selected(study: Study, only: Sequence[str]) -> list[str]:
    """The analyses that `only` asks for. A name under `tables:` stands for the analyses behind it."""
    for name in only:
        if name not in study.analyses and name not in study.tables:
            raise refuse(f"{study.path} has no analysis '{name}'", nearest(name, [*study.analyses, *study.tables]))
    wanted = {*only, *(row.analysis for name in only if name in study.tables for row in study.tables[name].rows)}
    return [name for name in study.analyses if name in wanted or not only]


def run(
    study: Study,
    out: str | Path | None = None,
    *,
    jobs: int | None = None,
    only: Sequence[str] = (),
    force: bool = False,
    scheduler: str | None = None,
    report: bool = True,
    progress: Progress | None = None,
    on_section: Callable[[Section], None] = lambda section: None,
) -> Results:
    """Compute the study's tables. With `out`, write them there and keep saved work there; else write nothing.

    Raises InputError before any analysis, and RunError where a computation or a write fails.
    """
    names, folder = selected(study, only), Path(out) if out is not None else None
    if folder:
        check_folder(folder, names)
    sections: dict[str, Section] = {}
    with Workers(jobs, scheduler, sum(study.analyses[name].plan.seconds for name in names)) as workers:
        saved = SavedWork(folder, usable=[] if force else workers.versions()) if folder else None
        runner = TaskRunner(study.seed, workers, saved, progress)
        _check_ranges(study, names, runner)
        for name in names:
            planned = study.analyses[name]
            sections[name] = section = planned.options.run(planned.setup, runner)
            section.warnings[:0] = [*planned.plan.warnings, *runner.warnings]
            runner.warnings.clear()
            on_section(section)
    options = {name: planned.options for name, planned in study.analyses.items()}
    for name, table in study.tables.items():
        if all(row.analysis in sections for row in table.rows):
            sections[name] = table.assemble(name, options, sections)
            on_section(sections[name])
    finished = list(sections.values())
    study = replace(study, digests={**study.digests, **named_from(study.path.parent, runner.late_files)})
    record = run_record(study, finished, runner.versions)
    set_aside = _write(folder, study, finished, record, report, partial=bool(only)) if folder else {}
    return Results(finished, runner.computed, runner.reused, set_aside)


def _check_ranges(study: Study, names: Sequence[str], runner: TaskRunner) -> None:
    """Stop before any analysis where one would rest on a default range. The fits that this takes are used again."""
    faults = Faults()
    for name in names:
        with faults.under("analyses", name):
            check_ranges(study.analyses[name].options, study.analyses[name].setup, runner)
        if faults.found:
            raise InputError(*map(study.located, faults.found))


def _write(
    folder: Path, study: Study, sections: list[Section], record: Mapping[str, Any], report: bool, partial: bool
) -> dict[Path, Path]:
    files = table_files(study, sections) | (report_files(study, sections) if report else {})
    ran = [each.name for each in sections if each.name in study.analyses]
    stems = {stem for name in ran for stem in study.analyses[name].options.stems(name)}

    def outdates(file: str) -> bool:
        return not partial or file == REPORT or Path(file).stem in stems

    return publish(folder, study, files, record, outdates)
