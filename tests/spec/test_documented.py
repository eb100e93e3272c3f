"""Every spec that the project ships or shows."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from mfa_cli.api import load
from mfa_cli.examples import EXAMPLES
from mfa_cli.spec.schema import json_schema

ROOT = Path(__file__).parents[2]
SPECS = [*sorted(ROOT.glob("configs/*.yaml")), *EXAMPLES.values()]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def validator():
    return jsonschema.Draft202012Validator(json_schema())


@pytest.mark.parametrize("path", SPECS, ids=lambda path: path.stem)
def test_a_spec_meets_the_schema_and_its_resolved_form_means_the_same(project, validator, path):
    validator.validate(json.loads(json.dumps(yaml.safe_load(path.read_text(encoding="utf-8")))))
    study = load(path)
    for name in study.digests:
        (project.folder / name).write_bytes((path.parent / name).read_bytes())
    again = project.load(yaml.safe_dump(dict(study.resolved), sort_keys=False))
    for name, planned in study.analyses.items():
        assert again.analyses[name].options == planned.options
        assert [m.identity for m in again.analyses[name].setup.models] == [m.identity for m in planned.setup.models]


def test_the_schema_rejects_an_unknown_key(validator):
    assert not validator.is_valid(
        {"models": {"m": {"type": "sdt"}}, "analyses": {"a": {"estimator": "mfa", "cell": 1}}}
    )


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(project, name):
    assert project.mfa("init", name).exit_code == 0
    result = project.mfa("run", f"{name}.yaml", "--jobs", 1)
    assert result.exit_code == 0
    assert "did not converge" not in result.stderr
    assert b"<img" in (project.folder / f"results/{name}/report.html").read_bytes()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_s_specs_are_valid_and_its_links_lead_somewhere(project, page):
    for text in blocks(page, "yaml"):
        if "analyses:" in text and "file:" not in text:
            assert project.load(text).analyses
    for target in re.findall(r'(?:\]\(|src=")([^)#"]+)', page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_the_cookbook_shows_the_code_that_the_examples_run(project, capsys):
    *models, script = blocks(ROOT / "docs/cookbook.md", "python")
    assert set(models) == {path.read_text() for path in ROOT.glob("mfa_cli/examples/*/*.py")}
    project.mfa("init")
    exec(script, {})
    assert capsys.readouterr().out.startswith("bias_only 5.")
