"""The contents of the files that a run writes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import yaml

from mfa_cli import __version__
from mfa_cli.core.output import Report, Section, Table
from mfa_cli.estimators.shared import describe
from mfa_cli.models.model import Model
from mfa_cli.report.text import to_csv, to_latex, to_markdown
from mfa_cli.run.drawing import ImageFiles
from mfa_cli.run.versions import package_versions
from mfa_cli.spec.study import Study

REPORT = "report.html"
MODEL_COLUMNS = ("model", "other", "simulated", "fitted", "favours")
LONGEST_TYPESET = 2000
"""A table with more rows than this is written as CSV only."""


def labelled(section: Section, study: Study) -> Section:
    """Return what people are shown, with models' labels in place of the names that the CSV files keep."""
    labels = {name: model.label for name, model in study.models.items()}
    shown = [_relabelled(table, labels) for table in section.tables if table.role in ("main", "view")]
    return replace(section, tables=shown, warnings=section.warnings + section.failures)


def _relabelled(table: Table, labels: Mapping[str, str]) -> Table:
    columns = dict(table.columns)
    for key in MODEL_COLUMNS:
        if key in columns:
            columns[key] = [labels.get(name, name) for name in columns[key]]
    return replace(table, columns=columns)


def table_files(study: Study, sections: Sequence[Section]) -> dict[str, bytes]:
    """Return the CSV, Markdown and LaTeX files, by name."""
    texts = {}
    for section in sections:
        for table in section.tables:
            if table.role != "view":
                texts[f"{table.name}.csv"] = to_csv(table)
        shown = [table for table in labelled(section, study).tables if len(table) <= LONGEST_TYPESET]
        if shown:
            texts[f"{section.name}.md"] = "\n".join(map(to_markdown, shown))
            texts[f"{section.name}.tex"] = _latex(section.name, shown)
    return {name: text.encode() for name, text in texts.items()}


def _latex(stem: str, tables: Sequence[Table]) -> str:
    """Number the tables' labels, since a view shares its name with the table that it rearranges."""
    parts = []
    for number, table in enumerate(tables, 1):
        name = stem if number == 1 else f"{stem}-{number}"
        parts.append(to_latex(replace(table, name=name)))
    return "\n".join(parts)


def run_record(study: Study, sections: Sequence[Section], worker_versions: Sequence[dict[str, str]]) -> dict[str, Any]:
    """Return what run.json says of the run."""
    warnings = list(study.warnings)
    for section in sections:
        warnings += [f"{section.name}: {text}" for text in section.warnings + section.failures]
    return {
        "seed": study.seed,
        "spec": study.resolved,
        "ran": [section.name for section in sections],
        "data_digests": study.digests,
        "versions": package_versions(),
        "worker_versions": sorted(worker_versions, key=str),
        "warnings": warnings,
        "citations": _citations(study, sections),
    }


def report_files(study: Study, sections: Sequence[Section], images: Mapping[str, ImageFiles]) -> dict[str, bytes]:
    """Return the figures' files and the report, by name."""
    from mfa_cli.report.html import to_html  # Jinja takes a while to import.

    digests = {f"SHA-256 of {file}": digest for file, digest in study.digests.items()}
    assembled_first = sorted(sections, key=lambda section: section.name not in study.tables)
    report = Report(
        title=study.title,
        sections=[labelled(section, study) for section in assembled_first],
        warnings=study.warnings,
        methods=_methods(study, sections),
        citations=_citations(study, sections),
        spec=yaml.safe_dump(dict(study.resolved), sort_keys=False, default_flow_style=None, allow_unicode=True),
        provenance={"seed": str(study.seed)} | digests | package_versions(),
    )
    files = {}
    for name, image_files in images.items():
        for suffix, content in image_files.items():
            files[f"{name}.{suffix}"] = content
    files[REPORT] = to_html(report, images).encode()
    return files


def _methods(study: Study, sections: Sequence[Section]) -> str:
    """Describe what all analyses share: the program, the data and the models."""
    models = _models_used(study, sections)
    sentences = [f"Analyses were run with mfa {__version__} and seed {study.seed}."]
    if study.observed:
        sentences.append(f"The data were {describe.data(study.observed)}.")
    for model in models:
        model_type = study.resolved["models"][model.name]["type"]
        sentences.append(describe.model(model, model_type))
    sentences += describe.defaults_from_data(models)
    return " ".join(sentences)


def _models_used(study: Study, sections: Sequence[Section]) -> list[Model]:
    used: set[str] = set()
    for section in sections:
        if section.name in study.analyses:
            used.update(study.analyses[section.name].setup.names)
    return [model for model in study.models.values() if model.name in used]


def _citations(study: Study, sections: Sequence[Section]) -> list[str]:
    cited = {model.family.citation for model in _models_used(study, sections)}
    for section in sections:
        cited.update(section.citations)
    return sorted(cited - {""})
