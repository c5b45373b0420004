"""A lab's sorted spikes, from a table with a row for each spike or from NWB units."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from experiments.activity import Floats
from experiments.behaviour import cells as parse
from experiments.behaviour.sheet import read_cells, tidy
from experiments.errors import InputError, unknown
from experiments.exporting.contents import require
from experiments.prediction.recording import UNIT, split_by

REQUIRED = ("unit", "time_s")
COLUMNS = (*UNIT, "population", "time_s")
MOST_UNITS = 100_000
_SPREADSHEET_MB = 20
"""A larger text file is about as long as a spreadsheet can be. It is taken for a program's work,
and read without the tidying that would take minutes."""
_LARGEST_GB = 4


@dataclass(frozen=True, eq=False)
class Spikes:
    units: pd.DataFrame
    """`unit`, and any of `animal`, `session` and `population` that the source has."""
    trains: list[Floats]
    """In the order of `units`."""
    trials: pd.DataFrame | None = None
    """An NWB file's own, unchecked."""


def nwb_files(path: Path) -> list[Path]:
    return sorted(path.glob("*.nwb")) if path.is_dir() else [path] * (path.suffix.lower() == ".nwb")


def read_spikes(
    source: Path | pd.DataFrame, columns: Mapping[str, str], sheet: str | None = None
) -> Spikes:
    """`columns` gives the source's own header for any of `COLUMNS`."""
    for name in set(columns) - set(COLUMNS):
        raise unknown("spike column", name, COLUMNS)
    headers = {name: name for name in COLUMNS} | dict(columns)
    try:
        if isinstance(source, pd.DataFrame):
            return _from_table(_typed(source, headers))
        if files := nwb_files(source):
            return _from_nwb(files, headers["population"])
        if not source.exists():
            raise InputError("there is no such file")
        if source.stat().st_size > _LARGEST_GB * 1e9:
            raise InputError(f"it is over {_LARGEST_GB} GB. Split it by session.")
        if source.is_dir() or source.suffix.lower() == ".parquet":
            return _from_table(_typed(pd.read_parquet(source), headers))
        if source.stat().st_size > _SPREADSHEET_MB * 1e6 and source.suffix.lower() != ".xlsx":
            separator = "\t" if source.suffix.lower() == ".tsv" else ","
            return _from_table(
                _typed(pd.read_csv(source, sep=separator, engine="pyarrow"), headers)
            )
        cells = read_cells(source, headers, REQUIRED, sheet)
        times_s = parse.numbers(cells["time_s"], cells.attrs.get("decimal_comma", False))
        return _from_table(cells.assign(time_s=times_s))
    except (OSError, ValueError, pa.ArrowException) as error:
        origin = source if isinstance(source, Path) else "spikes"
        message = str(error).replace("--column", "--spike-column").replace("trials", "spikes")
        raise InputError(f"{origin}: {message.replace('a trial', 'a spike')}") from error


def _typed(table: pd.DataFrame, headers: Mapping[str, str]) -> pd.DataFrame:
    """The columns of a table that holds its numbers as numbers, with rows counted from 1."""
    places = read_cells(
        pd.DataFrame([range(table.shape[1])], columns=table.columns), headers, REQUIRED
    )
    table = pd.DataFrame({name: table.iloc[:, int(k)] for name, k in places.iloc[0].items()})
    table = table.set_axis(pd.RangeIndex(1, len(table) + 1))
    times = table["time_s"]
    if times.dtype.kind not in "fiu":
        table["time_s"] = parse.numbers(times.astype(str).fillna(""), decimal_comma=False)
    elif np.isinf(times).any():
        raise InputError(f"row {np.isinf(times).idxmax()}: time_s is infinite")
    return table


def _from_table(table: pd.DataFrame) -> Spikes:
    """A row without a time names a unit, which may be silent."""
    if table["time_s"].isna().all():
        raise InputError("it has no spikes")
    names = [name for name in COLUMNS[:-1] if name in table]
    written = table.groupby(names, sort=False, dropna=False, observed=True).ngroup().to_numpy()
    if written.max() >= MOST_UNITS:
        raise InputError(f"it has over {MOST_UNITS:,} units. Is the right column taken for unit?")
    firsts = table.loc[~pd.Series(written).duplicated().to_numpy(), names].astype(object)
    units = _labelled(firsts.where(firsts.notna(), "").map(tidy))
    keys = [name for name in UNIT if name in units]
    unit = units.groupby(keys, sort=False).ngroup().to_numpy()
    units = units.drop_duplicates()
    if "population" in units:
        parse.refuse(units.duplicated(keys), units["population"], "but the unit has another above")
    times_s = table["time_s"].to_numpy(float)
    trains = [np.sort(own[~np.isnan(own)]) for _, own in split_by(unit[written], times_s)]
    return Spikes(units.reset_index(drop=True), trains)


def _labelled(cells: pd.DataFrame) -> pd.DataFrame:
    optional = [name for name in cells if name != "unit" and (cells[name] == "").all()]
    units = cells.drop(columns=optional).apply(parse.labels)
    return units.astype({"population": str}) if "population" in units else units


def _from_nwb(files: list[Path], population: str) -> Spikes:
    """Each file is a session. Of several, each is named for its file."""
    parts = [_nwb_session(path, population) for path in files]
    if len(parts) == 1:
        return parts[0]

    def joined(tables: Iterator[pd.DataFrame | None]) -> pd.DataFrame | None:
        named = [
            t.assign(session=f.stem) for f, t in zip(files, tables, strict=True) if t is not None
        ]
        return pd.concat(named, ignore_index=True) if len(named) == len(files) else None

    trains = [train for part in parts for train in part.trains]
    return Spikes(joined(part.units for part in parts), trains, joined(p.trials for p in parts))


def _nwb_session(path: Path, population: str) -> Spikes:
    require("pynwb")
    from pynwb import NWBHDF5IO

    try:
        with NWBHDF5IO(path, "r") as file:
            session = file.read()
            table = session.units
            if table is None or "spike_times" not in table.colnames or not len(table):
                raise InputError(f"{path.name} has no units with spike times")
            ends, times_s = table["spike_times"].data[:], table["spike_times"].target.data[:]
            units = pd.DataFrame({"unit": table.id[:]})
            if population in table.colnames:
                units["population"] = [tidy(name) for name in table[population].data[:]]
            elif population != "population":
                raise unknown("column of units", population, table.colnames)
            trials = None if session.trials is None else session.trials.to_dataframe(index=True)
    except (KeyError, TypeError) as error:
        raise InputError(f"{path.name} is not a readable NWB file: {error}") from error
    trains = [np.sort(own[np.isfinite(own)]) for own in np.split(times_s, ends[:-1].astype(int))]
    return Spikes(units, trains, None if trials is None else _nwb_trials(trials))


def _nwb_trials(trials: pd.DataFrame) -> pd.DataFrame:
    """NWB's convention ends the names of times with `_time`, where a trial table has `_s`."""
    names = {name: name.removesuffix("_time") + "_s" for name in trials if name.endswith("_time")}
    return trials.rename(columns={old: new for old, new in names.items() if new not in trials})
