"""The tally's one group_by, written once for every engine."""

from itertools import combinations_with_replacement

import narwhals as nw

from fairaudit.evidence.coding import coded_columns
from fairaudit.records.decision_rule import Cutoff
from fairaudit.records.records import Records
from fairaudit.tables.batch import Batch

#: Published probabilities are rounded, so they may add up to a little over 1.
MOST_PROBABILITY = 1.02
MOST_PEOPLE = 1e11


def is_no_count(count: nw.Expr) -> nw.Expr:
    return (count < 0) | (count > count.floor()) | (count > MOST_PEOPLE)


def query(records: Records, cutoff: Cutoff | None, centre: float) -> Batch:
    """Values are grouped as they are spelt. Whatever is wrong with a row becomes a key, so nothing is dropped."""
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
    return records.table.count_by([*kept, *records.keys("stratum")], keys, sums)
