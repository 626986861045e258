import io
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ratecraft.result import Edge, Figure, Graph, Heatmap, Node, Panel, Series
from ratecraft_report import Png
from ratecraft_report.drawing import layout, svg
from ratecraft_report.drawing.scales import Scale

BLUE, ORANGE, DEEP_RED = (0x1F, 0x77, 0xB4), (0xE6, 0x61, 0x00), (0xB2, 0x18, 0x2B)
STYLES = ("line", "dashes", "points", "steps", "bars", "band")


def pixels(*panels, **options):
    [content] = Png().write(Figure(title="", panels=panels, **options), "fit").values()
    return np.asarray(Image.open(io.BytesIO(content))).astype(int)


def where(picture, colour):
    """The rows and the columns that have it."""
    return np.nonzero(np.abs(picture - colour).max(axis=2) < 6)


def sketch(*series, **options):
    return layout.sketches(Figure(title="", panels=[Panel(series=series, **options)]))[0]


def values_at(drawn, points):
    """Places in a panel, read back off its linear axes."""
    box, x, y = drawn.plot
    shares = (points[np.isfinite(points).all(axis=1)] - [box.left, box.bottom]) / [
        box.width,
        -box.height,
    ]
    return [x.low, y.low] + shares * [x.high - x.low, y.high - y.low]


def test_a_rising_series_is_drawn_rising():
    rows, columns = where(pixels(Panel(series=[Series(label="", x=[1, 2, 3], y=[1, 2, 4])])), BLUE)
    assert np.corrcoef(columns, rows)[0, 1] < -0.9


def test_dashes_leave_gaps():
    def covered(style):
        series = Series(label="", x=[0, 1], y=[0, 0], style=style)
        picture = pixels(Panel(series=[series]))
        return (picture[..., 2] - picture[..., 0] > 60).any(axis=0).sum()

    assert 0.4 < covered("dashes") / covered("line") < 0.8


@pytest.mark.parametrize("style", ["points", "band"])
def test_errors_reach_unequally_below_and_above(style):
    drawn = sketch(
        Series(label="", x=[0, 1], y=[5, 5], error=[1, 1], error_above=[3, 3], style=style)
    )
    assert set(values_at(drawn, drawn.marks[0][1][0].points)[:, 1].round(9)) == {4, 8}


def test_names_on_y_lay_bars_on_their_side():
    drawn = sketch(Series(label="", x=[3, -2], y=[0, 1], style="bars"), y_ticks=("a", "b"))
    corners = values_at(drawn, drawn.marks[0][1][0].points).round(9)
    assert set(corners[:, 0]) == {0, 3, -2}
    assert set(corners[:, 1]) == {-0.4, 0.4, 0.6, 1.4}


def test_bars_at_one_name_do_not_hide_each_other():
    series = [Series(label=label, x=[0], y=[1], style="bars") for label in "ab"]
    drawn = sketch(*series, x_ticks=("k",))
    first, second = (values_at(drawn, shapes[0].points)[:, 0] for _, shapes in drawn.marks)
    assert first.max() <= second.min() + 1e-9


def test_bars_on_a_log_axis_are_equally_wide():
    drawn = sketch(Series(label="", x=[1, 10, 100], y=[1, 2, 3], style="bars"), x_scale="log")
    across = drawn.marks[0][1][0].points[:, 0]
    sides = np.unique(across[np.isfinite(across)]).reshape(3, 2)
    assert np.diff(sides) == pytest.approx(drawn.plot.box.width / 3, rel=0.15)


def test_a_heat_map_has_its_first_row_at_the_bottom():
    heatmap = Heatmap(label="", x=[0, 1], y=[0, 1], values=[0, 1, 0, 0], centre=0)
    picture = pixels(Panel(heatmap=heatmap))
    rows, columns = where(picture, DEEP_RED)
    assert np.median(rows) > len(picture) / 2
    assert np.median(columns) > picture.shape[1] / 2


