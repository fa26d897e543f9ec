"""Figures for a paper: several results in one, in the user's style."""

import re
from pathlib import Path

import matplotlib.style
import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import ocosim
from ocosim.optimizers import OPTIMIZERS
from ocosim.report.palette import OWN, SPARE
from ocosim.report.scales import cell_ticks
from ocosim.report.text import latex_text

TEX = r"C-Adam, $\beta_2=0.99$"


@pytest.fixture(scope="module")
def adam():
    return ocosim.run("reddi", "adam", rounds=20_000)


@pytest.fixture(scope="module")
def cadam():
    return ocosim.run("reddi", "cadam", rounds=2000)


@pytest.fixture(scope="module")
def slow_adam():
    return ocosim.run("reddi", "adam", rounds=20_000, alpha=0.01)


def curves(ax):
    return {line.get_label(): line for line in ax.lines if len(line.get_xdata())}


def colours(ax):
    return {name: to_hex(line.get_color()) for name, line in curves(ax).items()}


def words(legend):
    return [text.get_text() for text in legend.get_texts()]


def test_combining_keeps_every_run_and_its_scenario_gives_them_again(adam, cadam, slow_adam, here):
    both = ocosim.combine(adam, cadam.save("c", plot=False), slow_adam)
    regrets = {
        "adam (alpha=0.5)": adam.runs[0]["regret"],
        "adam (alpha=0.01)": slow_adam.runs[0]["regret"],
        "cadam": cadam.runs[0]["regret"],
    }
    assert {row["label"]: row["regret"] for row in both.runs} == regrets
    assert ocosim.load(both.save("both", plot=False)).summary == both.summary
    again = ocosim.run("both/scenario.toml")
    assert {row["label"]: row["regret"] for row in again.runs} == regrets
    (ax,) = ocosim.load("both").plot("regret").axes
    assert {name: curves(ax)[name].get_ydata()[-1] for name in regrets} == regrets
    assert adam.runs[0]["label"] == "adam"


def test_only_runs_on_the_same_problem_and_data_share_a_panel(adam, here):
    other = ocosim.run("reddi", "adam", rounds=200, set={"period": 7})
    titles = [ax.get_title() for ax in ocosim.combine(adam, other, adam).plot("regret").axes]
    assert titles == ["reddi (period=101)", "reddi (period=7)"]
    replays = [ocosim.run("quadratic-replay", "ogd", data=[k, -1, 1]) for k in (1, 0.5, 1)]
    both = ocosim.combine(ocosim.combine(*replays[:2]), replays[2])
    assert len(both.plot("regret").axes) == 2
    again = ocosim.run(both.save("o", plot=False) / "scenario.toml")
    assert sorted(r["regret"] for r in again.runs) == sorted(r.runs[0]["regret"] for r in replays)


def test_plot_draws_two_folders_into_a_third(adam, cadam, command):
    folders = [each.save(name, plot=False) for each, name in ((adam, "a"), (cadam, "b"))]
    before = sorted(Path().rglob("*"))
    for slip, named in (
        ("--color adam blu", "blu"),
        ("--label adm A", "'adam'"),
        ("--style x", "x"),
    ):
        done = command(f"plot a b {slip}")
        assert (done.code, named in done.err, sorted(Path().rglob("*"))) == (2, True, before)
    flags = "--figure regret --format svg --style column --color adam #123456 --out o --label cadam"
    assert command(f"plot {flags}", TEX, *folders).code == 0
    picture = Path("o/regret.svg").read_text()
    assert "#123456" in picture and f'width="{3.25 * 72:g}pt"' in picture
    assert TEX in Path("o/table-results.tex").read_text()


def test_drawing_twice_shows_and_names_both(adam, cadam, slow_adam):
    ax = Figure().subplots()
    ax.plot([1, 10], [0, 0], label="mine")
    for each in (adam, cadam, slow_adam):
        each.plot("iterate", ax=ax)
    names = ["mine", "adam (alpha=0.5)", "cadam", "adam (alpha=0.01)"]
    assert words(ax.get_legend())[:4] == names
    assert set(names) <= set(words(ax.legend()))
    assert len(set(colours(ax).values())) == 4
    assert curves(ax)[names[1]].get_ydata()[-1] == adam.runs[0]["x"][0]
    ax = Figure().subplots()
    for each in (adam, cadam):
        each.plot("regret", ax=ax)
    assert ax.get_xlim()[1] >= 20_000 and ax.get_ylim()[1] > adam.runs[0]["regret"]


def test_an_optimiser_keeps_its_colour(adam, cadam):
    assert OWN.keys() <= OPTIMIZERS.keys()
    assert len({*OWN.values(), *SPARE}) == len(OWN) + len(SPARE)
    alone = colours(cadam.plot("regret").axes[0])["cadam"]
    together = ocosim.combine(adam, cadam)
    assert colours(together.plot("cases").axes[0])["cadam"] == alone
    assert colours(together.plot("iterate", labels={"cadam": "C"}).axes[0])["C"] == alone


def test_the_users_cycle_font_and_size_are_obeyed(adam, cadam):
    settings = {"font.size": 14, "font.family": "serif", "figure.figsize": (5, 4)}
    with matplotlib.rc_context(settings | {"axes.prop_cycle": matplotlib.cycler(color="rb")}):
        figure = ocosim.combine(adam, cadam).plot("regret", guides=False, bands=False)
    (ax,) = figure.axes
    assert colours(ax) == {"adam": "#ff0000", "cadam": "#0000ff"}
    assert words(figure.legends[0]) == ["adam", "cadam"] and not ax.collections
    assert (ax.xaxis.label.get_size(), ax.xaxis.label.get_family()) == (14, ["serif"])
    assert figure.get_size_inches().tolist() == [5, 4]
    ax = Figure().subplots()
    ax.set_prop_cycle(color=["#111111", "#222222"])
    for each in (adam, cadam):
        each.plot("iterate", ax=ax)
    assert colours(ax) == {"adam": "#111111", "cadam": "#222222"}


