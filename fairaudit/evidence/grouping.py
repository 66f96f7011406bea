"""From the tally to attributes and intersections, each with its reference group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial
from itertools import combinations

import numpy as np

from fairaudit import spelling
from fairaudit.errors import InputError, did_you_mean
from fairaudit.evidence.categories import UNKNOWN
from fairaudit.evidence.estimated import ATTRIBUTE, estimated_groups
from fairaudit.evidence.groups import Attribute, Cells, Group, counts_of
from fairaudit.evidence.rows import Rows
from fairaudit.evidence.tally import Tally
from fairaudit.records.system import System
from fairaudit.stats.estimate import Array

LARGE_PEOPLE = 30
LARGE_SHARE = Fraction(2, 100)
MAX_INTERSECTION_GROUPS = 10_000


def build_groups(tally: Tally, system: System, rows: Callable[[], Rows]) -> tuple[Group, list[Attribute]]:
    """Everyone, and the attributes: each column, then each pair of columns and all of them together."""
    config, columns = system.config, [each.column for each in system.roles.sensitive]
    adverse = config.positive_is == "adverse"
    keep = np.flatnonzero(tally.audited & (tally.people > 0))
    layers = [
        counts_of(tally, keep, adverse, each[keep], tally.score_sum[keep], tally.score_squares[keep])
        for each in tally.layers
    ]
    sums = np.array(layers).transpose(2, 0, 1)
    cells = Cells(
        sums, tally.strata[keep], tally.strata_names, tally.decision_class[keep], tally.decision_names, tally.centre
    )
    codes = tally.codes[keep]
    if len(codes) > MAX_INTERSECTION_GROUPS and len(partition(codes + 1)) > MAX_INTERSECTION_GROUPS:
        raise InputError(
            f"the sensitive columns together make more than {MAX_INTERSECTION_GROUPS:,} groups. "
            "Audit fewer columns at a time, or band the numeric ones: --sensitive age:25,40"
        )

    def group(attribute: str | None, parts: tuple[str, ...], members: Array, load: Callable[[], Rows]) -> Group:
        name, unknown = " & ".join(parts) or None, parts == (UNKNOWN,)
        return Group(
            attribute,
            name,
            sums[members].sum(axis=0),
            parts,
            unknown=unknown,
            cells=cells,
            members=members,
            load_rows=load,
        )

    def groups_of(indexes: tuple[int, ...]) -> tuple[list[Group], Group | None]:
        name = " & ".join(columns[index] for index in indexes)
        row_members = cache(lambda: partition(rows().groups[:, indexes]))

        def load(key: tuple[int, ...] | None) -> Rows:
            return rows().take(row_members().get(key, np.zeros(0, dtype=int)))

        found = {}
        for key, members in partition(codes[:, indexes]).items():
            parts = (
                (UNKNOWN,)
                if key is None
                else tuple(tally.categories[index].names[code] for index, code in zip(indexes, key, strict=True))
            )
            found[key] = group(name, parts, members, partial(load, key))
        unknown = found.pop(None, None)
        return list(found.values()), unknown

    everyone, every = group(None, (), np.arange(len(codes)), rows), range(len(columns))
    found = {(columns[index],): groups_of((index,)) for index in every}
    if tally.chances is not None:
        found[ATTRIBUTE,] = estimated_groups(tally, list(system.roles.chances), cells, adverse)
    named = _named_references(
        config.reference, {name: [str(each.name) for each in groups] for (name,), (groups, _) in found.items()}
    )
    for indexes in [*combinations(every, 2), *([tuple(every)] if len(columns) > 2 else [])]:
        found[tuple(columns[index] for index in indexes)] = groups_of(indexes)  # type: ignore[index]
    rules = _Rules(
        round(everyone.counts.people), Fraction(str(config.exclude_below or 0)), system.profile.reference, named
    )
    return everyone, [rules.attribute(names, *groups) for names, groups in found.items()]


@dataclass(frozen=True)
class _Rules:
    people: int
    exclude_below: Fraction
    reference: str
    named: dict[str, str]

    def attribute(self, columns: tuple[str, ...], every: list[Group], unknown: Group | None) -> Attribute:
        least, name = max(LARGE_PEOPLE, LARGE_SHARE * self.people), " & ".join(columns)
        excluded = [each for each in every if each.counts.people < self.exclude_below * self.people]
        groups = [each for each in every if each not in excluded] if excluded else every
        for each in groups:
            each.large = each.counts.people >= least
        wanted = tuple(self.named.get(column) for column in columns)
        chosen = next((each for each in groups if each.parts == wanted), None)
        if chosen is None and self.reference == "named" and len(columns) == 1 and len(groups) > 1:
            example = max(groups, key=lambda each: each.counts.people).name
            raise InputError(
                f"this profile compares with a fixed group. Name one, for example: --reference '{name}={example}'"
            )
        candidates = groups if self.reference == "highest" else [each for each in groups if each.large] or groups
        reference = chosen or max(candidates, key=_favor, default=None)
        return Attribute(
            name, columns, groups, unknown, reference, chosen is not None, excluded, columns == (ATTRIBUTE,)
        )


def _favor(group: Group) -> tuple[float, float]:
    """How often a group gets the favorable decision. A tie goes to the bigger group."""
    share = group.share(lambda counts: counts.favorable, lambda counts: counts.people)
    return share.rate if share.total else -1, group.counts.people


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


def _named_references(pairs: Sequence[str], groups: dict[str, list[str]]) -> dict[str, str]:
    named: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--reference takes COL=VALUE, for example: --reference '{next(iter(groups))}={pair}'")
        if (column := spelling.find(name, groups)) is None:
            raise InputError(f"in --reference {pair}, '{name}' is not a sensitive column. {did_you_mean(name, groups)}")
        if (group := spelling.find(value, groups[column])) is None:
            hint = did_you_mean(value, groups[column])
            raise InputError(f"nobody audited has {column} '{value}' (--reference). {hint}")
        if named.setdefault(column, group) != group:
            raise InputError(f"'{column}' has two references, {named[column]} and {group}. Keep one.")
    return named
