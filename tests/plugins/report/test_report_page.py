import csv
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import ratecraft as rc
from chromium import launched, needs_chromium, visiting
from ratecraft import registry
from ratecraft.cli import main
from ratecraft.errors import RunError
from ratecraft.expression import symbol
from ratecraft.result import Figure, Panel, Series, StepResult, Table

MARKUP = "</script><img src=x onerror=alert(1)>"
FORMULA = "=1+1"
TIMES = np.arange(1.0, 9.0)
WOBBLE = 0.2 * (-1) ** TIMES


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A decay in two conditions, in which every name that can hold markup does."""
    folder = tmp_path_factory.mktemp("study")
    data = folder / "<b>&amp;.csv"
    sides = {"reactants": [{"species": FORMULA}], "products": [{"species": "<i>B"}]}
    model = rc.Model(
        species=[{"name": FORMULA, "initial": 10}, {"name": "<i>B"}],
        parameters=[{"name": "k"}],
        reactions=[{"name": "decay", "rate": symbol("k") * symbol(FORMULA), **sides}],
    )
    values = 10 * np.exp(-0.3 * TIMES) + WOBBLE
    rows = [
        f"{name},{t},{y}" for name in (MARKUP, "plain") for t, y in zip(TIMES, values, strict=True)
    ]
    data.write_text("\n".join([f"condition,time,{MARKUP}", *rows]))
    settings = {"observables": {MARKUP: f"`{FORMULA}`"}, "conditions": {MARKUP: {}, "plain": {}}}
    return rc.run({"model": model, "data": data, **settings}, folder / "<u>run")


@pytest.fixture(scope="module")
def browser():
    with launched() as browser:
        yield browser


@pytest.fixture
def page(browser, run):
    with visiting(browser, (run.folder / "report.html").as_uri()) as page:
        yield page


@pytest.fixture
def showing(browser, tmp_path):
    def show(result):
        file = tmp_path / "cell.html"
        file.write_text('<!DOCTYPE html><meta charset="utf-8">' + 2 * result._repr_html_(), "utf-8")
        return visiting(browser, file.as_uri())

    return show


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return Path(download.value.path())


@needs_chromium
def test_the_report_opens_offline_in_order_with_names_as_text(page, run):
    parts = ["Findings", "Model", "Fit to the data", "Fit", "Repeating the run"]
    assert page.locator("h2").all_inner_texts() == parts
    assert page.locator("img, i, b, u").count() == 0
    assert page.locator("h1").inner_text() == "<u>run"
    assert "d`<i>B`/dt = k*`=1+1`" in page.locator("pre").first.inner_text()
    assert page.locator(".legend text").first.text_content() == MARKUP
    assert page.get_by_role("cell", name="inputs/<b>&amp;.csv").is_visible()
    assert page.get_by_role("heading", name="Residuals").is_visible()
    assert str(run.folder.parent) not in page.content()

    k = run.summary["fit"]["parameters"]["k"]
    measured = 10 * np.exp(-0.3 * TIMES) + WOBBLE
    share = 1 - np.mean((measured - 10 * np.exp(-k * TIMES)) ** 2) / measured.var()
    assert page.locator(".lead").inner_text() == (
        "The fit estimated 2 parameters from 16 measurements in 2 conditions. "
        f"The model accounts for {int(1000 * share) / 10:g} % of the variance in '{MARKUP}'."
    )


@needs_chromium
def test_figures_save_as_svg_and_png(page):
    figure = page.locator("figure", has_text="Data and fit")
    picture = ElementTree.parse(downloaded(page, figure.get_by_role("button", name="SVG")))
    assert MARKUP in [text.text for text in picture.iter("{http://www.w3.org/2000/svg}text")]
    image = Image.open(downloaded(page, figure.get_by_role("button", name="PNG")))
    assert (np.asarray(image)[..., :3] == (0xE6, 0x61, 0x00)).all(axis=2).sum() > 1000


@needs_chromium
def test_a_table_sorts_filters_and_saves_with_every_digit_and_no_formula(showing):
    rows = [(FORMULA, 1 / 3), (MARKUP, -2.0), *((f"k{n}", float(n)) for n in range(1, 12))]
    with showing(Table(title="T", columns=("name", "value"), rows=rows)) as page:
        table = page.locator("figure").first
        saved = downloaded(page, table.get_by_role("link", name="CSV")).read_text("utf-8-sig")
        assert list(csv.reader(saved.splitlines()))[1:3] == [
            ["'=1+1", repr(1 / 3)],
            [MARKUP, "-2.0"],
        ]
        table.get_by_text("value").click()
        assert table.locator("td:first-child").all_inner_texts()[:4] == [
            MARKUP,
            FORMULA,
            "k1",
            "k2",
        ]
        table.get_by_role("searchbox").fill("K1")
        assert table.locator("td:first-child:visible").all_inner_texts() == ["k1", "k10", "k11"]


@needs_chromium
def test_a_figure_shows_values_zooms_and_hides_a_series(showing):
    series = [
        Series(label="ends", x=[0, 100], y=[1, 1e4], style="points"),
        Series(label="middle", x=[50], y=[100], style="points"),
    ]
    with showing(Figure(title="F", panels=[Panel(series=series, y_scale="log")])) as page:
        panel = page.locator(".panel").first
        dot, ticks = panel.locator(".plot [data-label=middle] path"), panel.locator(".ticks text")
        usual, box = ticks.all_text_contents(), dot.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.mouse.move(x + 3, y)
        assert page.locator(".rc-tip").inner_text() == "middle\n50, 100"

        page.mouse.move(x - 20, y - 10)
        page.mouse.down()
        page.mouse.move(x + 40, y + 20)
        page.mouse.up()
        tick, box = (
            panel.locator(".ticks").get_by_text("50", exact=True).first.bounding_box(),
            dot.bounding_box(),
        )
        assert "0" not in ticks.all_text_contents()
        assert tick["x"] + tick["width"] / 2 == pytest.approx(box["x"] + box["width"] / 2, abs=1)
        page.mouse.dblclick(x, y)
        assert ticks.all_text_contents() == usual

        panel.locator(".legend").get_by_text("middle").click()
        assert not dot.is_visible()


def test_the_command_reports_the_inputs_as_they_were_and_an_unfinished_run(run, tmp_path):
    folder = shutil.copytree(run.folder, tmp_path / "moved")
    (run.folder.parent / "<b>&amp;.csv").write_text("time,edited\n1,2\n")
    (folder / "run.json").write_text(json.dumps(run.record | {"status": "interrupted"}))
    with pytest.raises(SystemExit, match="0"):
        main(["report", str(folder)])
    text = (folder / "report.html").read_text("utf-8")
    assert "This run was interrupted" in text
    assert "from 16 measurements" in text
    assert "edited" not in text


@pytest.mark.parametrize(
    ("error", "words"), [(KeyboardInterrupt, "was interrupted"), (RunError, "failed")]
)
def test_a_run_that_is_stopped_writes_its_report(tmp_path, error, words):
    def stop(*_):
        raise error("the cause")

    (data := tmp_path / "a.csv").write_text("time,A\n1,4\n2,2\n3,1\n")
    with pytest.raises(error):
        rc.run({"model": "A -> : k", "data": data}, tmp_path / "run", progress=stop)
    text = (tmp_path / "run/report.html").read_text("utf-8")
    assert f"This run {words}, so its results are incomplete. the cause" in text
    assert "dA/dt" in text


def test_the_command_overwrites_no_other_file_and_needs_a_run(run, tmp_path, capsys):
    (kept := tmp_path / "kept.html").write_text("mine")
    for arguments in ([run.folder, "-o", kept], [tmp_path]):
        with pytest.raises(SystemExit, match="2"):
            main(["report", *map(str, arguments)])
    assert kept.read_text() == "mine"
    assert "no run folder" in capsys.readouterr().err


def test_residuals_are_data_minus_model_over_noise(run):
    fitted = run.summary["fit"]["parameters"]
    [sigma] = (value for name, value in fitted.items() if name != "k")
    expected = (10 * np.exp(-0.3 * TIMES) + WOBBLE - 10 * np.exp(-fitted["k"] * TIMES)) / sigma
    [panel] = run.steps["fit"].figures["residuals"].panels
    assert panel.series[1].y == pytest.approx(expected, abs=1e-5)


def test_error_bars_of_a_log_transformed_observable_are_factors(tmp_path):
    (data := tmp_path / "log.csv").write_text("time,A,A_sd\n1,100,1\n2,10,1\n3,1,\n")
    observables = {"A": {"transformation": "log10"}}
    problem = rc.load_problem({"model": "A -> : k", "data": data, "observables": observables})
    draw = registry.plugin_manager().hook.ratecraft_plot_fit(problem=problem)
    points = draw(problem.nominal).panels[0].series[0]
    assert (points.y - points.error)[:2] == pytest.approx([10, 1])
    assert (points.y + points.error_above)[:2] == pytest.approx([1000, 100])


def test_a_long_table_says_what_it_leaves_out():
    table = Table(title="T", columns=("n",), rows=[(n,) for n in range(1500)])
    html = StepResult(summary={}, findings=[MARKUP], tables={"t": table})._repr_html_()
    assert "the first 1,000 of 1,500 rows" in html
    assert MARKUP not in html