def test_in_a_column_the_legend_covers_nothing(adam, cadam, slow_adam):
    both = ocosim.combine(adam, cadam, slow_adam)
    ours = both.plot("iterate", style="column")
    with matplotlib.style.context("ocosim.column"):
        theirs = both.plot("iterate", ax=Figure().subplots()).figure
    for figure, legend in (ours, ours.legends[0]), (theirs, theirs.axes[0].get_legend()):
        figure.draw_without_rendering()
        (ax,), box = figure.axes, legend.get_window_extent()
        assert figure.get_figwidth() == 3.25 and 0 <= box.x0 < box.x1 <= figure.bbox.x1
        for line in curves(ax).values():
            assert not box.count_contains(ax.transData.transform(line.get_xydata()))


@pytest.mark.filterwarnings("ignore:.* is shown as text")
@pytest.mark.parametrize(
    ("label", "latex"),
    [
        (r"50% of $\beta_2$", r"50\% of $\beta_2$"),
        (r"$a \le b$", r"$a \leq b$"),
        ("$5 and $6", r"\$5 and \$6"),
        ("$5-$6", r"\$5-\$6"),
        (r"\$x\$", r"\$x\$"),
        (r"$\input{f}$", r"\$\textbackslash{}input\{f\}\$"),
        (r"$\text{\bye}$", r"\$\textbackslash{}text\{\textbackslash{}bye\}\$"),
    ],
)
def test_only_mathematics_between_dollar_signs_is_tex(label, latex):
    assert latex_text(label) == latex


def test_tex_that_cannot_be_read_stays_text_with_a_warning(cadam):
    with pytest.warns(UserWarning, match=r"\$\\frac12\$ is shown as text"):
        figure = cadam.plot("regret", labels={"cadam": r"$\frac12$"})
    assert r"$\frac12$" in [text.get_text() for text in figure.legends[0].get_texts()]


def test_a_note_of_every_combined_result_stands_once(cadam):
    assert ocosim.combine(cadam, cadam).summary["notes"] == cadam.summary["notes"] != []


def test_a_combined_result_is_extended_only_if_its_names_stay_true(adam, cadam):
    with pytest.raises(ocosim.UsageError, match="Extend each source"):
        ocosim.combine(cadam, cadam.extend(3000)).extend(4000)
    longer = ocosim.combine(adam, cadam.extend(20_000)).extend(30_000)
    assert any("as it is combined" in note for note in longer.summary["notes"])


def test_tex_and_matplotlibs_own_ticks_are_typeset(cadam, here):
    figure = cadam.plot("regret", labels={"cadam": TEX}, style={"svg.fonttype": "none"})
    figure.axes[0].set_xscale("log")
    figure.savefig("f.svg")
    drawn = re.sub(r"<!--.*?-->", "", Path("f.svg").read_text(encoding="utf-8"))
    assert "β" in drawn and "$" not in drawn and "mathdefault" not in drawn


def test_a_curve_under_another_still_shows(cadam):
    drawn = curves(ocosim.combine(cadam, cadam).plot("cases").axes[0])
    lower, upper = drawn["cadam"], drawn["cadam (2)"]
    assert lower.get_linewidth() > 2 * upper.get_linewidth()
    assert lower.get_marker() != upper.get_marker()


def test_bands_keep_to_the_domain_and_off_the_floor(adam):
    def edges(ax):
        return ax.collections[0].get_paths()[0].vertices[:, 1]

    result = ocosim.run("reddi-stochastic", "adam", rounds=3000, seeds=2)
    assert np.abs(edges(result.plot("iterate").axes[0])).max() == 1
    figure = result.plot("learning-rate")
    assert edges(figure.axes[0]).min() > figure.axes[0].get_ylim()[0] > 0
    assert words(figure.legends[0])[-1] == "95% interval, 2 seeds, cut at mean/5"
    assert "95%" not in "".join(words(adam.plot("iterate").legends[0]))


@pytest.mark.parametrize(
    ("cells", "ticks", "places"),
    [
        (np.linspace(0, 0.99, 34), [0, 0.2, 0.4, 0.6, 0.8], np.arange(5) * 20 / 3),
        (np.geomspace(0.01, 10, 7), [0.01, 0.1, 1, 10], [0, 2, 4, 6]),
        (1 - np.geomspace(1, 1e-3, 31), [0, 0.9, 0.99, 0.999], [0, 10, 20, 30]),
        ([0.5, 0.9, 0.999], [0.5, 0.9, 0.999], [0, 1, 2]),
    ],
)
def test_a_heat_map_has_round_ticks_in_their_true_places(cells, ticks, places):
    assert np.array(cell_ticks(list(cells))) == pytest.approx(np.array([ticks, places]))


def test_a_theory_is_drawn_as_its_slope(here):
    Path("s.toml").write_text(
        '[[experiments]]\nproblem = "reddi"\noptimizers = ["ogd"]\n'
        'grid = { rounds = [100, 1000, 10000] }\ntheory = { ogd = "at most 3/4" }\n'
    )
    guide = curves(ocosim.run("s.toml").plot("sensitivity").axes[0])["theory: slope 3/4"]
    assert np.polyfit(*np.log(guide.get_xydata()).T, 1)[0] == pytest.approx(0.75)


def test_a_run_that_overflows_is_still_drawn(command):
    assert (
        command(
            "run quadratic --opt ogd:alpha=1e3,schedule=constant --set domain=whole -T 1000 --out o"
        ).code
        == 1
    )
    assert Path("o/regret.png").exists()
