"""From the tally to attributes and intersections, each with its reference group."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, partial

import numpy as np

from fairaudit import spelling
from fairaudit.errors import InputError, did_you_mean
from fairaudit.evidence.coding import UNKNOWN
from fairaudit.evidence.dimensions import Dimension, dimensions, further_cuts
from fairaudit.evidence.estimated import estimated_groups
from fairaudit.evidence.groups import Attribute, Cells, Group, counts_of, position_in
from fairaudit.evidence.rows import RowReader, Rows
from fairaudit.evidence.tally import Tally
from fairaudit.records.roles import ESTIMATED
from fairaudit.stats import Array
from fairaudit.tables.batch import combinations

LARGE_PEOPLE = 30
MAX_INTERSECTION_GROUPS = 10_000
#: Intersections get every metric, from the smallest up, while they have this many groups in all. The rest are crowded.
FULLY_MEASURED_GROUPS = 1_000


@dataclass(frozen=True, kw_only=True)
class Grouping:
    """How the user wants people to be grouped and compared."""

    adverse: bool
    #: The profile's rule: the most favored "large" group, the "highest" of all, or a "named" one.
    reference: str = "large"
    named: Mapping[str, Sequence[str]]
    exclude_below: float | None = None


def least_for_large(people: float) -> float:
    return max(LARGE_PEOPLE, round(people) / 50)


def build_groups(tally: Tally, reader: RowReader, grouping: Grouping, is_whole: bool) -> tuple[Group, list[Attribute]]:
    """Everyone, and the attributes: each column, then each pair of columns and all of them together."""
    scores, filled = (tally.score_sum, tally.score_squares), np.flatnonzero(tally.audited & (tally.people > 0))
    layers = np.array([counts_of(tally, grouping.adverse, people, *scores) for people in tally.layers])
    cells = Cells(tally, layers, counts_of(tally, grouping.adverse, np.ones(1)) if tally.clusters else np.zeros(0))
    if len(filled) > MAX_INTERSECTION_GROUPS < len(np.unique(combinations(tally.groups[filled]))):
        raise InputError(
            f"the sensitive columns together make more than {MAX_INTERSECTION_GROUPS:,} groups. "
            "Audit fewer columns at a time, or band the numeric ones: --sensitive age:25,40"
        )
    everyone = Group(
        attribute=None,
        name=None,
        _layers=cells.layers[..., filled].sum(axis=-1),
        _cells=cells,
        _members=filled,
        _load_rows=lambda: reader.rows,
        **position_in(cells.repeats([filled]), 0),
    )
    fewest = float(Fraction(str(grouping.exclude_below or 0)) * round(everyone.persons))
    least = max(least_for_large(everyone.persons), fewest)
    columns, form = dimensions(tally, reader), partial(_groups, cells, filled, reader=reader, least=least)
    found = {(column.name,): form([column]) for column in columns}
    if tally.probabilities is not None:
        found[ESTIMATED,] = estimated_groups(everyone, grouping.adverse, least)
    named = {name: _named(name, groups, grouping, is_whole) for (name,), groups in found.items()}
    attribute = partial(_attribute, named=named, grouping=grouping, fewest=fewest, is_whole=is_whole)
    attributes = [attribute(names, groups) for names, groups in found.items()]
    for column, cut in further_cuts(tally, reader):
        further = attribute((column,), form([cut]), named={}, is_whole=False)
        divisions = [[group.counts for group in one.groups] for one in attributes if one.columns == (column,)]
        if len(further.groups) == 2 and [group.counts for group in further.groups] not in divisions:
            attributes.append(replace(further, name=cut.name, is_further_cut=True))

    together = [*itertools.combinations(columns, 2), *([tuple(columns)] if len(columns) > 2 else [])]
    found = {tuple(column.name for column in some): form(some) for some in together}  # type: ignore[misc]
    sizes = sorted((len(groups), names) for names, groups in found.items())
    totals = itertools.accumulate(size for size, _ in sizes)
    crowded = {names for (_, names), total in zip(sizes, totals, strict=True) if total > FULLY_MEASURED_GROUPS}
    return everyone, attributes + [attribute(names, groups, names in crowded) for names, groups in found.items()]


def _groups(
    cells: Cells, filled: Array, columns: Sequence[Dimension], *, reader: RowReader, least: float
) -> list[Group]:
    """The groups that some of the sensitive columns make."""
    attribute = " & ".join(column.name for column in columns)
    of_rows = cache(lambda: _partition(np.column_stack([column.of_rows() for column in columns])))

    def load_rows(codes: tuple[int, ...]) -> Rows:
        return reader.rows.take(of_rows().get(codes, np.zeros(0, dtype=int)))

    of_cells = np.column_stack([column.of_cells[filled] for column in columns])
    partition = {codes: filled[run] for codes, run in _partition(of_cells).items()}
    if not partition:
        return []
    starts = np.cumsum([0, *map(len, partition.values())])[:-1]
    sums = np.add.reduceat(cells.layers[..., np.concatenate(list(partition.values()))], starts, axis=-1)
    repeats = cells.repeats(list(partition.values()))
    persons, names = (repeats.persons if repeats else sums[0, 0]).tolist(), [column.names for column in columns]
    ranked, ranks = next(((index, column.ranks) for index, column in enumerate(columns) if column.ranks), (0, None))
    groups: dict[str | None, Group] = {}
    for position, (codes, members) in enumerate(partition.items()):
        parts = tuple(map(list.__getitem__, names, codes)) or (UNKNOWN,)
        group = Group(
            attribute=attribute,
            name=" & ".join(parts),
            parts=parts,
            large=bool(codes) and persons[position] >= least,
            unknown=not codes,
            _seniority=ranks[codes[ranked]] if ranks and codes else 0,
            _layers=sums[..., position],
            _cells=cells,
            _members=members,
            _load_rows=partial(load_rows, codes),
            **position_in(repeats, position),
        )
        if groups.setdefault(group.name, group) is not group:
            raise InputError(f"two groups of '{attribute}' are both named '{group.name}'. Rename a value with & in it.")
    return list(groups.values())


def _partition(codes: Array) -> dict[tuple[int, ...], Array]:
    """The positions that share each combination of codes, in order. Those with an unknown code are under ()."""
    combined = np.where(np.minimum.reduce(list(codes.T)) < 0, -1, combinations(codes))
    order = np.argsort(combined, kind="stable")
    ordered = combined[order]
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1])[: len(codes)]).tolist()
    keys = [() if min(key) < 0 else tuple(key) for key in codes[order[starts]].tolist()]
    return {key: order[start:stop] for key, start, stop in zip(keys, starts, [*starts[1:], None], strict=False)}


def _named(attribute: str, groups: list[Group], grouping: Grouping, is_whole: bool) -> str | None:
    """The name of the user's reference group. A scope may have nobody of it, but the whole audit must."""
    names, chosen = [str(group.name) for group in groups if not group.unknown], set()
    for value in grouping.named.get(attribute, ()):
        if (found := spelling.find(value, names)) is not None:
            chosen.add(found)
        elif is_whole:
            raise InputError(f"nobody audited has {attribute} '{value}' (--reference). {did_you_mean(value, names)}")
    if len(chosen) > 1:
        raise InputError(f"'{attribute}' has two references, {' and '.join(sorted(chosen))}. Keep one.")
    return min(chosen, default=None)


