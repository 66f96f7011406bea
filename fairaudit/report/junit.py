"""The checks as JUnit XML, which CI servers display as tests."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from fairaudit.checks.gate import trips
from fairaudit.formats import number
from fairaudit.schema import Report

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def render_junit(report: Report) -> bytes:
    """A case for the verdict, and one for each group under each check. What is open or accepted is skipped."""
    suite = Element("testsuite", name="fairaudit", timestamp=report.created.partition("+")[0])

    def case(group: str, name: str, outcome: str | None, message: str) -> None:
        element = SubElement(suite, "testcase", classname=_NOT_XML.sub("?", group), name=_NOT_XML.sub("?", name))
        if outcome:
            SubElement(element, outcome, message=_NOT_XML.sub("?", message))

    outcomes = {"pass": None, "fail": "failure"}
    verdict = "accepted" if report.verdict_if_accepted not in (None, "fail") else report.verdict
    case("audit", "verdict", "failure" if trips(report) else outcomes.get(verdict, "skipped"), report.headline)
    if report.baseline:
        case("audit", "baseline", "failure" if report.baseline.worsened else None, report.baseline.conclusion)
    for failure in report.failures:
        case("plugins", failure.name, "error", failure.error)
    units = {metric.name: metric.unit for metric in report.metrics}
    accepted = {subject: acceptance.sentence for acceptance in report.accepted for subject in acceptance.covers}
    for found in report.measurements:
        if found.verdict and found.model == "audited":
            excuse = accepted.get((found.metric, str(found.attribute), str(found.group)))
            message = excuse or found.note or number(found.value, units[found.metric])
            outcome = "skipped" if excuse else outcomes.get(found.verdict, "skipped")
            case(found.metric, f"{found.attribute}: {found.group}", outcome, message)
    suite.set("tests", str(len(suite)))
    for attribute, tag in [("failures", "failure"), ("errors", "error"), ("skipped", "skipped")]:
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))
