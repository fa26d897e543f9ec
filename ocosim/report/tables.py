"""What the tables say. `files`, `terminal` and `page` decide how they look."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np
from msgspec import UNSET, to_builtins
from msgspec.structs import asdict

from ocosim.core.options import spelled
from ocosim.core.rows import ClaimCheck, Moment, Row
from ocosim.core.statistics import half_width
from ocosim.report import atlas
from ocosim.results.findings import Findings, Proof, Search
from ocosim.results.record import Record
from ocosim.results.series import Series, metric, ranked

MAIN = ("atlas", "proofs", "search", "results", "claims", "tuning", "comparisons", "grid-rates")
_BEST_CELLS = 3


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    rows: list[dict[str, Any]]
    """Text, numbers, or None."""
    formats: dict[str, str] = field(default_factory=dict)

    @property
    def header(self) -> list[str]:
        names = dict.fromkeys(name for row in self.rows for name in row)
        return [name for name in names if any(row.get(name) is not None for row in self.rows)]

    def cells(self, text: Callable[[str], str] = str) -> list[list[str]]:
        formats = {name: self.formats.get(name, ".4g") for name in self.header}
        return [[shown(row.get(k), f, text) for k, f in formats.items()] for row in self.rows]

    def is_text(self, name: str) -> bool:
        return any(isinstance(row.get(name), str) for row in self.rows)


def shown(value: Any, format: str = ".4g", text: Callable[[str], str] = str) -> str:
    if isinstance(value, str):
        return text(value)
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    whole = format[1:][-1:] == "g" and 10 ** min(int(format[1:-1]), 5) <= abs(value) < 1e9
    return f"{value:,.0f}" if whole else f"{value:{format}}"


def settings(values: dict[str, Any]) -> str:
    return " ".join(spelled({name: value for name, value in values.items() if value != ""}))


def _who(each: Any) -> dict[str, Any]:
    return {"experiment": each.experiment, "optimiser": each.label}


def _result_row(each: Series) -> dict[str, Any]:
    rows, regret = each.rows, each.mean("regret")
    statuses = [row.status for row in rows if row.status != "ok"]
    status = statuses and f"{statuses[0]} after {min(row.rounds for row in rows):,}"
    gap = max(row.values["regret_gap"] or 0 for row in rows)
    regrets = np.array([row.values["regret"] for row in rows])
    found = _who(each) | {
        "setting": settings(each.first.setting) or None,
        "status": f"{status}{f' ({len(statuses)} seeds)' if rows[1:] else ''}" if status else None,
        "regret": regret,
        "±95%": float(half_width(regrets)) if rows[1:] and regret is not None else None,
        "R/T": None if regret is None else regret / each.first.rounds,
        "gap": gap or None,
        "certified": all(row.certified for row in rows) if gap else None,
        "x": each.mean("x") if each.first.dimension == 1 else None,
    }
    for quantity in sorted(each.quantities.values(), key=lambda quantity: quantity.place):
        name, wanted = quantity.name, quantity.name == each.asked.metric
        wanted = wanted or any(name in row.values and quantity.tabled(row) for row in rows)
        found[quantity.heading or quantity.label] = each.mean(name) if wanted else None
    return found


def _results(series: list[Series]) -> Table:
    best = []
    for _, group in groupby(series, _who):
        # A shorter horizon, or better feedback, is no better cell.
        alike: dict[Any, list[Series]] = {}
        for each in group:
            alike.setdefault(
                tuple(map(each.first.setting.get, ("rounds", "delay", "feedback"))), []
            ).append(each)
        for cells in alike.values():
            best += ranked(cells, metric(cells))[: max(1, _BEST_CELLS // len(alike))]
    title = "Results" + ": each optimiser's best cells" * (len(best) < len(series))
    title += ", as means over seeds" * any(each.rows[1:] for each in series)
    formats = {q.heading or q.label: q.format for q in series[0].quantities.values()}
    formats |= {"±95%": ".2g", "gap": ".2g"}
    return Table("results", title, list(map(_result_row, best)), formats)


def _when(row: Row, moment: Moment, alone: bool) -> str:
    where = f", coordinate {moment.coordinate}" * (row.dimension > 1)
    run = "" if alone else f", {settings(row.setting | {'seed': row.seed})}"
    return f"round {moment.round:,}{where}{run}"


def _claim_row(checked: list[tuple[Row, ClaimCheck]], runs: int) -> dict[str, Any]:
    """Over all of an optimiser's seeds and cells."""
    checks, alone = [check for _, check in checked], runs == 1
    failed = [(row, check.first) for row, check in checked if check.first]
    found: dict[str, Any] = {
        "claim": checks[0].claim,
        "checked": None if checks[0].every_round else "at checkpoints",
        "failures": sum(check.violations for check in checks),
        "of": sum(check.checks for check in checks),
        "runs that fail": None if alone else f"{len(failed):,} of {len(checks):,}",
        "runs with no result": runs - len(checks) or None,
        "first failure": None,
        "there": None,
    }
    if failed:
        row, first = min(failed, key=lambda pair: pair[1].round)
        values = {"left": first.left, "right": first.right} | first.values
        found["first failure"] = _when(row, first, alone)
        found["there"] = settings({k: "not finite" if v is None else v for k, v in values.items()})
    if close := [(row, check.tightest, check.margin) for row, check in checked if check.tightest]:
        row, moment, margin = min(close, key=lambda each: -np.inf if each[2] is None else each[2])
        found["tightest margin"] = "not finite" if margin is None else margin
        found["at"] = _when(row, moment, alone)
    return found


