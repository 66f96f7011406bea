"""Putting an audit's parts together as the one record that every report is drawn from."""

import os
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fairaudit import spelling
from fairaudit.checks.assessment import Assessment
from fairaudit.checks.cautions import cautions
from fairaudit.checks.findings import find
from fairaudit.checks.limits import applicable
from fairaudit.checks.strata import strata_results, strata_tables
from fairaudit.checks.verdicts import combine
from fairaudit.config import Config
from fairaudit.datasets import Dataset
from fairaudit.evidence.gathering import Evidence
from fairaudit.evidence.groups import Attribute
from fairaudit.formats import series
from fairaudit.profiles import find_profile
from fairaudit.records.system import System
from fairaudit.registry import Registry
from fairaudit.results import subject
from fairaudit.schema import AttributeInfo, CheckInfo, GroupInfo, ProfileInfo, Report
from fairaudit.tables.opening import sha256


def compose(
    system: System,
    evidence: Evidence,
    found: Assessment,
    dataset: Dataset | None,
    registry: Registry,
    engagement: dict[str, str],
) -> Report:
    words = subject.wording(evidence)
    attributes = [_attribute(each, evidence, found) for each in evidence.attributes]
    checks = [
        CheckInfo(
            metric=limit.metric.name,
            at_least=limit.at_least,
            at_most=limit.at_most,
            verdict=combine([each for each in found.rulings if each.trial.limit is limit], evidence.singles, evidence),
        )
        for limit in found.limits
    ]
    failures = registry.failures + found.failures
    return Report(
        fairaudit_version=_version(),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        verdict=found.verdict,
        complete=not failures,
        headline=_headline(found, checks, attributes, evidence),
        subject=subject.describe(system, evidence, dataset, words),
        rows=subject.account(system, evidence, "rows"),
        people=subject.account(system, evidence, "people"),
        profile=_profile(system, engagement, evidence),
        engagement=engagement,
        checks=checks,
        findings=find(found.rulings, words),
        strata=strata_results(found.rulings),
        cautions=[*cautions(evidence, found.rulings, words), *(each.text for each in found.cautions)],
        not_assessed=found.not_assessed,
        failures=failures,
        attributes=attributes,
        metrics=found.metrics,
        measurements=found.measurements,
        charts=found.charts,
        tables=found.tables + strata_tables(found.rulings),
        settings=_settings(evidence.config, system),
        plugins=registry.plugins,
    )


@cache
def _version() -> str:
    return version("fairaudit-framework")


def _profile(system: System, engagement: dict[str, str], evidence: Evidence) -> ProfileInfo:
    profile = system.profile
    fields = profile.model_dump()
    fields["sha256"] = sha256(find_profile(system.config.profile))
    fields["sections"] = [each.model_dump() for each in applicable(profile.sections, evidence)]
    if summary := profile.public_summary:
        required = summary.required + ["exclusion_reason"] * any(each.excluded for each in evidence.attributes)
        words = {word for each in evidence.singles for word in spelling.words(each.name)}
        fields["public_summary"]["missing"] = [f"engagement.{name}" for name in required if name not in engagement] + [
            f"a sensitive column named for {' or '.join(names)}" for names in summary.columns if not words & set(names)
        ]
    return ProfileInfo.model_validate(fields)


def _attribute(attribute: Attribute, evidence: Evidence, found: Assessment) -> AttributeInfo:
    rulings = [each for each in found.rulings if each.trial.attribute is attribute]
    unsettled = {each.group for each in rulings if each.verdict == "inconclusive"}
    unsettled -= {each.group for each in rulings if each.verdict == "fail"}
    spellings = {
        each.column: names.merged
        for each, names in zip(evidence.roles.sensitive, evidence.tally.categories, strict=True)
    }
    return AttributeInfo(
        name=attribute.name,
        columns=list(attribute.columns),
        groups=[
            GroupInfo(
                name=str(each.name),
                parts=list(each.parts),
                n=each.counts.people,
                large=each.large,
                unknown=each.unknown,
                excluded=each in attribute.excluded,
            )
            for each in attribute.counted
        ],
        reference=attribute.reference.name if attribute.reference else None,
        reference_is_named=attribute.reference_is_named,
        estimated=attribute.is_estimated,
        verdict=combine(rulings, [attribute], evidence),
        too_small=[str(each.name) for each in attribute.groups if each in unsettled and not each.large],
        merged_spellings=spellings.get(attribute.name, {}),
    )


def _headline(found: Assessment, checks: list[CheckInfo], attributes: list[AttributeInfo], evidence: Evidence) -> str:
    singles = [each for each in attributes if len(each.columns) == 1]
    every = {1: "", 2: ", on both checks"}.get(len(checks), f", on all {len(checks)} checks")
    if found.verdict == "not-assessed":
        return "None of the profile's checks could be made, so this audit has no verdict."
    if found.verdict == "fail":
        failed = sum(check.verdict == "fail" for check in checks)
        which = every if failed == len(checks) else f", on {failed} of {len(checks)} checks"
        where = [each.name for each in singles if each.verdict == "fail"]
        where = where or [each.name for each in attributes if each.verdict == "fail"]
        return f"Differences by {series(where)} are past the limit and too large to be chance{which}."
    if found.verdict == "pass":
        names = series([each.name for each in singles])
        return f"Differences by {names} are within the limit for every group large enough to judge{every}."
    counts = evidence.everyone.counts
    if not counts.favorable or not counts.unfavorable:
        return "Everyone got the same decision, so the checks show nothing."
    if open_ := [each.name for each in singles if each.verdict != "pass"]:
        return f"No check failed, but the data cannot rule out differences by {series(open_)} that are past the limit."
    return "No check failed, but a broken plugin kept some from being made."


def _settings(config: Config, system: System) -> dict[str, Any]:
    """The options that shape the result. A path is cut to its name, since reports leave the organisation."""
    settings = config.model_dump(
        mode="json",
        exclude={"data", "model", "out", "format", "engagement", "baseline", "templates"},
        exclude_defaults=True,
    )
    names = {"data": config.data, "model": config.model, "profile": config.profile}
    stand_ins = {"data": system.records.name, "model": system.model and system.model.name}
    shown = {
        option: Path(value).name if isinstance(value, str | os.PathLike) else stand_ins[option]
        for option, value in names.items()
        if value is not None
    }
    return shown | settings | shown | {"task": system.roles.task, "seed": config.seed}
