"""The tally's one group_by, written once for every engine."""

from itertools import combinations_with_replacement
from typing import Any

import narwhals as nw

from fairaudit.evidence.cutoff import Cutoff
from fairaudit.records.roles import Roles
from fairaudit.tables.table import DataTable, for_grouping

#: Published probabilities are rounded, so they may add up to a little over 1.
MOST_CHANCE = 1.02
MOST_PEOPLE = 1e11


def is_no_count(count: nw.Expr) -> nw.Expr:
    return (count < 0) | (count > count.floor()) | (count > MOST_PEOPLE)


def query(records: DataTable, roles: Roles, cutoff: Cutoff | None, centre: float) -> Any:
    """Values are grouped as they are spelt. Whatever is wrong with a row becomes a key, so nothing is dropped."""
    columns = records.columns
    keys = {name: nw.col(name) for name in columns if name.startswith(("group ", "stratum ")) or name == "decision"}
    sums: dict[str, nw.Expr] = {}
    if "label" in columns and roles.task == "classification":
        keys["label"] = nw.col("label")
    elif "label" in columns:
        keys["labeled"] = ~nw.col("label").is_null()

    count, weight = nw.col("count"), nw.col("weight")
    if "count" in columns:
        sums["people"] = count
        keys["bad count"] = is_no_count(count).fill_null(False)
    if "weight" in columns:
        sums["weights"] = weight * count if "count" in columns else weight
        sums["squared weights"] = sums["weights"] * weight
        keys["bad weight"] = (weight < 0).fill_null(False)
    each = sums.get("weights", sums.get("people"))
    if each is not None:
        keys["counted"] = ~each.is_null()

    def times_people(value: nw.Expr) -> nw.Expr:
        return value if each is None else value * each

    score = nw.col("score") - centre
    if "score" in columns:
        keys["scored"] = ~nw.col("score").is_null()
        if cutoff:
            keys["positive"] = cutoff.positive(nw.col("score")).fill_null(False)
        sums |= {"score sum": times_people(score), "score squares": times_people(score * score)}

    if chances := [nw.col(f"chance {index}") for index in range(len(roles.chances))]:
        total = sum(chances[1:], chances[0])
        keys["has chances"] = ~total.is_null()
        keys["bad chance"] = ((total > MOST_CHANCE) | (nw.min_horizontal(*chances) < 0)).fill_null(False)
        chances.append(((1 - total) + (1 - total).abs()) / 2)
        for j, chance in enumerate(chances):
            sums[f"chance {j}"] = times_people(chance)
            if "score" in columns:
                sums[f"chance score {j}"] = times_people(chance * score)
                sums[f"chance square {j}"] = times_people(chance * score * score)
        for j, k in combinations_with_replacement(range(len(chances)), 2):
            sums[f"chance {j} by {k}"] = times_people(chances[j] * chances[k])

    # In a split, a row that stands for several people has become a record for each, and marks its first.
    sums |= {"rows": nw.col("first").cast(nw.Float64)} if "first" in columns else {}
    totals = {name: nw.col(name).sum() for name in sums} | {"records" if "first" in columns else "rows": nw.len()}
    return for_grouping(records.frame.select(**keys, **sums)).group_by(*keys).agg(**totals)
