"""The contents of the files that a run writes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import yaml

from mfa_cli.core.output import Report, Section, Table
from mfa_cli.estimators import describe
from mfa_cli.estimators.base import counted
from mfa_cli.report.text import to_csv, to_latex, to_markdown
from mfa_cli.run.versions import package_versions
from mfa_cli.spec.study import Study

MODEL_COLUMNS = ("model", "other", "simulated", "fitted", "favours")
LONGEST_TYPESET = 2000


def labelled(section: Section, study: Study) -> Section:
    """For people: with models' labels in place of the names that the CSV files keep."""
    labels = {name: model.label for name, model in study.models.items()}

    def table(original: Table) -> Table:
        own = {
            key: [labels.get(v, v) for v in original.columns[key]]
            for key in MODEL_COLUMNS
            if key in original.columns
        }
        return replace(original, columns={**original.columns, **own})

    shown = [table(each) for each in section.tables if each.role in ("main", "view")]
    return replace(section, tables=shown, warnings=section.warnings + section.failures)


def result_files(
    study: Study, sections: Sequence[Section], report: bool
) -> tuple[dict[str, bytes], dict[str, Any]]:
    """File names with their contents, and what run.json says of the run."""
    shown = [labelled(section, study) for section in sections]
    texts: dict[str, str] = {}
    for section, visible in zip(sections, shown):
        texts |= {f"{table.name}.csv": to_csv(table) for table in section.tables if table.role != "view"}
        # LaTeX labels come from names, which a view shares with the table that it rearranges.
        typeset = [
            replace(table, name=f"{section.name}-{at + 1}" if at else section.name)
            for at, table in enumerate(visible.tables)
        ]
        if typeset := [table for table in typeset if len(table) <= LONGEST_TYPESET]:
            texts[f"{section.name}.md"] = "\n".join(map(to_markdown, typeset))
            texts[f"{section.name}.tex"] = "\n".join(map(to_latex, typeset))
    used = {
        model.name: model
        for name in study.analyses
        if name in (s.name for s in sections)
        for model in study.analyses[name].setup.models
    }
    cited = [model.family.citation for model in used.values()] + [
        c for section in sections for c in section.citations
    ]
    record: dict[str, Any] = {
        "seed": study.seed,
        "spec": study.resolved,
        "ran": [section.name for section in sections],
        "data_digests": study.digests,
        "versions": package_versions(),
        "warnings": [*_data_warnings(study), *(f"{s.name}: {w}" for s in shown for w in s.warnings)],
        "citations": sorted(set(filter(None, cited))),
    }
    images: dict[str, dict[str, bytes]] = {}
    if report:
        from mfa_cli.report.html import to_html

        if figures := [figure for section in sections for figure in section.figures if figure.panels]:
            from mfa_cli.report.figures import render

            images = {figure.name: render(figure) for figure in figures}
        methods = " ".join(
            [
                _opening(study),
                *(
                    describe.model(model, study.resolved["models"][name]["type"])
                    for name, model in used.items()
                ),
            ]
        )
        provenance = (
            {"seed": str(study.seed)}
            | {f"SHA-256 of {k}": v for k, v in study.digests.items()}
            | record["versions"]
        )
        spec = yaml.safe_dump(
            dict(study.resolved), sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
        )
        shown.sort(key=lambda section: section.name not in study.tables)
        texts["report.html"] = to_html(
            Report(study.title, shown, _data_warnings(study), methods, record["citations"], spec, provenance),
            images,
        )
    files = {name: text.encode() for name, text in texts.items()}
    return files | {
        f"{name}.{form}": content for name, forms in images.items() for form, content in forms.items()
    }, record


def _data_warnings(study: Study) -> list[str]:
    return list(study.observed.warnings) if study.observed else []


def _opening(study: Study) -> str:
    text = f"Analyses were run with mfa {package_versions()['model-flexibility']} and seed {study.seed}."
    if not study.observed:
        return text
    people = study.observed.participants
    trials = counted(sum(float(each.data.n[0]) for each in people), "trial")
    return (
        f"{text} The data ({study.observed.file}) are {people[0].data.noun} from {trials} of "
        f"{counted(len(people), 'participant')}."
    )
