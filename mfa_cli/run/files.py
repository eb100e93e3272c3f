"""The contents of the files that a run writes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import yaml

from mfa_cli import __version__
from mfa_cli.core.output import Report, Section, Table
from mfa_cli.estimators.shared import describe
from mfa_cli.models.model import Model
from mfa_cli.report.text import to_csv, to_latex, to_markdown
from mfa_cli.run.versions import package_versions
from mfa_cli.spec.study import Study

REPORT = "report.html"
MODEL_COLUMNS = ("model", "other", "simulated", "fitted", "favours")
LONGEST_TYPESET = 2000


def labelled(section: Section, study: Study) -> Section:
    """What people are shown: with models' labels in place of the names that the CSV files keep."""
    labels = {name: model.label for name, model in study.models.items()}

    def relabelled(table: Table) -> Table:
        own = {key: table.columns[key] for key in MODEL_COLUMNS if key in table.columns}
        own = {key: [labels.get(name, name) for name in names] for key, names in own.items()}
        return replace(table, columns={**table.columns, **own})

    shown = [relabelled(table) for table in section.tables if table.role in ("main", "view")]
    return replace(section, tables=shown, warnings=section.warnings + section.failures)


def table_files(study: Study, sections: Sequence[Section]) -> dict[str, bytes]:
    texts: dict[str, str] = {}
    for section in sections:
        texts |= {f"{table.name}.csv": to_csv(table) for table in section.tables if table.role != "view"}
        shown = [table for table in labelled(section, study).tables if len(table) <= LONGEST_TYPESET]
        if shown:
            texts[f"{section.name}.md"] = "\n".join(map(to_markdown, shown))
            # LaTeX labels come from names, which a view shares with the table that it rearranges.
            names = [section.name, *(f"{section.name}-{number + 1}" for number in range(1, len(shown)))]
            texts[f"{section.name}.tex"] = "\n".join(to_latex(replace(t, name=n)) for t, n in zip(shown, names))
    return {name: text.encode() for name, text in texts.items()}


def run_record(study: Study, sections: Sequence[Section], worker_versions: Sequence[dict[str, str]]) -> dict[str, Any]:
    """What run.json says of the run."""
    warnings = [f"{each.name}: {text}" for each in sections for text in each.warnings + each.failures]
    return {
        "seed": study.seed,
        "spec": study.resolved,
        "ran": [section.name for section in sections],
        "data_digests": study.digests,
        "versions": package_versions(),
        "worker_versions": sorted(worker_versions, key=str),
        "warnings": [*study.warnings, *warnings],
        "citations": _citations(study, sections),
    }


def report_files(study: Study, sections: Sequence[Section]) -> dict[str, bytes]:
    """The figures and the report. Their libraries take a while to import, so that waits until here."""
    from mfa_cli.report.html import to_html

    images: dict[str, dict[str, bytes]] = {}
    if figures := [figure for section in sections for figure in section.figures if figure.panels]:
        from mfa_cli.report.figures import render

        images = {figure.name: render(figure) for figure in figures}
    methods = [f"Analyses were run with mfa {__version__} and seed {study.seed}."]
    methods += [f"The data were {describe.data(study.observed)}."] if study.observed else []
    methods += [describe.model(m, study.resolved["models"][m.name]["type"]) for m in _models(study, sections)]
    methods += describe.defaults_from_data(_models(study, sections))
    digests = {f"SHA-256 of {file}": digest for file, digest in study.digests.items()}
    assembled_first = sorted(sections, key=lambda section: section.name not in study.tables)
    report = Report(
        title=study.title,
        sections=[labelled(section, study) for section in assembled_first],
        warnings=study.warnings,
        methods=" ".join(methods),
        citations=_citations(study, sections),
        spec=yaml.safe_dump(dict(study.resolved), sort_keys=False, default_flow_style=None, allow_unicode=True),
        provenance={"seed": str(study.seed)} | digests | package_versions(),
    )
    files = {f"{name}.{form}": content for name, forms in images.items() for form, content in forms.items()}
    return files | {REPORT: to_html(report, images).encode()}


def _models(study: Study, sections: Sequence[Section]) -> list[Model]:
    used = {name for each in sections if each.name in study.analyses for name in study.analyses[each.name].setup.names}
    return [model for model in study.models.values() if model.name in used]


def _citations(study: Study, sections: Sequence[Section]) -> list[str]:
    cited = {model.family.citation for model in _models(study, sections)}
    return sorted(cited.union(*(section.citations for section in sections)) - {""})
