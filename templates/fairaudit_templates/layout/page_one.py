"""What goes on page 1, and how much of it fits."""

from collections import defaultdict
from dataclasses import replace
from itertools import accumulate

from fairaudit.formats import series
from fairaudit.schema import Finding
from fairaudit_templates.layout.view import Block, View

#: Roughly the lines of text that fit on page 1 below the verdict, and the characters in each.
PAGE_ONE_LINES = 33
LINE = 95


def unassessed(view: View) -> list[str]:
    """For page 1: what was broken, which checks could not be made, and who was too few to judge."""
    report = view.report
    lines = [f"The plugin {failure.name} {failure.error}" for failure in report.failures[:2]]
    if len(report.failures) > 2:
        lines.append(f"{len(report.failures) - 2} more plugins failed. The last section names them.")
    reasons: defaultdict[str, list[str]] = defaultdict(list)
    for metric in report.not_assessed:
        if metric.checked:
            reasons[metric.reason].append(metric.title.lower())
    lines += [f"Not checked: {series(titles)}. {reason}" for reason, titles in reasons.items()]
    for section in report.profile.sections:
        skipped = [metric.reason for metric in report.not_assessed if metric.name in section.metrics]
        if skipped and not view.metrics.keys() & set(section.metrics) and skipped[0] not in reasons:
            lines.append(f"Not assessed: {section.title}. {skipped[0]}")
    small = [f"{series(single.too_small, 5)} ({single.name})" for single in view.singles if single.too_small]
    combined = [name for single in view.intersections for name in single.too_small]
    if combined:
        small.append(
            series(combined, 3)
            if len(combined) < 3
            else f"{len(combined):,} combinations of groups, such as {combined[0]}"
        )
    return lines + ([f"Too small to judge: {'; '.join(small)}."] if small else [])


def failing(view: View) -> str:
    """Every failing group by its attribute, in the order of the findings."""
    order = {(found.attribute, found.group): rank for rank, found in reversed([*enumerate(view.report.findings)])}
    failed = [found for found in view.report.measurements if found.verdict == "fail" and found.model == "audited"]
    names: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for found in sorted(failed, key=lambda found: order.get((str(found.attribute), str(found.group)), len(order))):
        names[str(found.attribute)][str(found.group)] = None
    singles = [name for name in names if len(view.attributes[name].columns) == 1]
    parts = [f"{_as_many_as_fit(list(names[name]), 6 * LINE / len(singles))} ({name})" for name in singles]
    combined = [group for name in names if name not in singles for group in names[name]]
    return "; ".join(parts + ([f"in combination, {_as_many_as_fit(combined, 3 * LINE, ', ')}"] if combined else []))


def _as_many_as_fit(names: list[str], characters: float, last: str = " and ") -> str:
    fitting = max(sum(length <= characters for length in accumulate(len(name) + 2 for name in names)), 1)
    if len(names) > fitting + 1:
        return series(names, fitting + 1)
    return last.join(filter(None, [", ".join(names[:-1]), names[-1]]))


def explanation(view: View) -> str | None:
    """What drives the gap, for the first attribute among the leading findings of which that is known."""
    findings = view.report.findings
    summaries = {chart.attribute: chart.summary for chart in reversed(view.report.waterfalls) if chart.summary}
    leading = [view.attributes[finding.attribute] for finding in findings if finding.verdict == findings[0].verdict]
    return next((summaries[name] for attribute in leading for name in attribute.columns if name in summaries), None)


def page_one(view: View) -> tuple[list[Finding], Block | None]:
    """As many findings as fit on the page beside the chart of the first."""
    report = view.report
    findings = [finding for finding in report.findings if finding.verdict == report.findings[0].verdict][:4]
    first = findings[0] if findings else None
    metric = first.metric if first else next(iter(view.checks), None) or next(iter(view.metrics), None)
    attribute = (
        view.attributes[first.attribute] if first else max(view.singles, key=lambda single: len(single.groups) > 1)
    )
    notes = [*report.cautions, *unassessed(view), report.subject.title, report.subject.outcome, report.headline]
    notes += [text for part in (report.mitigation, report.baseline) if part for text in ("", part.conclusion)]
    notes += [""] * bool(report.accepted) + [acceptance.sentence for acceptance in report.accepted]
    notes += filter(
        None, [failing(view), explanation(view), report.profile.notice, report.engagement.get("logo") and "logo"]
    )
    room = PAGE_ONE_LINES + 5 - sum(len(note) // LINE + 1.2 for note in notes)
    for most in range(9, 1, -1):
        block = view.block(metric, attribute, most, (first.group, first.against) if first else ()) if metric else None
        if block and sum(len(single.groups) for single in view.singles) <= most and attribute in view.singles:
            block = _across_attributes(view, block)
        chart = 5 + sum(1.2 + len(row.group.name) // 24 for row in block.rows) if block else 0
        costs = [
            len(finding.sentence) // (LINE - 10)
            + 2.7
            + len(series(finding.other_groups, 3) + series(finding.failing_strata, 8)) / LINE
            + (finding.unknown_low is not None)
            for finding in findings
        ]
        fitting = sum(sum(costs[: count + 1]) <= room - chart for count in range(len(costs)))
        if fitting >= min(len(findings), 2) and room >= chart:
            break
    else:
        block = block if room >= chart + sum(costs[:1]) else None
    return findings[: max(fitting, 1)], block


def _across_attributes(view: View, block: Block) -> Block:
    """The same check for every single attribute, on one axis."""
    rows = [row for single in view.singles if (other := view.block(block.metric.name, single)) for row in other.rows]
    marks = [block.metric.parity, *([block.check.at_least, block.check.at_most] if block.check else [])]
    return replace(block, rows=rows, axis=view.axis([row.value for row in rows], block.metric, marks))
