import re
import shlex
from dataclasses import fields
from pathlib import Path

import pytest

import ocosim
from ocosim import data
from ocosim.cli import cli, invoke
from ocosim.core import limits
from ocosim.studies.runner import Runner

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "results" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def having(language, slow=()):
    pages = [
        pytest.param(page, id=page.name, marks=[pytest.mark.slow] * (page.name in slow))
        for page in PAGES
        if blocks(page, language)
    ]
    return pytest.mark.parametrize("page", pages)


@having("python", slow=("README.md", "tutorial.md"))
def test_python_examples_run_and_print_what_the_page_shows(page, here, capsys):
    scope = {"__name__": "example"}
    for block in blocks(page, "python"):
        exec(block, scope)
    assert "ocosim" in scope
    printed = " ".join(capsys.readouterr().out.split())
    for shown in blocks(page, "output"):
        assert " ".join(shown.split()) in printed


def test_the_reference_names_every_public_call():
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    members = {*dir(ocosim.Result), *(each.name for each in fields(ocosim.Result))}
    public = {*ocosim.__all__, *(f"result.{name}" for name in members if name[0] != "_")}
    assert not public - set(re.findall(r"`([\w.]+)", page))


@pytest.mark.parametrize("name", sorted(cli.commands))
def test_help_has_an_example_and_names_every_flag(name, command):
    shown = command(f"{name} --help").out
    assert f"\n  ocosim {name} " in shown
    flags = [flag for each in cli.commands[name].params for flag in each.opts if flag[0] == "-"]
    assert [flag for flag in flags if flag not in shown] == []


@having("toml")
def test_scenario_examples_run(page, here):
    for block in blocks(page, "toml"):
        Path("example.toml").write_text(block)
        assert {row["status"] for row in ocosim.run("example.toml", rounds=100).runs} == {"ok"}


class Accepted(Exception):
    pass


COMMANDS = {
    line.partition(" #")[0].strip()
    for page in PAGES
    for block in blocks(page, "sh")
    for line in block.splitlines()
    if re.match("ocosim (run|audit|sweep|tune|search|prove) ", line)
}


@pytest.mark.parametrize("line", sorted(COMMANDS))
def test_commands_are_accepted_as_written(line, here, monkeypatch):
    """Each is parsed, resolved and planned. The other tests run its like, at smaller sizes."""

    def accept(*arguments):
        raise Accepted

    words = shlex.split(line.replace("docs/", f"{ROOT.as_posix()}/docs/"))[1:]
    needed = [name for flag, name in zip(words, words[1:]) if flag == "--data"]  # noqa: RUF007
    if not all(map(data.is_available, needed + ["a9a"] * ("long2022" in words))):
        pytest.skip("its data is not on this machine")
    monkeypatch.setattr(Runner, "_finishing", accept)
    with pytest.raises(Accepted):
        invoke(words)


def test_the_page_shows_the_example_file():
    example = (ROOT / "docs" / "examples" / "my_yogi.py").read_text()
    assert example in blocks(ROOT / "docs" / "extending.md", "python")


def test_the_stated_limits_are_the_real_ones():
    text = (ROOT / "docs" / "usage.md").read_text(encoding="utf-8").partition("## Limits")[2]
    stated = [float(number) for number in re.findall(r"\b\de\d\d?\b", text)]
    assert stated == [
        limits.ROUNDS,
        limits.SEEDS,
        limits.RUNS,
        limits.DIMENSION,
        limits.STATE_VALUES,
        limits.CHECKPOINTS,
        limits.RECORDED_ROUNDS,
        limits.CURVE_VALUES,
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
