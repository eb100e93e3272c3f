"""Edited files, files in use, file systems without locks, and consoles that fail."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SPEC = """
    design: {trials: 10}
    models: {m: {type: sdt, label: "\u03b4 \u6a21\u578b"}}
    analyses: {first: {estimator: mfa}, second: {estimator: mfa}}
"""
OTHER_SPEC = SPEC.replace("type: sdt", "type: sdt, parameters: {c: [-1, 1]}").replace("second", "third")
OUT = Path("results/spec")
RUN = ("run", "spec.yaml", "--no-report")


def contents():
    return {path.name: path.read_bytes() for path in OUT.iterdir() if path.is_file()}


@pytest.fixture
def earlier(project):
    project.write(SPEC)
    assert project.mfa(*RUN).exit_code == 0
    return contents()


def test_every_edited_version_of_a_file_is_kept_and_named(project, earlier):
    for number in (1, 2):
        (OUT / "first.tex").write_bytes(b"caption %d" % number)
        assert f"kept as first.edited-{number}.tex" in project.mfa(*RUN, "--quiet").stderr
    assert project.mfa(*RUN, "--quiet").stderr == ""
    assert contents() == earlier | {"first.edited-1.tex": b"caption 1", "first.edited-2.tex": b"caption 2"}


def test_an_edit_outlasts_a_run_that_does_not_write_the_file(project, earlier):
    (OUT / "second.csv").write_bytes(b"mine")
    project.mfa(*RUN, "--only", "first")
    project.mfa(*RUN)
    assert contents() == earlier | {"second.edited-1.csv": b"mine"}


def test_new_results_and_windows_line_endings_are_no_edit(project, earlier):
    (OUT / "first.csv").write_bytes(earlier["first.csv"].replace(b"\n", b"\r\n"))
    project.write(OTHER_SPEC)
    project.mfa(*RUN)
    assert contents()["first.csv"] != earlier["first.csv"]
    assert not list(OUT.glob("*edited*"))


@pytest.mark.parametrize("held", ["run.json", "first.csv", "first.md", "second.csv", "third.tex"])
def test_a_file_that_cannot_be_replaced_is_named_and_nothing_changes(project, earlier, monkeypatch, held):
    replace = Path.replace

    def in_use(source, target):
        if OUT / held in (source, target):
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        return replace(source, target)

    (OUT / "first.md").write_bytes(b"mine")
    project.write(OTHER_SPEC)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", in_use)
        result = project.mfa(*RUN)
    assert result.exit_code == 1
    assert f"cannot replace {OUT / held}" in result.stderr
    assert contents() == earlier | {"first.md": b"mine"}
    assert "came from saved work" in project.mfa(*RUN).stderr
    assert not [path for path in (OUT / ".saved").iterdir() if path.is_dir()]


@pytest.mark.skipif(os.name != "nt", reason="only Windows keeps an open file from being replaced")
def test_an_open_file_stops_the_run_on_windows(project, earlier):
    project.write(OTHER_SPEC)
    with (OUT / "first.csv").open("rb"):
        assert "first.csv" in project.mfa(*RUN).stderr
    assert contents() == earlier


@pytest.mark.parametrize("code", ["ENOLCK", "ENOSYS", "EOPNOTSUPP"])
def test_a_file_system_without_locks_works(project, earlier, monkeypatch, code):
    def no_locks(*_):
        raise OSError(getattr(errno, code), "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl", reason="the failure is that of flock"), "flock", no_locks)
    (OUT / "first.csv").unlink()
    assert project.mfa(*RUN).exit_code == 0
    assert contents() == earlier


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_console_shows_what_it_cannot_encode_as_an_escape(project, encoding):
    project.write(SPEC).rename("\u03c3.yaml")
    narrow = os.environ | {"PYTHONIOENCODING": encoding}
    printed = {}
    for words in (["run", "\u03c3.yaml", "--no-report"], ["validate", "\u03c3.yaml"], ["init", "--dir", "\u03c3"]):
        process = project.start(*words, env=narrow, errors="replace")
        printed[words[0]], errors = process.communicate(timeout=120)
        assert process.returncode == 0, errors
    assert "\\u03b4" in printed["run"]
    assert "\\u03c3.yaml is valid" in printed["validate"]
    assert "\u03b4" in Path("results/\u03c3/first.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("words", [RUN, ("schema",)], ids=" ".join)
def test_a_closed_pipe_stops_no_command(project, words):
    project.write(SPEC)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "mfa_cli", *words], stdout=writer, stderr=writer, timeout=120)
    os.close(writer)
    assert done.returncode == 0
    if words == RUN:
        assert json.loads(contents()["run.json"])["ran"] == ["first", "second"]
