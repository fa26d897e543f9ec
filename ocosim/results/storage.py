"""A result's files: written once, and read back whole. No pickle, so reading runs no code."""

import os
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ocosim.core.errors import DataError
from ocosim.core.interfaces import Columns
from ocosim.core.rows import Row
from ocosim.data import save_arrays
from ocosim.results.findings import Findings
from ocosim.results.folder import Writer, as_writer, write_files
from ocosim.results.record import FORMAT, Record
from ocosim.results.states import beside_curves
from ocosim.results.tabular import write_csv
from ocosim.results.work_log import is_resumable
from ocosim.spec.scenario import Scenario, read_scenario, to_toml

SUMMARY, PROVENANCE, SCENARIO = "summary.json", "provenance.json", "scenario.toml"
STATES = "states.bin"
CURVES, NO_CURVES = "curves.csv", "curves-left-out.txt"
_MANY_RUNS, _MANY_VALUES = 100, 10**6
_HOW_TO_EXPORT = (
    "These curves are too many for a CSV file that nobody asked for. They are all in arrays.npz.\n"
    "To write curves.csv here: ocosim export DIR\n"
    'In Python: ocosim.load(DIR).export("curves.csv")\n'
)


def summary_json(summary: dict[str, Any]) -> bytes:
    """Strict JSON: msgspec writes a non-finite number as null."""
    return msgspec.json.encode(summary) + b"\n"


def _write_input(source: Any, path: Path) -> None:
    if isinstance(source, Path | bytes):
        path.write_bytes(source if isinstance(source, bytes) else source.read_bytes())
    elif path.suffix == ".csv":
        write_csv({"g": source}, path)
    else:
        save_arrays(source, path)


def _write_arrays(record: Record, curves: Columns, compression: int, path: Path) -> None:
    """Only curves repeat enough to be worth compressing."""
    own: dict[str, Any] = {
        f"{run}/{name}": values
        for run, arrays in enumerate(record.arrays)
        for name, values in arrays.items()
    }
    np.savez(path, **own)
    with zipfile.ZipFile(path, "a", compression, compresslevel=1) as archive:
        for name, values in curves.items():
            with archive.open(f"curves/{name}.npy", "w", force_zip64=True) as file:
                np.save(file, values)


def study_files(
    scenario: Scenario, provenance: dict[str, Any], inputs: dict[str, Any]
) -> dict[str, Writer]:
    """Those that say what is run."""
    writers: dict[str, Writer] = {k: partial(_write_input, source) for k, source in inputs.items()}
    writers[PROVENANCE] = as_writer(msgspec.json.format(msgspec.json.encode(provenance)))
    return writers | {SCENARIO: as_writer(to_toml(scenario))}


def write_record(record: Record, folder: Path) -> None:
    curves = record.tidy_curves()
    large = len(record.rows) > _MANY_RUNS and sum(map(len, curves.values())) > _MANY_VALUES
    compression = zipfile.ZIP_DEFLATED if large else zipfile.ZIP_STORED
    writers = study_files(record.scenario, record.provenance, record.inputs)
    if states := record.states:
        packed = states if isinstance(states, bytes) else beside_curves(states, record.curves)
        writers[STATES] = as_writer(packed)
    if large:
        # An interrupted run that has now resumed may have left a shorter one.
        (folder / CURVES).unlink(missing_ok=True)
        writers[NO_CURVES] = as_writer(_HOW_TO_EXPORT)
    else:
        writers[CURVES] = partial(write_csv, curves)
    writers |= {
        "arrays.npz": partial(_write_arrays, record, curves, compression),
        # Last, so that a folder with a summary is complete.
        SUMMARY: as_writer(summary_json(record.summary)),
    }
    write_files(folder, writers)


def _read(path: Path, decode: Any) -> Any:
    try:
        return decode(path)
    except FileNotFoundError:
        raise DataError(
            f"{path.parent} is not a whole result folder: it has no {path.name}."
        ) from None
    except (
        ValueError,
        LookupError,
        TypeError,
        EOFError,
        NotImplementedError,
        zipfile.BadZipFile,
    ) as error:
        raise DataError(
            f"{path} is damaged: {error}. Restore it, or run the study again."
        ) from None


def read_json(path: Path) -> dict[str, Any]:
    return _read(path, lambda path: msgspec.json.decode(path.read_bytes(), type=dict))


def _fill_arrays(rows: list[Row], path: Path) -> None:
    tidy: Columns = {}
    with open(path, "rb") as file, np.load(file, allow_pickle=False) as stored:
        for key, values in stored.items():
            owner, name = key.split("/", 1)
            (tidy if owner == "curves" else rows[int(owner)].arrays)[name] = values
    edges = np.searchsorted(tidy.pop("run"), np.arange(len(rows) + 1)).tolist()
    for row, a, b in zip(rows, edges, edges[1:]):
        row.curves.update(
            {k: v[a:b] for k, v in tidy.items() if a < b and not np.isnan(v[a:b]).all()}
        )


def _scenario_of(rows: list[Row], path: Path) -> Scenario:
    scenario = read_scenario(path)
    whole = [each for each in scenario.experiments if isinstance(each.rounds, int) and each.set]
    described = {(each.name, choice["label"]) for each in whole for choice in each.choices}
    if not {(row.experiment, row.label) for row in rows} <= described:
        raise ValueError("it does not describe the summary's runs")
    return scenario


def read_record(folder: Path) -> Record:
    if not folder.is_dir():
        raise DataError(f"There is no result folder at {folder}.")
    if is_resumable(folder) and not (folder / SUMMARY).exists():
        raise DataError(
            f"{folder} holds unfinished work, and has no {SUMMARY} yet. To finish it, repeat its "
            f"command with --out {folder}, or use ocosim extend."
        )
    summary = read_json(folder / SUMMARY)
    if summary.get("format") != FORMAT:
        raise DataError(
            f"{folder} has format {summary.get('format')!r}; this ocosim reads format {FORMAT}."
        )
    rows = _read(folder / SUMMARY, lambda _: list(map(Row.from_json, summary["runs"])))
    findings = _read(folder / SUMMARY, lambda _: msgspec.convert(summary, Findings))
    _read(folder / "arrays.npz", partial(_fill_arrays, rows))
    scenario = _read(folder / SCENARIO, partial(_scenario_of, rows))
    inputs = stored_inputs(folder, scenario, findings.attachments)
    states = (folder / STATES).read_bytes() if (folder / STATES).exists() else b""
    return Record(rows, findings, scenario, read_json(folder / PROVENANCE), inputs, states)


def stored_inputs(folder: Path, scenario: Scenario, others: list[str]) -> dict[str, Path]:
    names = {name for each in scenario.experiments for name in (each.data, each.test_data) if name}
    here = (names | set(others)) & set(os.listdir(folder))
    return {name: (folder / name).absolute() for name in here}
