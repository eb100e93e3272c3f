import csv
import errno
import json
import subprocess
import sys
from pathlib import Path

import pytest

from mfa_cli.models.registry import TYPES

SPEC = """
    design: {trials: 10}
    models: {m: {type: sdt}}
    analyses:
      flexibility: {estimator: mfa}
      complexity: {estimator: nml}
    tables:
      paper: {rows: [{label: Equal variance, analysis: flexibility, published: 0.4}]}
"""
OUT = Path("results/spec")


def contents(folder=OUT):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_help_imports_nothing_numerical():
    code = "import sys, mfa_cli.cli; sys.exit(bool({'numpy', 'pydantic', 'scipy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_tables_go_to_stdout_and_files_repeat(project):
    project.write(SPEC)
    result = project.mfa("run", "spec.yaml")
    assert "Equal variance" in result.stdout
    assert "Wrote" in result.stderr
    assert "Wrote" not in result.stdout
    first = contents()
    assert {
        "paper.csv",
        "paper.md",
        "paper.tex",
        "flexibility_cells.png",
        "flexibility_cells.svg",
        "report.html",
    } < set(first)
    assert first["paper.csv"].startswith(b"label,value,se,published,difference,note\n")
    assert json.loads(first["run.json"])["spec"]["models"]["m"]["parameters"]["sigma"] == 1
    assert project.mfa("run", "spec.yaml", "--force", "--quiet").output == ""
    assert contents() == first


def test_check_names_the_cell_that_moved_and_writes_nothing(project):
    project.write(SPEC)
    project.mfa("run", "spec.yaml", "--no-report")
    assert project.mfa("run", "spec.yaml", "--check", OUT).exit_code == 0
    rows = list(csv.reader((OUT / "complexity.csv").read_text().splitlines()))
    rows[1][4] = f"{float(rows[1][4]) + 0.001:.6f}"
    (OUT / "complexity.csv").write_text("\n".join(map(",".join, rows)))
    (OUT / "paper.csv").unlink()
    before = contents()
    result = project.mfa("run", "spec.yaml", "--check", "results")
    assert result.exit_code == 1
    assert contents() == before
    assert f"complexity.csv:2: m, 20: complexity was {rows[1][4]}" in result.stdout
    assert "paper.csv" in result.stdout
    assert project.mfa("run", "spec.yaml", "--check", "nowhere").exit_code == 2


def test_a_run_deletes_only_its_own_unchanged_files(project):
    project.write(SPEC)
    project.mfa("run", "spec.yaml", "--no-report")
    (OUT / "notes.csv").write_text("mine")
    (OUT / "complexity.md").write_text("edited")
    project.mfa("run", "spec.yaml", "--only", "paper", "--no-report")
    assert "complexity.csv" in contents()
    project.write(SPEC.replace("complexity:", "renamed:"))
    project.mfa("run", "spec.yaml", "--no-report")
    assert "complexity.csv" not in contents()
    assert (contents()["notes.csv"], contents()["complexity.md"]) == (b"mine", b"edited")
    project.write(SPEC.replace("complexity:", "notes:"))
    result = project.mfa("run", "spec.yaml")
    assert result.exit_code == 2
    assert "not written by an earlier run" in result.stderr
    assert contents()["notes.csv"] == b"mine"


def test_a_full_disk_leaves_earlier_results_whole(project, monkeypatch):
    project.write(SPEC)
    project.mfa("run", "spec.yaml", "--no-report")
    before = contents()
    write = Path.write_bytes

    def full(path, content):
        if path.name == "paper.csv":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    project.write(SPEC.replace("trials: 10", "trials: 12"))
    monkeypatch.setattr(Path, "write_bytes", full)
    result = project.mfa("run", "spec.yaml", "--no-report")
    assert result.exit_code == 1
    assert "No space left" in result.stderr
    assert contents() == before


@pytest.mark.parametrize("label", ["<b>", "a_b & c", "[red]", "=1+1", "../x"])
def test_a_label_stays_text(project, label):
    project.write(
        f"""
        title: "{label}"
        data: {{file: d.csv, participant: id}}
        models: {{"{label}": COIN, other: {{extends: "{label}", parameters: {{p: 0.5}}}}}}
        analyses: {{a: {{estimator: compare}}}}
        """,
        d_csv=f"id,heads,tails\n{label},1,2\nx,3,1",
    )
    result = project.mfa("run", "spec.yaml")
    assert result.exit_code == 0
    assert f"\n{label} " in result.stdout
    assert label in result.stderr
    first_row = next(csv.DictReader((OUT / "a.csv").read_text().splitlines()))
    assert first_row["model"] == (f"'{label}" if label.startswith("=") else label)
    assert b"<b>" not in contents()["report.html"]
    assert {path.name for path in Path("results").iterdir()} == {"spec"}


def test_validate_models_schema_and_init(project):
    project.write(SPEC)
    assert "8,181 grid points" in project.mfa("validate", "spec.yaml").stdout
    assert not Path("results").exists()
    for name in TYPES:
        assert name in project.mfa("models").stdout
        assert name in project.mfa("models", name).stdout
    assert "Ulrich" in project.mfa("models", "dmc").stdout
    assert "analyses" in json.loads(project.mfa("schema").stdout)["properties"]
    Path("detection.yaml").write_text("mine")
    assert project.mfa("init").exit_code == 2
    assert Path("detection.yaml").read_text() == "mine"
    for words in (["models", "nope"], ["init", "nope"], ["run", "nope.yaml"], ["run", "spec.yaml", "--only", "nope"]):
        assert project.mfa(*words).exit_code == 2


def test_a_partial_run_leaves_no_outdated_figure_or_report(project):
    project.write(SPEC)
    project.mfa("run", "spec.yaml")
    project.mfa("run", "spec.yaml", "--only", "flexibility", "--no-report")
    assert not {"report.html", "flexibility_cells.png"} & set(contents())
    assert "complexity.csv" in json.loads(contents()["run.json"])["from_earlier_runs"]
