"""These tests cover figures, as files and as matplotlib's objects."""

import io
import subprocess
import sys
from itertools import combinations, pairwise
from math import inf, nan
from xml.etree import ElementTree

import matplotlib
import matplotlib.style
import numpy as np
import pytest
from matplotlib.layout_engine import ConstrainedLayoutEngine
from PIL import Image

from mfa_cli.core.output import Figure, Matrix, Panel, Raster, Rule, Series
from mfa_cli.report.figures import draw, render
from mfa_cli.report.theme import SETTINGS, text_width, wrap


@pytest.fixture
def themed():
    """Apply the settings under which `render` calls `draw`."""
    with matplotlib.style.context(["default", SETTINGS]):
        yield


def panel(*marks, **options):
    return Panel("Title", "x", "y", marks, **options)


def figure(*panels):
    return Figure("name", "Caption", panels)


def drawn_axes(*marks, **options):
    return draw(figure(panel(*marks, **options))).axes[0]


def pixels(*marks, **options):
    png = render(figure(panel(*marks, **options)))["png"]
    return np.asarray(Image.open(io.BytesIO(png)), int)


def texts(artists):
    return [artist.get_text() for artist in artists]


def run_python(*lines):
    return subprocess.run([sys.executable, "-c", "\n".join(lines)], check=True, capture_output=True).stdout


def test_a_users_settings_neither_matter_nor_change():
    cloud = np.random.default_rng(1).random((2, 300))
    described = figure(panel(Series(*cloud, "a"), Series([0, 1], [0, 1], "b", "both"), Rule("y", 0.5)))
    first = render(described)
    settings = {"text.usetex": True, "svg.fonttype": "none", "text.antialiased": False, "path.snap": False}
    with matplotlib.rc_context(settings):
        before = matplotlib.rcParams.copy()
        assert render(described) == first
        assert matplotlib.rcParams.copy() == before
    assert b"date" not in first["svg"]


def test_two_processes_write_the_same_bytes():
    program = [
        "from mfa_cli.core.output import Figure, Panel, Series",
        "from mfa_cli.report.figures import render",
        "marks = [Series(range(200), range(200), 'a'), Series([0, 9], [9, 0], 'b', 'both')]",
        "print(render(Figure('name', '', [Panel('Title', 'x', 'y', marks)] * 2)))",
    ]
    assert run_python(*program) == run_python(*program)


def test_a_figure_is_laid_out_once_for_both_formats(monkeypatch):
    pages = []
    monkeypatch.setattr(ConstrainedLayoutEngine, "execute", lambda engine, page: pages.append(page))
    render(figure(panel(Series([0], [0]))))
    assert len(pages) == 1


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
    tree = ElementTree.fromstring(render(figure(*panels))["svg"])
    assert not [element for element in tree.iter() if "script" in element.tag]
    assert render(figure()).keys() == {"png", "svg"}


@pytest.mark.parametrize("log_x", [False, True])
def test_series_without_a_drawable_point_leave_the_panel_blank(log_x):
    missing = [nan, nan]
    marks = [
        Series(missing, missing, style="both", low=missing, high=missing),
        Series(missing, missing, style="line", low=missing, high=missing),
        Series([1, 10], missing),
        Series([0, -1], missing),
    ]
    image = pixels(*marks, log_x=log_x)
    assert (image[..., 0] == image[..., 2]).all()


def test_text_wraps_and_missing_glyphs_stay_distinct():
    assert wrap("two_high_threshold model", 8, 55) == "two_high_\nthreshold\nmodel"
    assert text_width(wrap("W" * 50, 8, 60), 8) <= 60
    assert wrap("$x$ ö 中", 8, inf) == "$x$ ö [U+4E2D]"


def test_a_label_keeps_one_pen_and_ten_labels_differ_in_colour_and_marker(themed):
    labels = [f"_model {index}" for index in range(10)]
    all_series = [Series([0], [0], label) for label in labels]
    page = draw(figure(panel(*all_series), panel(Series([0], [0], labels[3], "line"))))
    first, second = page.axes
    colours = [line.get_color() for line in first.lines]
    markers = [line.get_marker() for line in first.lines]
    assert len(set(colours)) == len(set(markers)) == 10
    assert second.lines[0].get_color() == colours[3]
    assert second.lines[0].get_marker() == markers[3]

    (legend,) = page.legends
    assert texts(legend.get_texts()) == labels
    assert [key.get_color() for key in legend.legend_handles] == colours
    assert [key.get_marker() for key in legend.legend_handles] == markers


