import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from mfa_cli import api
from mfa_cli.cli import app

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
THRESHOLD = """
  full:
    type: formula
    parameters: {Do: [0, 1], Dn: [0, 1], g: {range: [0, 1], by: rate}}
    trees:
      old: {hit: Do + (1 - Do) * g, miss: rest}
      new: {fa: (1 - Dn) * g, cr: rest}
  equal: {extends: full, parameters: {Dn: Do}}
  one: {extends: full, parameters: {Dn: 0}}"""
COIN = "{type: formula, parameters: {p: [0, 1]}, trees: {toss: {heads: p, tails: rest}}}"


class Project:
    """A folder with a spec. `THRESHOLD` and `COIN` in a spec stand for those models."""

    root = ROOT

    def __init__(self, folder):
        self.folder = folder

    def write(self, spec, **files):
        """Write the spec and its files. One named `data_csv` is written as `data.csv`."""
        for name, text in files.items():
            stem, _, suffix = name.rpartition("_")
            (self.folder / f"{stem}.{suffix}").write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        text = dedent(spec).lstrip("\n").replace(" THRESHOLD", THRESHOLD).replace("COIN", COIN)
        (self.folder / "spec.yaml").write_text(text, encoding="utf-8")
        return self.folder / "spec.yaml"

    def load(self, spec, **files):
        return api.load(self.write(spec, **files))

    def run(self, spec, **files):
        return api.run(self.load(spec, **files), jobs=1)

    def tables(self, spec, **files):
        return {name: table.rows for name, table in self.run(spec, **files).tables.items()}

    def faults(self, spec, **files):
        with pytest.raises(api.InputError) as caught:
            self.load(spec, **files)
        return caught.value.faults

    def mfa(self, *words):
        return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)

    def start(self, *words, **options):
        """Start the command as a process of its own."""
        command = [sys.executable, "-m", "mfa_cli", *map(str, words)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)

    def csv_bytes(self, folder):
        found = {path.name: path.read_bytes() for path in (self.folder / folder).glob("*.csv")}
        assert found
        return found


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    return Project(tmp_path)


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory):
    """The examples of a property-based test share this project's folder."""
    return Project(tmp_path_factory.mktemp("project"))