def _claims(record: Record) -> Iterator[dict[str, Any]]:
    for who, group in groupby(record.rows, _who):
        rows, by_claim = list(group), dict[str, list[Any]]()
        for row in rows:
            for check in row.claims or ():
                by_claim.setdefault(check.claim, []).append((row, check))
        yield from (who | _claim_row(checked, len(rows)) for checked in by_claim.values())


def _accuracies(series: list[Series], split: str) -> Table:
    rows, columns = [], ("ours", "spread", "paper", "paper's spread", "ours - paper")
    for each in series:
        published = each.asked.published.get(split, {}).get(each.first.optimizer)
        if published and not each.first.setting:
            ours = each.finals(f"{split}_accuracy")
            mean, spread = float(ours.mean()), float(ours.std(ddof=1)) if len(ours) > 1 else None
            numbers = zip(columns, (mean, spread, *published, mean - published[0]))
            rows.append(_who(each) | {"alpha": each.first.options.get("alpha")} | dict(numbers))
    title = f"Accuracy on the {split} set: mean and standard deviation over seeds, beside the "
    return Table(f"{split}-accuracy", f"{title}published", rows, dict.fromkeys(columns, ".4f"))


def _search_row(search: Search, row: Row) -> dict[str, Any]:
    root, regret = row.rounds**0.5, row.values["regret"]
    evidence = "evidence against" if search.found else "no evidence against"
    return {
        "optimiser": search.label,
        "objective": None if search.objective == "regret" else search.objective,
        "score": None if search.objective == "regret" else search.score,
        "adversary": search.sequence.get("family", "periodic"),
        "regret": regret,
        "best bound": search.bound or None,
        "regret/sqrt(T)": regret / root,
        "bound/sqrt(T)": search.bound / root if search.bound else None,
        "trivial/sqrt(T)": search.trivial_bound / root if search.trivial_bound else None,
        "O(sqrt T)": evidence if search.verdict in (UNSET, "evidence") else search.verdict,
        "failures": search.failures or None,
    }


def _proof_row(proof: Proof) -> dict[str, Any]:
    length = proof.sequence and sum(count for _, count in proof.sequence)
    return {
        "optimiser": proof.label,
        "claim": proof.claim,
        "verdict": proof.verdict,
        "for all": ", ".join(proof.for_all)
        if proof.verdict == "proved" and proof.for_all
        else None,
        "times sqrt(T)": proof.rate,
        "plus": proof.offset,
        "bound at T": proof.bound,
        "fails in round" if proof.claim else "period": length,
        "limit of R/T": proof.limit,
        "strongest limit": proof.strongest and proof.strongest.limit,
    }


