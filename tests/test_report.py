import csv
import io
import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import ocosim

LABEL = "=_$\\frac{<b>&|%"


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    result = ocosim.audit("reddi", {"name": "cadam", "label": LABEL}, rounds=2000, rivals=False)
    return result.save(tmp_path_factory.mktemp("awkward") / "o", formats="svg")


def test_a_users_text_stays_text(awkward):
    assert (
        next(csv.DictReader(io.StringIO((awkward / "table-results.csv").read_text())))["optimiser"]
        == f"'{LABEL}"
    )
    assert (
        r"=\_\$\textbackslash{}frac\{\textless{}b\textgreater{}\&\textbar{}\%"
        in (awkward / "table-results.tex").read_text()
    )
    assert r"=\_\$\\frac{\<b\>\&\|%" in (awkward / "table-results.md").read_text()
    page = (awkward / "report.html").read_text()
    assert "<b>" not in page
    assert "&lt;b&gt;&amp;" in page
    (legend,) = ocosim.load(awkward).plot("regret").legends
    assert LABEL in [text.get_text() for text in legend.get_texts()]


def test_the_page_stands_alone_and_has_every_part(awkward):
    page = (awkward / "report.html").read_text()
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    for part in (
        "Observed on this run",
        "Proved",
        'alt="raster"',
        'alt="zoom"',
        "Ledger",
        "ocosim run scenario.toml",
    ):
        assert part in page


def test_the_page_leads_with_the_answer_and_says_a_shared_sentence_once(awkward):
    page = ocosim.combine(awkward, awkward).html()
    assert page.index("The single-case assumption fails here") < page.index("<table")
    assert page.count("1/lr never fell") == 1
    captions = re.findall(r"</strong> (.*?)</figcaption>", page)
    assert len(captions) == page.count("<img") and all(len(each) > 40 for each in captions)


def test_plot_draws_a_pdf_without_type_3_fonts(awkward, command):
    assert command("plot --format pdf --figure regret --no-report", awkward).code == 0
    content = (awkward / "regret.pdf").read_bytes()
    assert b"/FontFile2" in content
    assert b"/Type3" not in content


@pytest.mark.parametrize("name", ["regret", "fixed-regret", "average-regret"])
def test_no_zero_or_negative_point_leaves_a_log_axis(name):
    settings = {"lam": 2, "comparator": 0}
    result = ocosim.run(
        "quadratic-replay",
        "ogd:alpha=0.5,schedule=constant",
        data=[-1, -1, -1, 1, 1, 1],
        set=settings,
    )
    (ax,) = result.plot(name).axes
    (low, high), y = ax.get_ylim(), ax.lines[0].get_ydata()
    assert len(y) == 6
    assert -np.inf < low < y.min() < 0 < y.max() < high < np.inf
    assert ax.get_yscale() == "symlog"


def test_the_band_over_seeds_is_students_interval():
    from scipy import stats

    result = ocosim.run("reddi-stochastic", "adam", rounds=3000, seeds=5)
    ax = result.plot("iterate", ax=Figure().subplots())
    finals, corners = (
        [row["x"][0] for row in result.runs],
        ax.collections[0].get_paths()[0].vertices,
    )
    expected = stats.t.interval(0.95, 4, np.mean(finals), stats.sem(finals))
    assert sorted(set(corners[corners[:, 0] == 3000, 1])) == pytest.approx(expected)


def test_a_notebook_gets_a_table_frames_and_figures(here):
    result = ocosim.run("reddi", ["adam", "cadam"], rounds=1e4)
    assert ">198<" in result._repr_html_()
    assert result.dataframe()["options.alpha"].tolist() == [0.5, 0.5]
    assert result.curves_dataframe().groupby("label").t.max().to_dict() == {
        "adam": 10**4,
        "cadam": 10**4,
    }
    assert result.plot()._repr_html_().count("<img") == 5
    assert not list(Path().iterdir())


def test_an_optimiser_without_the_swept_option_is_a_level_line():
    result = ocosim.sweep("reddi", ["cadam", "ogd"], grid={"beta1": [0, 0.5, 0.9]}, rounds=1500)
    swept, level = result.plot("sensitivity").axes[0].lines
    assert swept.get_ydata().tolist() == [row["regret"] for row in result.runs[:3]]
    assert level.get_ydata().tolist() == [result.runs[3]["regret"]] * 2
