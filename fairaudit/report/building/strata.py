"""The strata that were checked one by one."""

from collections.abc import Sequence

from fairaudit.checks.verdicts import GroupVerdict
from fairaudit.schema import Column, PairResult, Table


def strata_results(verdicts: Sequence[GroupVerdict]) -> list[PairResult]:
    """For each group, every stratum against the reference, and the one that decided its verdict."""
    tests = [part for found in verdicts if found.against_reference for part in found.against_reference.parts]
    return [test.describe() for test in dict.fromkeys(tests + [found.test for found in verdicts]) if test.group.stratum]


def strata_tables(verdicts: Sequence[GroupVerdict]) -> list[Table]:
    """One for each pair whose strata disagree, under the first check on that question."""
    tables = {}
    for found in verdicts:
        test, metric = found.against_reference, found.test.limit.metric
        if not test or found.attribute.is_intersection or (metric.hypothesis, found.group) in tables or not test.parts:
            continue
        rows: list[list[str | float | None]] = []
        for part in sorted(test.parts, key=lambda part: part.p_holm if part.p_holm < 1 else 1):
            own, other = part.contrast.own, part.contrast.other
            if own.defined and other.defined:
                rows.append([part.group.stratum, own.n, own.value, other.n, other.value, part.value, part.p_holm])
        columns = [Column(title="Stratum")]
        for name in (test.group.name, test.other.name):
            columns.append(Column(title=f"{name}: people", unit="people"))
            columns.append(Column(title=f"{name}: {metric.of.title.lower()}", unit=metric.of.unit))
        tables[metric.hypothesis, found.group] = Table(
            metric=metric.name,
            attribute=found.attribute.name,
            title=f"{test.group.name} against {test.other.name} in each stratum",
            note="The strata disagree too much for one figure, so each is also checked alone, in both directions.",
            columns=[*columns, Column(title="Value", unit=metric.unit), Column(title="Holm p", unit="p-value")],
            rows=rows,
        )
    return list(tables.values())
