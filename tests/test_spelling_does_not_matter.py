"""The same people give the same measurements from every source, in any order of rows or columns, in any folder."""

import glob
import zlib
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest

import fairaudit
import writers
from fairaudit.registry import Registry
from support import UNCHECKED, measured

FOLDERS = ["decision=1", "score=0/group=a", "it's [a] *folder?", 'a "b" {c,d}', "50% #1; é", "_old/.kept"]
STEMS = ["people", "it's [1] *?", "decision=0", "a b.c%20"]
NAMES = ["*", "^s.*$", 'say "x"', "it's", "a.b", "select", "a, b; c", "%s {0} $1", "été 年", "file_index", "[x]", "#1"]
#: Stata, SPSS and SAS allow only letters, digits and underscores in a name.
PLAIN_NAMES = ["select", "filename", "records", "rowid", "value", "Count"]
PLAIN = ("dta", "sav", "zsav", "xpt", "sas7bdat")


def make_people(random):
    n = 160
    people = pd.DataFrame(
        {
            "group": random.choice(["Métis", "NA", "007"], n),
            "age": random.integers(18, 70, n).astype(float),
            "score": random.integers(0, 100, n) / 100,
            "label": random.integers(0, 2, n).astype(float),
            "decision": random.choice(["yes", "no"], n),
        }
    )
    return people.mask(random.random(people.shape) < 0.08)


def with_nan(frame):
    """Polars keeps NaN apart from null, and leaves it out of a Parquet file's statistics."""
    return pl.from_pandas(frame).with_columns(pl.col(pl.Float64).fill_null(float("nan")))


def polars_parquet(path, frame):
    with Path(path).open("wb") as file:
        with_nan(frame).write_parquet(file)


def feather(path, frame):
    with Path(path).open("wb") as file:
        with_nan(frame).write_ipc(file, compression="zstd")


def arrow_stream(path, frame):
    with Path(path).open("wb") as file:
        with_nan(frame).write_ipc_stream(file)


def as_json(orient):
    return lambda path, frame: frame.to_json(path, orient=orient, lines=path.endswith(("l", "l.gz")))


def as_text(separator, encoding="utf-8"):
    return lambda path, frame: frame.to_csv(path, index=False, sep=separator, encoding=encoding)


#: For each ending, the source that reads it and how to write it.
FILES = {
    "csv": ("csv", as_text(",")),
    "csv.gz": ("csv", as_text(";", "utf-16")),
    "tsv": ("csv", as_text("\t")),
    "txt": ("csv", as_text("|")),
    "dat": ("other-text", as_text(",")),
    "xlsx": ("workbook", writers.to_excel),
    "xlsm": ("workbook", writers.to_excel),
    "ods": ("workbook", writers.to_excel),
    "xls": ("workbook", lambda path, frame: writers.to_xls(path, writers.rows_of(frame))),
    "xlsb": ("workbook", lambda path, frame: writers.to_xlsb(path, writers.rows_of(frame))),
    "parquet": ("parquet", polars_parquet),
    "pq": ("parquet", lambda path, frame: Path(path).write_bytes(frame.to_parquet(index=False))),
    "jsonl": ("json-lines", as_json("records")),
    "jsonl.gz": ("json-lines", as_json("records")),
    "ndjson": ("json-lines", lambda path, frame: frame.to_json(path, orient="records", lines=True)),
    **{f"{orient}.json": ("json-lines", as_json(orient)) for orient in ("columns", "index", "split", "records")},
    "feather": ("feather", feather),
    "arrow": ("feather", lambda path, frame: frame.to_feather(path)),
    "arrows": ("feather", arrow_stream),
    "dta": ("stata", lambda path, frame: pyreadstat.write_dta(frame, path)),
    "sav": ("spss", lambda path, frame: pyreadstat.write_sav(frame, path)),
    "zsav": ("spss", lambda path, frame: pyreadstat.write_sav(frame, path, compress=True)),
    "xpt": ("sas", lambda path, frame: pyreadstat.write_xport(frame, path)),
    "sas7bdat": ("sas", writers.to_sas7bdat),
    "zip": ("zip", lambda path, frame: writers.to_zip(path, {"decision=0/[a].csv": frame.to_csv(index=False)})),
    "sqlite": ("sqlite-file", lambda path, frame: writers.to_sqlite(path, people=frame)),
    "duckdb": ("duckdb-file", lambda path, frame: writers.to_duckdb(path, people=frame)),
}


def parquet_parts(folder, frame):
    for part in range(3):
        polars_parquet(folder / f"{part}.parquet", frame[part::3])
    return folder


