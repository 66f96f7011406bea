"""From the tally to attributes and intersections, each with its reference group."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, partial
from itertools import combinations

import numpy as np

from fairaudit import spelling
from fairaudit.categories import UNKNOWN
from fairaudit.errors import InputError, did_you_mean
from fairaudit.groups import Attribute, Cells, Counts, Group
from fairaudit.rows import Rows
from fairaudit.stats.estimate import Array
from fairaudit.tally import Tally

LARGE_PEOPLE = 30
LARGE_SHARE = Fraction(2, 100)
MAX_INTERSECTION_GROUPS = 10_000


def build_groups(
    tally: Tally, columns: list[str], adverse: bool, references: Sequence[str], rows: Callable[[], Rows]
) -> tuple[Group, list[Attribute]]:
    """Everyone, and the attributes: each column, each pair of columns, and all of them together."""
    keep = tally.audited & (tally.people > 0)
    cells = Cells(_sums(tally, adverse)[keep], tally.strata[keep], tally.strata_names, tally.centre)
    codes = np.column_stack(tally.groups)[keep]

    def group(attribute: str | None, parts: tuple[str, ...], members: Array, load: Callable[[], Rows]) -> Group:
        counts = Counts(*cells.sums[members].sum(axis=0).tolist())
        name = " & ".join(parts) or None
        return Group(attribute, name, counts, parts, cells=cells, members=members, load_rows=load)

    everyone = group(None, (), np.arange(len(codes)), rows)
    least = max(LARGE_PEOPLE, LARGE_SHARE * round(everyone.counts.people))
    present = [
        [each.names[code] for code in np.unique(codes[:, i]) if code >= 0] for i, each in enumerate(tally.categories)
    ]
    named = _named_references(references, dict(zip(columns, present, strict=True)))

    def attribute(indexes: tuple[int, ...]) -> Attribute:
        chosen = tuple(columns[index] for index in indexes)
        name = " & ".join(chosen)
        row_members = cache(lambda: partition(rows().groups[:, indexes]))

        def load(key: tuple[int, ...] | None) -> Rows:
            return rows().take(row_members().get(key, np.zeros(0, dtype=int)))

        groups, unknown = [], None
        for key, members in partition(codes[:, indexes]).items():
            if key is None:
                unknown = group(name, (UNKNOWN,), members, partial(load, key))
                unknown.unknown = True
                continue
            parts = tuple(tally.categories[index].names[code] for index, code in zip(indexes, key, strict=True))
            groups.append(group(name, parts, members, partial(load, key)))
            groups[-1].large = groups[-1].counts.people >= least
        wanted = tuple(named.get(column) for column in chosen)
        reference = next((each for each in groups if each.parts == wanted), None)
        return Attribute(name, chosen, groups, unknown, reference or _most_favored(groups), reference is not None)

    every = range(len(columns))
    subsets = [*combinations(every, 1), *combinations(every, 2), *([tuple(every)] if len(columns) > 2 else [])]
    if len(np.unique(codes, axis=0)) > MAX_INTERSECTION_GROUPS:
        raise InputError(
            f"the sensitive columns together make more than {MAX_INTERSECTION_GROUPS:,} groups. "
            "Audit fewer columns at a time, or band the numeric ones: --sensitive age:25,40"
        )
    return everyone, [attribute(indexes) for indexes in subsets]


def partition(codes: Array) -> dict[tuple[int, ...] | None, Array]:
    """The positions that share each combination of codes, in order. Those with an unknown code are under None."""
    combined = np.zeros(len(codes), dtype=np.int64)
    for column in codes.T:
        combined = combined * (int(column.max(initial=0)) + 1) + column
        if combined.max(initial=0) > 2**50:
            combined = np.unique(combined, return_inverse=True)[1]
    combined[(codes < 0).any(axis=1)] = -1
    order = np.argsort(combined.astype(np.int16) if combined.max(initial=0) < 2**15 else combined, kind="stable")
    runs = np.split(order, np.flatnonzero(np.diff(combined[order])) + 1) if len(order) else []
    return {None if combined[run[0]] < 0 else tuple(codes[run[0]].tolist()): run for run in runs}


def _sums(tally: Tally, adverse: bool) -> Array:
    positive, has_classes = tally.decision == 1, tally.label_classes is not None
    favorable = positive != adverse
    yes, no = (tally.label == 1) & has_classes, (tally.label == 0) & has_classes
    counts = Counts(
        people=tally.people,
        favorable=tally.people * favorable,
        unfavorable=tally.people * ~favorable,
        tp=tally.people * (yes & positive),
        fp=tally.people * (no & positive),
        fn=tally.people * (yes & ~positive),
        tn=tally.people * (no & ~positive),
        scored=tally.people * tally.scored,
        score_sum=tally.score_sum,
        score_squares=tally.score_squares,
    )
    return np.column_stack(counts)


def _most_favored(groups: list[Group]) -> Group | None:
    """The large group that most often gets the favorable decision. A tie goes to the bigger one."""
    candidates = [group for group in groups if group.large] or groups
    return max(
        candidates, key=lambda each: (each.counts.favorable / each.counts.people, each.counts.people), default=None
    )


def _named_references(pairs: Sequence[str], groups: dict[str, list[str]]) -> dict[str, str]:
    named: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--reference takes COL=VALUE, for example: --reference '{next(iter(groups))}={pair}'")
        if (column := spelling.find(name, groups)) is None:
            raise InputError(f"in --reference {pair}, '{name}' is not a sensitive column. {did_you_mean(name, groups)}")
        if (group := spelling.find(value, groups[column])) is None:
            raise InputError(
                f"nobody audited has {column} '{value}' (--reference). {did_you_mean(value, groups[column])}"
            )
        if named.setdefault(column, group) != group:
            raise InputError(f"'{column}' has two references, {named[column]} and {group}. Keep one.")
    return named
