"""The tally's one group_by, written once for every engine."""

from itertools import combinations_with_replacement

import narwhals as nw

from fairaudit.evidence.coding import coded_columns
from fairaudit.records.decision_rule import Cutoff
from fairaudit.records.records import Records
from fairaudit.tables.batch import Batch
from fairaudit.tables.engines import is_streamed, numbered
from fairaudit.tables.table import DataTable

#: Published probabilities are rounded, so they may add up to a little over 1.
MOST_PROBABILITY = 1.02
MOST_PEOPLE = 1e11
#: Of a column that may be an id, one value in this many is counted on its own, to see whether any repeats.
ID_SAMPLING = 4096


def is_no_count(count: nw.Expr) -> nw.Expr:
    return (count < 0) | (count > count.floor()) | (count > MOST_PEOPLE)


def query(records: Records, cutoff: Cutoff | None, centre: float) -> tuple[Batch, DataTable | None]:
    """The cells and, where the records have an id, the rows with the number of each one's person and cell.

    Values are grouped as they are spelt. Whatever is wrong with a row becomes a key, so nothing is dropped.
    """
    kept, keys = coded_columns(records, cutoff)
    sums: dict[str, nw.Expr] = {}
    count, weight, score = nw.col("count"), nw.col("weight"), nw.col("score") - centre
    if records.having("count"):
        sums["people"] = count
        keys["bad count"] = is_no_count(count).fill_null(False)
    if records.having("weight"):
        sums["weights"] = weight * count if records.having("count") else weight
        sums["squared weights"] = sums["weights"] * weight
        keys["bad weight"] = (weight < 0).fill_null(False)
    people = sums.get("weights", sums.get("people"))
    if people is not None:
        keys["counted"] = ~people.is_null()

    values = {"score sum": score, "score squares": score * score} if records.having("score") else {}
    if probabilities := [nw.col(key) for key in records.keys("probability")]:
        total = sum(probabilities[1:], probabilities[0])
        keys["has probabilities"] = ~total.is_null()
        is_impossible = (total > MOST_PROBABILITY) | (nw.min_horizontal(*probabilities) < 0)
        keys["bad probability"] = is_impossible.fill_null(False)
        probabilities.append(((1 - total) + (1 - total).abs()) / 2)
        for j, probability in enumerate(probabilities):
            values[f"people in {j}"] = probability
            if records.having("score"):
                values[f"score sum in {j}"] = probability * score
                values[f"score squares in {j}"] = probability * score * score
        for j, k in combinations_with_replacement(range(len(probabilities)), 2):
            values[f"product of {j} and {k}"] = probabilities[j] * probabilities[k]
    sums |= {name: value if people is None else value * people for name, value in values.items()}

    sums |= {"rows": nw.col("first").cast(nw.Float64)} if records.having("first") else {}
    table, kept = records.table, [*kept, *records.keys("stratum", "band")]
    if records.having("id"):
        rows = table.frame.select("id", *kept, **keys, **sums, **({} if people is None else {"weight": people}))
        return _with_cells(table.with_frame(rows), [*kept, *keys], list(sums))
    if (maybe := records.keys("maybe id")) and is_streamed(table):
        table = numbered(table, **{f"{key} sampled": [key] for key in maybe})
        hashes = {f"{key} sampled": nw.col(f"{key} sampled") for key in maybe}
        keys |= {name: nw.when(value % ID_SAMPLING == 0).then(value) for name, value in hashes.items()}
    return table.count_by(kept, keys, sums), None


def _with_cells(rows: DataTable, keys: list[str], sums: list[str]) -> tuple[Batch, DataTable]:
    """The cells and the rows, each with its cell's number."""
    marked = numbered(rows, person=["id"], cell=keys)
    if not is_streamed(rows):
        return marked.count_by([*keys, "cell"], {}, {name: nw.col(name) for name in sums}), marked
    # A hash can wait until the rows are counted.
    cells = rows.frame.group_by(keys).agg(*(nw.col(name).sum() for name in sums), records=nw.len())
    return Batch(rows.collect(numbered(rows.with_frame(cells), cell=keys).frame)), marked
