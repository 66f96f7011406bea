"""The strata that were checked one by one."""

from collections.abc import Sequence

from fairaudit.checks.verdicts import GroupVerdict
from fairaudit.schema import Column, StratumResult, Table


def strata_results(verdicts: Sequence[GroupVerdict]) -> list[StratumResult]:
    """For each group, every stratum against the reference, and the one that decided its verdict."""
    tests = [part for found in verdicts if found.against_reference for part in found.against_reference.parts]
    return [
        StratumResult(
            metric=test.limit.metric.name,
            attribute=str(test.group.attribute),
            group=str(test.group.name),
            against=str(test.other.name),
            stratum=test.group.stratum,
            value=test.value,
            low=test.contrast.estimate.low,
            high=test.contrast.estimate.high,
            p_holm=test.p_holm,
        )
        for test in dict.fromkeys(tests + [found.test for found in verdicts])
        if test.group.stratum
    ]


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
        tables[metric.hypothesis, found.group] = Table(
            metric=metric.name,
            attribute=found.attribute.name,
            title=f"{test.group.name} against {test.other.name} in each stratum",
            note="The strata disagree too much for one figure, so each is also checked alone, in both directions.",
            columns=[
                Column(title="Stratum"),
                Column(title=f"{test.group.name}: people", unit="people"),
                Column(title=f"{test.group.name}: {metric.of.title.lower()}", unit=metric.of.unit),
                Column(title=f"{test.other.name}: people", unit="people"),
                Column(title=f"{test.other.name}: {metric.of.title.lower()}", unit=metric.of.unit),
                Column(title="Value", unit=metric.unit),
                Column(title="Holm p", unit="p-value"),
            ],
            rows=rows,
        )
    return list(tables.values())
