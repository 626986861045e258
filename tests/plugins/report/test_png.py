import io

import matplotlib.image
import numpy as np
import pytest

from ratecraft.result import Figure, Panel, Series
from ratecraft_report import Png

BLUE = np.array([0x1F, 0x77, 0xB4]) / 255


def panel(label="A", y=(1, 2, 4), **options):
    series = [
        Series(label=label, x=[1, 2, 3], y=y, error=[0.1, np.nan, 0.2], style="points"),
        Series(label=label, x=[1, 2, 3], y=y),
        Series(label="other", x=[], y=[], style="steps"),
    ]
    return Panel(title=label, x_label=label, y_label=label, series=series, **options)


def pixels(*panels):
    [content] = Png().write(Figure(title=panels[0].title, panels=panels), "fit").values()
    return matplotlib.image.imread(io.BytesIO(content))[..., :3]


def test_a_rising_series_is_drawn_rising():
    rows, columns = np.nonzero(np.abs(pixels(panel(label="")) - BLUE).max(axis=2) < 0.02)
    assert np.corrcoef(columns, rows)[0, 1] < -0.9


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("label", [r"$\frac$ and $x^$", "_hidden", "酵素"])
@pytest.mark.parametrize("y", [(0, -1, 0), (np.nan, np.inf, 1)])
def test_any_text_and_any_value_can_be_drawn(label, y):
    assert pixels(panel(label, y, y_scale="log")).std() > 0


def test_many_panels_fill_pages(monkeypatch):
    monkeypatch.setattr("ratecraft_report.PANELS_A_PAGE", 2)
    files = Png().write(Figure(title="", panels=[panel()] * 3), "fit")
    assert list(files) == ["fit.png", "fit-2.png"]
    assert Png().write(Figure(title="", panels=[]), "fit") == {}