def test_an_arrow_has_its_head_at_the_target():
    nodes = [Node(label="a", x=0, y=0), Node(label="b", x=1, y=0)]
    drawn = sketch(graph=Graph(nodes=nodes, edges=[Edge(source=1, target=0)]))
    line, head = drawn.frame[1:3]
    assert head.points[:, 0].max() < line.points[:, 0].mean()


def test_a_spike_survives_the_thinning_of_a_long_line():
    y = np.zeros(100_000)
    y[54_321] = 7
    drawn = sketch(Series(label="", x=np.arange(len(y)), y=y))
    points = values_at(drawn, drawn.marks[0][1][0].points)
    assert len(points) < 8 * drawn.width
    assert points[points[:, 1].argmax()] == pytest.approx([54_321, 7], rel=5e-3)


def test_a_label_keeps_its_colour_in_a_grid():
    a, b = (Series(label=label, x=[0, 1], y=[0, 1]) for label in "ab")
    picture = pixels(Panel(series=[a, b]), Panel(), Panel(series=[b]), columns=1)
    assert picture.shape[0] > 2 * picture.shape[1]
    assert where(picture, ORANGE)[0].max() > 0.8 * len(picture)


@pytest.mark.parametrize(
    ("values", "is_log", "labels"),
    [
        ([0, 10], False, "0 2 4 6 8 10"),
        ([-1e-7, 1e-7], False, "−1e−7 −5e−8 0 5e−8 1e−7"),
        ([1000.1, 1000.4], False, "1000.1 1000.15 1000.2 1000.25 1000.3 1000.35 1000.4"),
        ([0.01, 1000], True, "0.01 0.1 1 10 100 1000"),
    ],
)
def test_ticks_are_round(values, is_log, labels):
    assert list(Scale.around([values], is_log, (), 0).ticks(7).values()) == labels.split()


@st.composite
def panels(draw):
    size = draw(st.integers(0, 4))
    column = st.lists(st.floats() | st.integers(-2, 2), min_size=size, max_size=size)
    text = st.sampled_from(["", r"$\frac$", "酵素\n<b>&", "long " * 60])
    scale, names = st.sampled_from(["linear", "log"]), st.lists(text, max_size=2)
    errors = {"error": st.none() | column, "error_above": st.none() | column}
    series = st.builds(
        Series, label=text, x=column, y=column, style=st.sampled_from(STYLES), **errors
    )
    cells = st.lists(st.floats(), min_size=size**2, max_size=size**2)
    heatmap = st.builds(Heatmap, label=text, x=column, y=column, values=cells)
    node = st.builds(Node, label=text, x=st.floats(-9, 9), y=st.floats(-9, 9))
    edge = st.builds(Edge, source=st.integers(0, 1), target=st.integers(0, 1))
    graph = st.builds(Graph, nodes=st.tuples(node, node), edges=st.lists(edge, max_size=3))
    axes = {"x_scale": scale, "y_scale": scale, "x_ticks": names, "y_ticks": names}
    plot = st.builds(
        Panel,
        title=text,
        series=st.lists(series, min_size=1, max_size=2),
        heatmap=st.none() | heatmap,
        **axes,
    )
    return draw(plot | plot | st.builds(Panel, graph=graph))


@pytest.mark.filterwarnings("error")
@given(panels())
def test_any_text_and_any_value_can_be_drawn(panel):
    assert pixels(panel).std() > 0
    picture = ElementTree.fromstring(svg.panel(*layout.sketches(Figure(title="", panels=[panel]))))
    assert not any(
        "nan" in path.get("d") or "inf" in path.get("d") for path in picture.iter("path")
    )


def test_many_panels_fill_pages(monkeypatch):
    monkeypatch.setattr("ratecraft_report.PANELS_A_PAGE", 2)
    files = Png().write(Figure(title="", panels=[Panel()] * 3), "fit")
    assert list(files) == ["fit.png", "fit-2.png"]
    assert Png().write(Figure(title="", panels=[]), "fit") == {}


def test_drawing_does_not_import_matplotlib():
    code = (
        "import sys, ratecraft_report, ratecraft.result as r;"
        "ratecraft_report.Png().write(r.Figure(title='α', panels=[r.Panel()]), 'a');"
        "sys.exit('matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
