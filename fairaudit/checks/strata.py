"""The strata that were checked one by one."""

from fairaudit.checks.verdicts import Ruling
from fairaudit.schema import Column, StratumResult, Table


def strata_results(rulings: list[Ruling]) -> list[StratumResult]:
    """For each group, every stratum against the reference, and the one that decided its verdict."""
    trials = [each for ruling in rulings if ruling.against_reference for each in ruling.against_reference.strata or ()]
    return [
        StratumResult(
            metric=trial.limit.metric.name,
            attribute=trial.attribute.name,
            group=str(trial.group.name),
            against=str(trial.other.name),
            stratum=trial.stratum,
            value=trial.contrast.estimate.value,
            low=trial.contrast.estimate.low,
            high=trial.contrast.estimate.high,
            p_holm=trial.p_holm,
        )
        for trial in dict.fromkeys(trials + [ruling.trial for ruling in rulings])
        if trial.stratum
    ]


def strata_tables(rulings: list[Ruling]) -> list[Table]:
    """One for each pair whose strata disagree, under the first check on that question."""
    tables = {}
    for trial in filter(None, (ruling.against_reference for ruling in rulings)):
        metric = trial.limit.metric
        if not trial.strata or trial.attribute.is_intersection or trial.hypothesis in tables:
            continue
        tables[trial.hypothesis] = Table(
            metric=metric.name,
            attribute=trial.attribute.name,
            title=f"{trial.group.name} against {trial.other.name} in each stratum",
            note="The strata disagree too much for one figure, so each is also checked alone, in both directions.",
            columns=[
                Column(title="Stratum"),
                Column(title=f"{trial.group.name}: people", unit="people"),
                Column(title=f"{trial.group.name}: {metric.of.title.lower()}", unit=metric.of.unit),
                Column(title=f"{trial.other.name}: people", unit="people"),
                Column(title=f"{trial.other.name}: {metric.of.title.lower()}", unit=metric.of.unit),
                Column(title="Value", unit=metric.unit),
                Column(title="Holm p", unit="p-value"),
            ],
            rows=[
                [
                    each.stratum,
                    contrast.own.n,
                    contrast.own.value,
                    contrast.other.n,
                    contrast.other.value,
                    contrast.estimate.value,
                    each.p_holm,
                ]
                for each in sorted(trial.strata, key=lambda each: each.p_holm if each.p_holm < 1 else 1)
                if (contrast := each.contrast).own.defined and contrast.other.defined
            ],
        )
    return list(tables.values())