def csv_parts(folder, frame):
    for part, separator in enumerate(",;\t"):
        columns = np.roll(frame.columns, part)
        frame[part::3][columns].to_csv(folder / f"{part}.csv", index=False, sep=separator)
    return folder / "*.csv"


def parquet_relation(folder, frame):
    polars_parquet(folder / "0.parquet", frame)
    return duckdb.connect().read_parquet(glob.escape(str(folder / "0.parquet")), hive_partitioning=False)


def polars_scan(folder, frame):
    polars_parquet(file := folder / "0.parquet", frame)
    return pl.scan_parquet(file, glob=False, hive_partitioning=False)


OTHERS = {
    "folder": ("parquet-folder", parquet_parts),
    "parquet pattern": ("parquet-folder", lambda folder, frame: parquet_parts(folder, frame) / "*.parquet"),
    "csv pattern": ("csv-pattern", csv_parts),
    "pandas": ("frame", lambda _, frame: frame),
    "pandas of objects": ("frame", lambda _, frame: frame.astype(object)),
    "pandas with pd.NA": ("frame", lambda _, frame: frame.convert_dtypes()),
    "pandas index": ("frame", lambda _, frame: frame.set_index(list(frame.columns[:2]))),
    "polars": ("frame", lambda _, frame: with_nan(frame)),
    "polars scan": ("frame", polars_scan),
    "pyarrow": ("frame", lambda _, frame: pa.table({name: pa.array(cells) for name, cells in arrays(frame).items()})),
    "duckdb relation": ("frame", lambda _, frame: duckdb.connect().from_arrow(with_nan(frame).to_arrow())),
    "duckdb relation of parquet": ("frame", parquet_relation),
}


def arrays(frame):
    return {name: cells.to_numpy() if cells.dtype == float else cells for name, cells in frame.items()}


def measurements(data, names):
    """Of recorded decisions, and of scores at a threshold."""
    shared = {"sensitive": [names["group"], f"{names['age']}:40"], "label": names["label"], "positive_is": "favorable"}
    for system in ({"decision": names["decision"]}, {"score": names["score"], "threshold": 0.5}):
        result = fairaudit.audit(data, disable=UNCHECKED, known="NA", **shared, **system)
        found = result.measurements
        # The attributes go by their columns' names, which differ.
        found = found.assign(attribute=found.attribute.factorize()[0])
        yield result, found[["metric", "attribute", "group", "value", "low", "high", "count", "n", "p_value"]]


def check(kind, seed, save):
    """`save` takes a folder, a stem for a file's name and a frame, and returns the data to audit."""
    random = np.random.default_rng([seed, zlib.crc32(kind.encode())])
    people = make_people(random)
    pool = PLAIN_NAMES if kind in PLAIN else NAMES
    # Under its own names, a column may be overwritten by a folder such as decision=1.
    names = dict(zip(people, random.permutation(pool).tolist() if seed else people, strict=False))
    folder = Path(random.choice(FOLDERS[2:] if seed else FOLDERS[:2]))
    folder.mkdir(parents=True)
    shuffled = people.iloc[random.permutation(len(people)), random.permutation(people.shape[1])]
    data = save(folder, random.choice(STEMS), shuffled.rename(columns=names).reset_index(drop=True))

    expected = measurements(people, {name: name for name in people})
    selected = [(people.decision == "yes", people.decision), (people.score >= 0.5, people.score)]
    for (result, found), (_, plain), (chosen, cells) in zip(measurements(data, names), expected, selected, strict=True):
        pd.testing.assert_frame_equal(found, plain, rtol=1e-9)
        everyone = measured(result, "selection_rate", attribute=None)
        assert (everyone.count, everyone.n, result.report.rows.read) == (chosen.sum(), cells.count(), len(people))


each_seed = pytest.mark.parametrize("seed", range(3))


@each_seed
@pytest.mark.parametrize("ending", FILES)
def test_a_file(ending, seed):
    def save(folder, stem, frame):
        FILES[ending][1](path := str(folder / f"{stem}.{ending}"), frame)
        return path

    check(ending, seed, save)


@each_seed
@pytest.mark.parametrize("kind", OTHERS)
def test_several_files_or_a_frame(kind, seed):
    check(kind, seed, lambda folder, _, frame: OTHERS[kind][1](folder, frame))


@each_seed
def test_postgres(seed):
    with writers.new_postgres_database() as (address, connection):
        check("postgres", seed, lambda _, stem, frame: writers.to_postgres(connection, stem, frame) or address)


def test_no_source_is_left_out():
    (built_in,) = [plugin.sources for plugin in Registry().plugins if plugin.name == "sources"]
    assert {source for source, _ in [*FILES.values(), *OTHERS.values()]} | {"postgres"} == set(built_in)
