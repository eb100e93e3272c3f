"""Workers, saved work and clusters, with real processes."""

import os
import signal
import time
from functools import partial
from pathlib import Path

import pytest

from mfa_cli.api import load, run

SPEC = """
    seed: 3
    design: {trials: 20000}
    models:
      built_in: {type: sdt}
      mine: {type: python, file: mine.py}
    analyses:
      a: {estimator: recovery, datasets: 1000}
      b: {estimator: fia}
"""
MODEL = """
    import os
    import time
    from pathlib import Path

    from shape import curve

    from mfa_cli.models.kinds.counts import CountFamily

    class Mine(CountFamily):
        parameters = {"h": (0, 1), "f": (0, 1)}
        trees = {"signal": ["hit", "miss"], "noise": ["false_alarm", "correct_rejection"]}
        seconds = 3e-6  # claimed, so that the run takes workers

        def probabilities(self, p):
            return {"signal": [curve(p["h"]), 1 - curve(p["h"])], "noise": [p["f"], 1 - p["f"]]}

        def draw(self, cells, design, datasets, rng):
            if datasets > 3 and (gate := os.environ.get("GATE")):
                Path(gate, str(os.getpid())).touch()
                while Path(gate, "closed").exists():
                    time.sleep(0.02)
            return super().draw(cells, design, datasets, rng)
"""
SHAPE = "def curve(x):\n    return 0.2 + 0.7 * x\n"
posix_only = pytest.mark.skipif(os.name != "posix", reason="signals processes and their groups")


@pytest.fixture
def undisturbed(project):
    """Give the CSV bytes of a run in one process. The gate holds later runs' workers in the second model's tasks."""
    run(load(project.write(SPEC, mine_py=MODEL, shape_py=SHAPE)), "reference", jobs=1, report=False)
    Path("gate").mkdir()
    Path("gate/closed").touch()
    return project.csv_bytes("reference")


def gated():
    return os.environ | {"GATE": str(Path("gate").resolve())}


def held_worker(process):
    """Wait until the gate holds a worker, and return its process id."""
    deadline = time.monotonic() + 40
    while True:
        for path in Path("gate").glob("[0-9]*"):
            return int(path.name)
        assert time.monotonic() < deadline
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)


def start(project, *words, **options):
    return project.start("run", "spec.yaml", "--out", "out", "--no-report", *words, start_new_session=True, **options)


def finish(process):
    errors = process.communicate(timeout=120)[1]
    assert "Traceback" not in errors
    return process.returncode, errors


@posix_only
@pytest.mark.parametrize(("name", "status", "jobs"), [("SIGINT", 130, 2), ("SIGKILL", -9, 1)])
def test_a_killed_run_resumes_to_the_same_bytes(project, undisturbed, name, status, jobs):
    sent = signal.Signals[name]
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    process = start(project, "--jobs", jobs, env=gated(), preexec_fn=heed_ctrl_c)
    held_worker(process)
    while not list(Path("out/.saved").glob("*.npz")):
        time.sleep(0.02)
    for _ in range(3 if sent == signal.SIGINT else 1):  # as an impatient user does
        os.killpg(process.pid, sent)
        time.sleep(0.005)
    assert finish(process)[0] == status
    assert run(load("spec.yaml"), "out", jobs=1, report=False).reused > 0
    assert project.csv_bytes("out") == undisturbed


@posix_only
def test_a_lost_worker_is_replaced(project, undisturbed):
    process = start(project, "--jobs", 2, env=gated())
    worker = held_worker(process)
    assert worker != process.pid
    os.kill(worker, signal.SIGKILL)
    Path("gate/closed").unlink()
    assert finish(process)[0] == 0
    assert project.csv_bytes("out") == undisturbed


def test_two_runs_can_share_a_folder(project, undisturbed):
    processes = [start(project, "--jobs", 1) for _ in range(2)]
    assert [finish(process)[0] for process in processes] == [0, 0]
    assert project.csv_bytes("out") == undisturbed


def test_only_what_changed_is_computed_again(project, undisturbed):
    def counts(spec=SPEC, **files):
        results = run(load(project.write(spec, **files)), "reference", jobs=1, report=False)
        return results.computed, results.reused

    tasks = counts()[1]
    assert counts(SPEC.replace("{type: sdt}", "{type: sdt, label: New}")) == (0, tasks)
    assert counts(SPEC.replace("1000", "2000")) == (tasks - 2, tasks)
    assert counts(SPEC.replace("estimator: fia", "estimator: fia, precision: 0.02")) == (2, tasks - 2)
    assert counts(shape_py=SHAPE.replace("0.7", "0.6")) == (tasks - 1, 1)
    assert counts(SPEC.replace("seed: 3", "seed: 4"), shape_py=SHAPE)[1] == 0
    for at, path in enumerate(sorted(Path("reference/.saved").glob("*.npz"))):
        content = path.read_bytes()
        damaged = [b"", content[:-40], content[:200] + b"damage" + content[206:]]
        path.write_bytes(damaged[at % len(damaged)])
    assert counts() == (tasks, 0)
    assert project.csv_bytes("reference") == undisturbed


@pytest.fixture
def cluster(undisturbed, running_cluster, tmp_path_factory):
    """The cluster has two workers, and runs in another folder than the project."""
    with running_cluster(tmp_path_factory.mktemp("cluster"), 2, gated()) as cluster:
        yield cluster


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(project, undisturbed, cluster):
    process = start(project, "--scheduler", cluster.address)
    worker = held_worker(process)
    assert worker in [each.pid for each in cluster.workers]
    for name in ("mine.py", "shape.py"):
        Path(name).rename(f"{name}.gone")
    os.kill(worker, signal.SIGKILL)
    Path("gate/closed").unlink()
    status, errors = finish(process)
    assert status == 0, errors
    assert project.csv_bytes("out") == undisturbed


def test_a_lost_scheduler_ends_the_run_with_a_message(project, cluster):
    process = start(project, "--scheduler", cluster.address)
    held_worker(process)
    cluster.scheduler.kill()
    status, errors = finish(process)
    assert status == 1
    assert "the cluster failed" in errors