def test_long_names_stay_on_the_page_and_clear_of_each_other(themed):
    names = [f"two_high_threshold with equal detection and guessing by base rate {index}" for index in range(6)]
    heat_map = Panel(names[0], names[1], names[2], [Matrix(np.eye(6), names, names)])
    curves = panel(*(Series([0, 1], [0, 1], name) for name in names))
    page = draw(figure(heat_map, curves, heat_map, curves))
    boxes = [artist.get_tightbbox() for artist in [*page.axes, *page.legends]]
    for box in boxes:
        assert page.bbox.contains(*box.min)
        assert page.bbox.contains(*box.max)
    for first, second in combinations(boxes, 2):
        assert not first.overlaps(second)


@pytest.mark.parametrize(
    ("x", "log_x", "expected"),
    [
        ([0.02, 0.98], False, "0.0 0.2 0.4 0.6 0.8 1.0"),
        ([1, 3], False, "1 2 3"),
        ([50, 100, 400], True, "50 100 400"),
        ([0.01, 100], True, "0.01 0.1 1 10 100"),
    ],
)
def test_ticks(themed, x, log_x, expected):
    axes = drawn_axes(Series(x, x), log_x=log_x)
    left, right = axes.get_xlim()
    shown = [label for label in axes.get_xticklabels() if left <= label.get_position()[0] <= right]
    assert texts(shown) == expected.split()


def test_long_numbers_do_not_overlap(themed):
    wide = panel(Series([-120_500, -120_000], [0, 1]))
    axes = draw(figure(wide, wide, wide)).axes[0]
    boxes = [label.get_window_extent() for label in axes.get_xticklabels()]
    assert len(boxes) >= 2
    for first, second in pairwise(boxes):
        assert not first.overlaps(second)


def test_a_diagonal_gives_both_axes_one_range(themed):
    axes = drawn_axes(Rule("diagonal"), Series([5, 6], [7, 10]))
    assert axes.get_xlim() == pytest.approx((4.8, 10.2))
    assert axes.get_ylim() == pytest.approx((4.8, 10.2))


def test_intervals_stand_side_by_side_and_an_unbounded_one_runs_to_the_edge(themed):
    bounded = Series([0], [1], "a", low=[-3], high=[2])
    unbounded = Series([0], [1], "b", low=[0], high=[inf])
    axes = drawn_axes(bounded, unbounded, x_names=["name"])
    first, second = (bars.get_segments()[0] for bars in axes.collections)
    assert first.tolist() == [[-0.075, -3], [-0.075, 2]]
    assert second.tolist() == [[0.075, 0], [0.075, axes.get_ylim()[1]]]


def test_the_title_counts_infinite_values_but_not_missing_ones(themed):
    axes = drawn_axes(Series([0, 1, inf, 3], [0, nan, 1, -inf]))
    assert axes.get_title() == "Title\n(2 infinite values not shown)"


@pytest.mark.parametrize(
    "mark",
    [
        Raster(np.array([[False, False], [True, False]]), (0, 1, 0, 1)),
        Series([0.1], [0.9]),
        Series([0.1], [0.9], style="line"),
        Series([0.1] * 200, [0.9] * 200),
        Matrix(np.array([[0.9, 0], [0, 0]]), "ab", "ab"),
    ],
)
def test_the_top_left_is_drawn_at_the_top_left(mark):
    image = pixels(mark, x_limits=(0, 1), y_limits=(0, 1))
    is_blue = image[..., 2] - image[..., 0] > 100
    rows, columns = np.nonzero(is_blue)
    assert rows.mean() < 0.4 * image.shape[0]
    assert columns.mean() < 0.45 * image.shape[1]


def test_one_cell_of_a_fine_raster_shows():
    mask = np.zeros((2000, 2000), bool)
    mask[777, 1333] = True
    image = pixels(Raster(mask, (0, 1, 0, 1)))
    assert (image[..., 0] != image[..., 2]).any()


def test_a_cloud_is_one_image_in_the_vector_file():
    cloud = np.random.default_rng(1).normal(size=(2, 10_000))
    svg = render(figure(panel(Series(*cloud))))["svg"]
    assert svg.count(b"<image") == 1
    assert len(svg) < 400_000


def test_heavy_modules_are_imported_only_where_needed():
    heavy = "print(*sorted({'matplotlib', 'matplotlib.pyplot', 'jinja2'} & set(sys.modules)))"
    imported = run_python(
        "import sys, mfa_cli.report.terminal, mfa_cli.report.text", heavy, "import mfa_cli.report.figures", heavy
    )
    assert imported.splitlines() == [b"", b"matplotlib"]
