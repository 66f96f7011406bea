"""An audit's parts, put together once as its report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairaudit import spelling
from fairaudit.checks.acceptance import verdict_without, weigh
from fairaudit.checks.assessment import Assessment
from fairaudit.checks.baseline import refuse_another_audit, since
from fairaudit.checks.limits import applicable
from fairaudit.checks.verdicts import Reason
from fairaudit.config import Config
from fairaudit.datasets import Dataset
from fairaudit.evidence.evidence import Evidence
from fairaudit.evidence.groups import Attribute, Group
from fairaudit.formats import series
from fairaudit.profiles import Profile, find_profile
from fairaudit.report.building import subject
from fairaudit.report.building.cautions import cautions
from fairaudit.report.building.findings import find
from fairaudit.report.building.strata import strata_results, strata_tables
from fairaudit.schema import AttributeInfo, Failure, GroupInfo, PluginInfo, ProfileInfo, Report
from fairaudit.tables.sources import sha256

if TYPE_CHECKING:
    from fairaudit.mitigation.candidates import Compared
    from fairaudit.mitigation.study import Study

_version = cache(version)


@dataclass(frozen=True, kw_only=True, eq=False)
class Context:
    """What a report tells of an audit besides its figures."""

    #: The user's options, over any dataset's.
    config: Config
    profile: Profile
    dataset: Dataset | None
    engagement: dict[str, str]
    earlier: Report | None
    plugins: list[PluginInfo]
    failures: Sequence[Failure]
    cautions: Sequence[str]


def compose(
    evidence: Evidence, found: Assessment, study: Study | None, context: Context, compared: Compared | None
) -> Report:
    """The verdict stays that of the audited system, whatever the study of alternatives found."""
    words, scopes = subject.wording(evidence, context.config.wording), study.scopes if study else {}
    scopes = {**scopes, **(compared.scopes if compared else {})}
    described = subject.describe(evidence, context.dataset, words, context.engagement.get("system"))
    attributes = [_attribute(attribute, evidence, found) for attribute in evidence.attributes]
    settings, parts = _settings(context, evidence, list(compared.scopes) if compared else []), [found, *scopes.values()]
    if context.earlier:
        refuse_another_audit(context.earlier, described, settings)
    failures = _failures([*context.failures, *found.failures, *(study.failures if study else ())], scopes)
    accepted = weigh(context.config.accepted, found, date.today())
    return Report(
        fairaudit_version=_version("fairaudit-framework"),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        verdict=found.verdict,
        complete=not failures,
        headline=_headline(found, attributes, evidence),
        subject=described,
        rows=subject.account(evidence, "rows"),
        people=subject.account(evidence, "people"),
        profile=_profile(context, evidence),
        engagement=context.engagement,
        checks=found.checks,
        findings=find(found.verdicts, words, evidence.records.prepared.ages),
        strata=strata_results(found.verdicts) if evidence.roles.strata else [],
        cautions=[*cautions(evidence, found, words), *(caution.text for caution in found.cautions), *context.cautions],
        not_assessed=found.not_assessed,
        failures=failures,
        attributes=attributes,
        metrics=[metric.describe() for metric in dict.fromkeys(metric for part in parts for metric in part.metrics)],
        measurements=[measurement for part in parts for measurement in part.measurements],
        charts=found.charts,
        tables=found.tables + (strata_tables(found.verdicts) if evidence.roles.strata else []),
        waterfalls=found.waterfalls,
        mitigation=study and study.mitigation,
        candidates=compared.candidates if compared else None,
        baseline=context.earlier and since(context.earlier, found, accepted),
        accepted=[acceptance for acceptance, _ in accepted],
        verdict_if_accepted=verdict_without(accepted, found),
        settings=settings,
        plugins=context.plugins,
    )


def _failures(own: list[Failure], scopes: Mapping[str, Assessment]) -> list[Failure]:
    """A metric that is broken for every model is named once."""
    failures = {failure.name: failure for failure in own}
    for model, scope in scopes.items():
        for failure in scope.failures:
            failures.setdefault(failure.name, Failure(name=failure.name, error=f"{failure.error} on {model}"))
    return list(failures.values())


def _profile(context: Context, evidence: Evidence) -> ProfileInfo:
    profile, fields = context.profile, context.profile.model_dump()
    fields["reference"] = profile.reference.removesuffix("-unless-named")
    fields["sha256"] = sha256(find_profile(context.config.profile))
    fields["sections"] = [section.model_dump() for section in applicable(profile.sections, evidence)]
    if summary := profile.public_summary:
        required = summary.required + ["exclusion_reason"] * any(one.excluded for one in evidence.attributes)
        words = {word for attribute in evidence.singles for word in spelling.words(attribute.name)}
        details = [f"engagement.{name}" for name in required if name not in context.engagement]
        lacking = [" or ".join(names) for names in summary.columns if not words & set(names)]
        fields["public_summary"]["missing"] = details + [f"a sensitive column named for {names}" for names in lacking]
    return ProfileInfo.model_validate(fields)


def _attribute(attribute: Attribute, evidence: Evidence, assessment: Assessment) -> AttributeInfo:
    verdict, verdicts = assessment.by_attribute[attribute]
    unsettled = {found.group for found in verdicts if found.verdict == "inconclusive"}
    unsettled -= {found.group for found in verdicts if found.reason <= Reason.LEAD}
    columns, excluded = evidence.records.having("group"), set(attribute.excluded)
    categories = {column.name: evidence.tally.coding.groups[column.key] for column in columns}.get(attribute.name)

    def describe(group: Group) -> GroupInfo:
        persons = group.persons if evidence.has_repeats else None
        kind = {"large": group.large, "unknown": group.unknown, "excluded": group in excluded}
        return GroupInfo(name=str(group.name), parts=list(group.parts), n=group.counts.people, persons=persons, **kind)

    return AttributeInfo(
        name=attribute.name,
        columns=list(attribute.columns),
        groups=list(map(describe, attribute.counted)),
        reference=attribute.reference.name if attribute.reference else None,
        reference_is_named=attribute.reference_is_named,
        protects_older=attribute.protects_older,
        estimated=attribute.is_estimated,
        crowded=attribute.is_crowded,
        verdict=verdict,
        too_small=[str(group.name) for group in attribute.groups if group in unsettled and not group.large],
        unknown_values=sorted(filter(None, categories.unknown.values())) if categories else [],
        merged_spellings=categories.merged if categories else {},
    )


def _headline(found: Assessment, attributes: list[AttributeInfo], evidence: Evidence) -> str:
    singles, checks = [attribute for attribute in attributes if len(attribute.columns) == 1], found.checks
    every = {1: "", 2: ", on both checks"}.get(len(checks), f", on all {len(checks)} checks")
    if found.verdict == "not-assessed":
        return "None of the profile's checks could be made, so this audit has no verdict."
    if found.verdict == "fail":
        failed = sum(check.verdict == "fail" for check in checks)
        which = every if failed == len(checks) else f", on {failed} of {len(checks)} checks"
        where = [attribute.name for attribute in singles if attribute.verdict == "fail"]
        where = where or [attribute.name for attribute in attributes if attribute.verdict == "fail"]
        return f"Differences by {series(where)} are past the limit and too large to be chance{which}."
    if found.verdict == "pass":
        names = series([attribute.name for attribute in singles])
        return f"Differences by {names} are within the limit for every group large enough to judge{every}."
    counts = evidence.everyone.counts
    if not counts.favorable or not counts.unfavorable:
        return "Everyone got the same decision, so the checks show nothing."
    if found.rests_on_median:
        return (
            "No check failed, but only the split at the median was checked, and that cannot show that scores are alike."
        )
    if open_ := [attribute.name for attribute in singles if attribute.verdict != "pass"]:
        return f"No check failed, but the data cannot rule out differences by {series(open_)} that are past the limit."
    return "No check failed, but some that the profile asks for could not be made."


def _settings(context: Context, evidence: Evidence, candidates: list[str]) -> dict[str, Any]:
    """The options that shape the result. A path is cut to its name, since reports leave the organisation."""
    config = context.config
    left_out = {"data", "model", "candidate", "out", "format", "engagement", "accepted", "baseline", "templates"}
    shown: dict[str, Any] = {"data": context.dataset.name if context.dataset else evidence.records.table.name}
    shown |= {"model": evidence.model.name} if evidence.model else {}
    shown |= {"profile": Path(config.profile).name}
    shown |= {"candidate": candidates} if candidates else {}
    settings = config.model_dump(mode="json", exclude={*left_out, "profile"}, exclude_defaults=True)
    return shown | settings | {"task": evidence.roles.task, "seed": config.seed}
