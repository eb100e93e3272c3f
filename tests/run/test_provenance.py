"""Saved work and run.json follow the files that a model reads, and the libraries of the workers."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from mfa_cli.api import RunError, load, run

SPEC = """
    data: {file: d.csv}
    models:
      mine: {type: python, file: mine.py}
      coin: COIN
    analyses: {fits: {estimator: fit}}
"""
MODEL = """
import functools
import sys
from pathlib import Path

import numpy as np

from mfa_cli.api import CountModel

HERE = Path(__file__).parent


@functools.cache
def scale():
    file = HERE / "scale.txt"
    return float(np.loadtxt(file)) if file.exists() else 1.0

# at import

class Mine(CountModel):
    parameters = {"p": (0, 1)}
    trees = {"toss": ["heads", "tails"]}
    factor = 1.0

    def __init__(self):
        pass  # at construction

    def starts(self, data):
        pass  # in a task
        return {}

    def probabilities(self, p):
        pass  # in a method
        return {"toss": [p["p"] * self.factor, 1 - p["p"] * self.factor]}
"""
READERS = {
    "at import": MODEL.replace("# at import", "SCALE = scale()").replace("factor = 1.0", "factor = SCALE"),
    **{
        moment: MODEL.replace(f"pass  # {moment}", "self.factor = scale()")
        for moment in ("at construction", "in a method", "in a task")
    },
}
DATA = "heads,tails\n2,8"


def estimate(results):
    return results.tables["fits_parameters"].rows[0]["estimate"]


def record(folder="out"):
    return json.loads(Path(folder, "run.json").read_text(encoding="utf-8"))


def rerun(spec="spec.yaml", out="out", **options):
    return run(load(spec), out, jobs=1, report=False, **options)


@pytest.mark.parametrize("moment", READERS)
def test_a_changed_file_recomputes_the_model_that_reads_it(project, moment):
    project.write(SPEC, d_csv=DATA, mine_py=READERS[moment], scale_txt="0.5")
    assert estimate(rerun()) == pytest.approx(0.4, abs=0.002)
    first = record()
    assert list(first["data_digests"]) in (["mine.py", "scale.txt", "d.csv"], ["mine.py", "d.csv", "scale.txt"])
    assert first["data_digests"]["scale.txt"] == hashlib.sha256(b"0.5").hexdigest()
    assert rerun().computed == 0
    assert record() == first
    Path("scale.txt").write_text("0.25")
    changed = rerun()
    assert estimate(changed) == pytest.approx(0.8, abs=0.002)
    assert changed.reused > 0


@pytest.mark.parametrize("moment", ["at import", "in a task"])
def test_a_copy_of_a_project_reads_its_own_file(project, tmp_path_factory, moment):
    rerun(project.write(SPEC, d_csv=DATA, mine_py=READERS[moment], scale_txt="0.5"))
    copy = shutil.copytree(project.folder, tmp_path_factory.mktemp("copy") / "project")
    (copy / "scale.txt").write_text("0.25")
    assert estimate(rerun(copy / "spec.yaml", copy / "out")) == pytest.approx(0.8, abs=0.002)


def test_a_package_of_the_user_s_counts(project, monkeypatch):
    Path("lab_tools").mkdir()
    monkeypatch.syspath_prepend(project.folder)
    source = MODEL.replace("# at import", "from lab_tools.scales import SCALE")
    project.write(SPEC, d_csv=DATA, mine_py=source.replace("factor = 1.0", "factor = SCALE"))
    for scale in (0.5, 0.25):
        Path("lab_tools/scales.py").write_text(f"SCALE = {scale}")
        assert estimate(rerun()) == pytest.approx(0.2 / scale, abs=0.002)
        assert rerun().computed == 0
        assert "lab_tools/scales.py" in record()["data_digests"]


def test_libraries_and_a_model_s_own_output_do_not_count(project):
    lines = "import this\n(HERE / 'log.txt').write_text('x')\n(HERE / 'log.txt').read_text()"
    study = project.load(SPEC, d_csv=DATA, mine_py=MODEL.replace("# at import", lines))
    assert list(study.digests) == ["mine.py", "d.csv"]


def test_a_file_that_changes_after_loading_stops_the_run(project):
    study = project.load(SPEC, d_csv=DATA, mine_py=READERS["at import"], scale_txt="0.5")
    Path("scale.txt").write_text("0.25")
    with pytest.raises(RunError, match=r"scale\.txt, which has changed"):
        run(study, jobs=1)


@pytest.fixture(scope="module")
def cluster(running_cluster, tmp_path_factory):
    """The cluster's one worker reports SciPy 1.99."""
    folder = tmp_path_factory.mktemp("cluster")
    (folder / "scipy-1.99.dist-info").mkdir()
    (folder / "scipy-1.99.dist-info/METADATA").write_text("Name: scipy\nVersion: 1.99\n")
    with running_cluster(folder, 1) as cluster:
        yield cluster


def test_work_is_reused_only_under_the_libraries_that_computed_it(project, cluster):
    project.write(SPEC, d_csv=DATA, mine_py=MODEL)
    rerun()
    local = record()
    assert local["worker_versions"] == [local["versions"]]
    for reused in (False, True):
        result = project.mfa("run", "spec.yaml", "--out", "out", "--no-report", "--scheduler", cluster.address)
        assert ("came from saved work" in result.stderr) == reused
        assert record()["worker_versions"] == [local["versions"] | {"scipy": "1.99"}]
    assert rerun().computed == 0
    assert record() == local


@pytest.mark.parametrize("moment", ["at import", "in a method"])
def test_a_worker_needs_the_same_file(project, cluster, moment):
    project.write(SPEC, d_csv=DATA, mine_py=READERS[moment], scale_txt="0.5")
    (cluster.folder / "scale.txt").unlink(missing_ok=True)
    for theirs in ("0.25", "0.5"):
        with pytest.raises(RunError, match=r"scale\.txt, .* missing or different on a worker"):
            rerun(scheduler=cluster.address)
        (cluster.folder / "scale.txt").write_text(theirs)
    assert estimate(rerun(scheduler=cluster.address)) == pytest.approx(0.4, abs=0.002)
    for place in (project.folder, cluster.folder):
        (place / "scale.txt").write_text("0.25")
    assert estimate(rerun(scheduler=cluster.address)) == pytest.approx(0.8, abs=0.002)


def test_a_worker_s_other_version_of_a_file_first_read_in_a_task_is_refused(project, cluster):
    project.write(SPEC, d_csv=DATA, mine_py=READERS["in a task"], scale_txt="0.5")
    (cluster.folder / "scale.txt").write_text("0.25")
    with pytest.raises(RunError, match=r"scale\.txt, .* different on a worker"):
        rerun(scheduler=cluster.address)
