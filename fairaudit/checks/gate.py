"""Whether an audit stops a build. It depends on the report alone, so a stored one gives the same answer."""

from enum import IntEnum

from fairaudit.schema import Report

_STOPS = {"worse": (), "fail": ("fail",), "inconclusive": ("fail", "inconclusive")}


class ExitCode(IntEnum):
    RAN = 0
    GATE_TRIPPED = 1
    BAD_INPUT = 2
    INCOMPLETE = 3


def trips(report: Report) -> bool:
    """Under the report's own --fail-on."""
    gate, worsened = report.settings.get("fail_on"), report.baseline is not None and report.baseline.worsened
    lapsed = any(acceptance.status in ("expired", "exceeded") for acceptance in report.accepted)
    verdict = report.verdict_if_accepted or report.verdict
    return gate is not None and (worsened or lapsed or verdict in ("not-assessed", *_STOPS[gate]))


def exit_code(report: Report) -> ExitCode:
    if not report.complete:
        return ExitCode.INCOMPLETE
    return ExitCode.GATE_TRIPPED if trips(report) else ExitCode.RAN