def _of_findings(findings: Findings) -> Iterator[Table]:
    entries, proofs = findings.atlas or [], findings.proofs or []
    yield Table("atlas", "The atlas", list(map(atlas.verdict_row, entries, proofs)))
    blocked = [
        {"--opt": p.label, "what blocks it": p.reason} for p in proofs if entries and p.reason
    ]
    yield Table("open", "What stays open", blocked)
    yield Table("sources", "Sources", list(map(atlas.source_row, entries)))
    # A bound must not be rounded down.
    exact = dict.fromkeys(("times sqrt(T)", "plus", "bound at T"), "g")
    yield Table("proofs", "Verdicts", list(map(_proof_row, proofs)), exact)
    tuned = [
        _who(each)
        | {"chosen": settings(each.options) or "as given"}
        | ({"chosen": "not to move"} if each.best_by_not_moving else {})
        | {"settings tried": each.budget, "matched to": each.matched_to}
        for each in findings.best or ()
    ]
    yield Table("tuning", "Chosen on the tuning seeds", tuned)
    title = "Paired differences, first - second, with 95% intervals over seeds"
    yield Table("comparisons", title, list(map(asdict, findings.comparisons or ())))
    along = [
        _who(each)
        | {"setting": settings(each.setting) or None, "quantity": each.quantity.replace("_", " ")}
        | {"in": each.axis, "exponent": each.exponent, "low": each.low, "high": each.high}
        | {"theory": each.theory}
        for each in findings.grid_rates or ()
    ]
    yield Table(
        "grid-rates",
        "Fitted exponents along the grid",
        along,
        dict.fromkeys(("exponent", "low", "high"), ".2f"),
    )
    rates = [
        _who(each)
        | {"quantity": each.quantity.replace("_", " "), "exponent": each.exponent}
        | {"low": each.low, "high": each.high, "interval from": each.interval}
        | {"per decade": each.per_decade, "±95%": each.per_decade_error}
        for each in findings.rates or ()
    ]
    yield Table("rates", "Fitted exponents over the last two decades of t", rates, {"±95%": ".2g"})


def _of_audits(series: list[Series]) -> Iterator[Table]:
    audited = [each.first for each in series if each.first.bounds and not each.first.setting]
    cases = [(row, to_builtins(row.cases)) for row in audited if row.cases]
    ledgers = [(row, row.ledger) for row in audited if row.ledger]
    for name, found in (("cases", cases), ("ledger", ledgers)):
        rows = [_who(row) | {k.replace("_", " "): v for k, v in own.items()} for row, own in found]
        yield Table(name, f"{name.title()}, for the first seed", rows)
    bounds = [
        _who(row)
        | {"bound": bound.key.replace("_", " "), "label": bound.label, "source": bound.source}
        | {"of": bound.quantity.replace("_", " "), "observed": row.values[bound.quantity]}
        | {"value": bound.value, "exceeded": bound.exceeded}
        | {"trivial bound": row.values.get("trivial_bound")}
        | {"vacuous": None if bound.vacuous is UNSET else bound.vacuous}
        | {"not applicable": bound.reason}
        for row in audited
        for bound in row.bounds or ()
    ]
    yield Table("bounds", "Bounds, for the first seed", bounds)


def tables(record: Record) -> dict[str, Table]:
    series = list(record.series())
    searches = map(_search_row, record.findings.searches or (), record.rows)
    found = [
        _results(series),
        Table("claims", "Claims, as observed", list(_claims(record))),
        *(_accuracies(series, split) for split in ("train", "test")),
        Table("search", "The worst sequences", list(searches)),
        *_of_findings(record.findings),
        *_of_audits(series),
    ]
    for table in found if len(record.scenario.experiments) == 1 else ():
        for row in table.rows:
            row.pop("experiment", None)
    return {table.name: table for table in found if table.rows}