def _attribute(
    columns: tuple[str, ...],
    every: list[Group],
    is_crowded: bool = False,
    *,
    named: Mapping[str, str | None],
    grouping: Grouping,
    fewest: float,
    is_whole: bool,
) -> Attribute:
    name, known = " & ".join(columns), [group for group in every if not group.unknown]
    chosen = next((group for group in known if group.parts == tuple(map(named.get, columns))), None)
    # A named reference is always compared, in an intersection or a scope too.
    is_kept = {group: group is chosen or not fewest or group.persons >= fewest for group in known}
    groups = [group for group in known if is_kept[group]]
    if is_whole and len(columns) == 1:
        if chosen and chosen.persons < fewest:
            raise InputError(
                f"--exclude-below {grouping.exclude_below} would leave out {chosen.name}, which --reference names for "
                f"'{name}'. Lower it, or name another reference."
            )
        if chosen is None and grouping.reference == "named" and len(groups) > 1:
            example = f"--reference '{name}={max(groups, key=lambda group: group.counts.people).name}'"
            raise InputError(f"this profile compares with a fixed group. Name one, for example: {example}")
    candidates = groups if "highest" in grouping.reference else [group for group in groups if group.large] or groups
    if protects_older := len(columns) == 1 and len({group._seniority for group in groups}) > 1:
        youngest = min(group._seniority for group in groups)
        candidates = [group for group in groups if group._seniority <= max(youngest, -1)]
    return Attribute(
        name=name,
        columns=columns,
        groups=tuple(groups),
        reference=chosen or max(candidates, key=_favor, default=None),
        reference_is_named=chosen is not None,
        unknown=next((group for group in every if group.unknown), None),
        excluded=tuple(group for group in known if not is_kept[group]),
        is_estimated=columns == (ESTIMATED,),
        is_crowded=is_crowded,
        protects_older=protects_older,
    )


def _favor(group: Group) -> tuple[float, float]:
    """How often a group gets the favorable decision. A tie goes to the bigger group."""
    counts = group.weighted
    return counts.favorable / counts.people if counts.people else -1, group.counts.people
