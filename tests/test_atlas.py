import json
import re
from fractions import Fraction
from pathlib import Path

import pytest
from proof_plays import late_drift, spelled

import ocosim
from ocosim.optimizers import OPTIMIZERS
from ocosim.studies import atlas

ROOT = Path(__file__).parents[1]
KINDS = {"proved": "regret bound", "refuted": "linear regret"}


def test_the_page_lists_every_entry_with_its_certificates_verdict():
    page = (ROOT / "docs" / "atlas.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| [^|`]+ \| `(.+?)` \| \[?(\w+)(?:\]\((.+?)\))? \| (.*?) ?\|", page, re.M)
    _, *rows = rows
    assert [opt for opt, *_ in rows] == [each.opt for each in atlas.entries()]
    for opt, verdict, link, shown in (row for row in rows if row[1] != "open"):
        certificate = json.loads((ROOT / "docs" / link).read_text())
        assert (certificate["kind"], certificate["name"]) == (KINDS[verdict], opt.split(":")[0])
        first = (
            certificate["bound"]["rate"] if verdict == "proved" else certificate["sequence"][0][0]
        )
        assert float(re.match(r"[-\d.e]+", shown)[0]) == first


@pytest.mark.slow
def test_a_part_of_the_atlas(command):
    summary = command("atlas --only optax.lion,adanorm --out o --no-plot --json").summary
    assert [each["verdict"] for each in summary["proofs"]] == ["refuted"] * 2
    assert summary["methods"]["adanorm"]["label"] == "published"
    assert "AdaNorm" in repr(ocosim.load("o"))


@pytest.mark.parametrize(("beta1", "beta2", "longest"), [(0.0, 0.5, 3), (0.9, 0.99, 33)])
def test_a_cell_of_the_map(beta1, beta2, longest):
    cell, _ = atlas.map_cell(beta1, beta2)
    period = [Fraction(str(g)) for g in spelled(cell.sequence)]
    assert len(period) == cell.period <= longest
    assert abs(sum(period)) >= sum(map(abs, period)) / 64
    options = {"beta1": beta1, "beta2": beta2}
    assert late_drift(OPTIMIZERS["adam"], options, cell.sequence, 5000) < 0
