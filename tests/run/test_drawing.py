"""Figures have the same bytes wherever they are drawn."""

from concurrent.futures import BrokenExecutor

import pytest

from mfa_cli.core.output import Figure, Panel, Section, Series
from mfa_cli.report.figures import render
from mfa_cli.run import drawing
from mfa_cli.run.drawing import Drawing
from mfa_cli.run.workers import Workers

PANEL = Panel("A line", "x", "y", [Series([0, 1, 2], [1, 3, 2], "data", "both")])
FIGURES = [Figure("small", "", [PANEL]), Figure("large", "", [PANEL, PANEL])]
SECTIONS = [Section("a", "", figures=[*FIGURES, Figure("empty", "", [])])]


@pytest.fixture(scope="module")
def drawn_here():
    return {figure.name: render(figure) for figure in FIGURES}


def test_running_workers_draw_the_same_bytes(drawn_here, monkeypatch):
    monkeypatch.delattr("mfa_cli.report.figures.render")  # Only another process can draw now.
    with Workers(2, None, 0) as workers:
        assert list(workers.start(abs, [-1, -2])) == [1, 2]
        images = Drawing(SECTIONS, workers).images()
    assert list(images.items()) == list(drawn_here.items())


@pytest.mark.parametrize(("jobs", "seconds_per_panel"), [(2, drawing.SECONDS_PER_PANEL), (1, 100)])
def test_no_worker_is_started_for_a_few_panels_or_for_one_job(drawn_here, monkeypatch, jobs, seconds_per_panel):
    monkeypatch.setattr(drawing, "SECONDS_PER_PANEL", seconds_per_panel)
    monkeypatch.delattr(Workers, "start")
    assert Drawing(SECTIONS, Workers(jobs, None, 0)).images() == drawn_here


def test_a_worker_that_dies_while_drawing_loses_no_figure(drawn_here, monkeypatch):
    deaths = []

    def start(self, function, figures):
        yield function(figures[0])
        deaths.append(figures[1].name)
        raise BrokenExecutor

    monkeypatch.setattr(drawing, "SECONDS_PER_PANEL", 100)
    monkeypatch.setattr(Workers, "start", start)
    assert Drawing(SECTIONS, Workers(2, None, 0)).images() == drawn_here
    assert deaths == ["small"]
