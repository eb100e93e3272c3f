import io
import subprocess
import sys
from math import inf, nan
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from PIL import Image

from mfa_cli.core.output import Figure, Matrix, Panel, Raster, Rule, Series
from mfa_cli.report.axis import axes
from mfa_cli.report.figures import render
from mfa_cli.report.legend import Legend
from mfa_cli.report.lettering import wrap


def panel(*marks, **options):
    return Panel("Title", "x", "y", marks, **options)


def pixels(*marks, **options):
    png = render(Figure("f", "Caption", [panel(*marks, **options)]))["png"]
    return np.asarray(Image.open(io.BytesIO(png)))


def test_bytes_depend_on_the_figure_alone():
    cloud = np.random.default_rng(1).random((2, 300))
    figure = Figure("f", "", [panel(Series(*cloud, "a"), Series([0, 1], [0, 1], "b", "both"), Rule("y", 0.5))])
    first = render(figure)
    hostile = {"text.usetex": True, "svg.fonttype": "none", "text.antialiased": False, "path.snap": False}
    with matplotlib.rc_context(hostile):
        assert render(figure) == first
        assert matplotlib.rcParams["text.usetex"]
    assert b"date" not in first["svg"]


def test_awkward_labels_and_values_render_without_warning():
    label = "$\\frac$ <script> --> & \x1b\n中\ud800"
    panels = [
        Panel(label, label, label, [Series([0, 1], [0, 1], label), Rule("x", nan, label)], x_names=[label] * 2),
        panel(Series([], [], "empty"), Series([], [], style="steps"), Rule("diagonal")),
        panel(Series([1, 2, 3], [nan, inf, 1e308], "a", "both", [0, -inf, nan], [1, inf, 2])),
        panel(Series([0, -1, 10, 1e300], [5, 5, 5, 5], "b", "line", [4] * 4, [6] * 4), log_x=True),
        panel(Series([0, 1, inf], [nan, 1], "c", "steps"), y_limits=(0, inf)),
        panel(Matrix(np.array([[nan, 1.0]]), [label], ["", "W" * 60])),
        panel(Series([1e-320, 0], [1e15, 1e15 + 1]), Raster(np.zeros((0, 0)), (0, 0, 0, 0))),
        panel(Matrix(np.zeros((0, 0)), [], [])),
        panel(),
    ]
    tree = ElementTree.fromstring(render(Figure("f", label, panels))["svg"])
    assert not [element for element in tree.iter() if "script" in element.tag]
    assert render(Figure("f", "", [])).keys() == {"png", "svg"}


def test_text_wraps_and_missing_glyphs_stay_distinct():
    assert wrap("two_high_threshold model", 8, 55).lines == ("two_high_", "threshold", "model")
    assert wrap("W" * 50, 8, 60).width <= 60
    assert wrap("$x$ ö 中", 8).lines == ("$x$ ö [U+4E2D]",)


def test_a_label_keeps_one_pen_and_ten_labels_differ_in_colour_and_marker():
    series = [Series([0], [0], f"model {i}") for i in range(10)]
    line = Series([0], [0], "model 3", "line")
    legend = Legend(Figure("f", "", [panel(*series), panel(line)]), 400)
    pens = [legend.pen(mark) for mark in series]
    assert len({pen.colour for pen in pens}) == len({pen.marker for pen in pens}) == 10
    assert legend.pen(line) == pens[3]


@pytest.mark.parametrize(
    ("x", "log", "expected"),
    [
        ([0.02, 0.98], False, "0 0.2 0.4 0.6 0.8 1.0"),
        ([1, 3], False, "1 2 3"),
        ([50, 100, 400], True, "50 100 400"),
        ([0.01, 100], True, "0.01 0.1 1 10 100"),
    ],
)
def test_ticks(x, log, expected):
    axis, _ = axes(panel(Series(x, x), log_x=log))
    ticks = axis.ticks(150, across=True)
    assert list(ticks.values()) == expected.split()
    assert list(ticks) == pytest.approx([float(label) for label in expected.split()])


@pytest.mark.parametrize(
    "mark",
    [
        Raster(np.array([[False, False], [True, False]]), (0, 1, 0, 1)),
        Series([0.1], [0.9]),
        Series([0.1] * 200, [0.9] * 200),
        Matrix(np.array([[0.9, 0], [0, 0]]), "ab", "ab"),
    ],
)
def test_the_top_left_is_drawn_at_the_top_left(mark):
    image = pixels(mark, x_limits=(0, 1), y_limits=(0, 1)).astype(int)
    rows, columns = np.nonzero(image[..., 2] - image[..., 0] > 100)
    assert rows.mean() < 0.4 * image.shape[0]
    assert columns.mean() < 0.45 * image.shape[1]


def test_one_cell_of_a_fine_raster_shows():
    mask = np.zeros((2000, 2000), bool)
    mask[777, 1333] = True
    image = pixels(Raster(mask, (0, 1, 0, 1)))
    assert (image[..., 0] != image[..., 2]).any()


def test_a_cloud_is_one_image_in_the_vector_file():
    svg = render(Figure("f", "", [panel(Series(*np.random.default_rng(1).normal(size=(2, 10_000))))]))["svg"]
    assert svg.count(b"<image") == 1
    assert len(svg) < 400_000


def test_heavy_modules_are_imported_only_where_needed():
    code = (
        "import sys, mfa_cli.report.terminal, mfa_cli.report.text\n"
        "assert not {'matplotlib', 'jinja2'} & set(sys.modules)\n"
        "import mfa_cli.report.figures\n"
        "assert not {'matplotlib.pyplot', 'matplotlib.figure', 'jinja2'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
