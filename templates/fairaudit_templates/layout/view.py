"""The report's contents, looked up and arranged for the templates."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from fairaudit.formats import number
from fairaudit.schema import (
    AttributeInfo,
    Bar,
    Chart,
    CheckInfo,
    GroupInfo,
    Measurement,
    MetricInfo,
    Report,
    SectionInfo,
    Series,
    Shift,
    Table,
    Waterfall,
)
from fairaudit_templates.layout.axis import Axis

Figure = Chart | Table | Waterfall
#: A longer table shows its failures and its largest groups. report.json has the rest.
MOST_ROWS = 40
MOST_SERIES = 6
ENGAGEMENT = {
    "organisation": "Organisation",
    "system": "System",
    "auditor": "Auditor",
    "audit_date": "Date of the audit",
    "first_use_date": "Date of first use",
    "data_period": "Period of the data",
    "data_source": "Source of the data",
    "data_explanation": "Explanation of the data",
    "test_data_reason": "Why test data was used, and how it was made",
    "exclusion_reason": "Why small groups were excluded",
    "limits_set_on": "Date on which the limits were set",
}


@dataclass(frozen=True)
class Row:
    group: GroupInfo
    value: Measurement
    #: For a comparison, the measurement that it compares.
    rate: Measurement | None
    is_reference: bool
    #: For a like-for-like comparison, the figure that ignores the strata.
    pooled: Measurement | None


@dataclass(frozen=True)
class Block:
    """One metric for one attribute's groups: a table with a chart in it."""

    metric: MetricInfo
    rate: MetricInfo | None
    check: CheckInfo | None
    rows: list[Row]
    omitted: int
    axis: Axis


class View:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.metrics = {metric.name: metric for metric in report.metrics}
        self.checks = {check.metric: check for check in report.checks}
        self.attributes = {attribute.name: attribute for attribute in report.attributes}
        self.singles = [attribute for attribute in report.attributes if len(attribute.columns) == 1]
        self.intersections = [attribute for attribute in report.attributes if len(attribute.columns) > 1]
        whole = [found for found in report.measurements if not found.scope]
        self._values = {(found.model, found.metric, found.attribute, found.group): found for found in whole}

    def value(
        self, metric: str | None, attribute: str | None, group: str | None, model: str = "audited"
    ) -> Measurement | None:
        return self._values.get((model, metric or "", attribute, group))

    def block(
        self, metric: str, attribute: AttributeInfo, most: int = MOST_ROWS, keep: tuple[str, ...] = ()
    ) -> Block | None:
        info, check = self.metrics[metric], self.checks.get(metric)
        rows = [
            Row(
                group,
                value,
                self.value(info.rate, attribute.name, group.name),
                group.name == attribute.reference,
                self.value(info.pooled, attribute.name, group.name),
            )
            for group in attribute.groups
            if (value := self.value(metric, attribute.name, group.name))
        ]
        if not rows or not (info.drawn or check):
            return None
        ranked = sorted(
            rows,
            key=lambda row: (
                row.group.name not in keep,
                not row.is_reference,
                row.value.verdict != "fail",
                -row.group.n,
            ),
        )
        chosen = {row.group.name for row in ranked[:most]}
        shown = [row for row in rows if row.group.name in chosen]
        marks = [info.parity, *([check.at_least, check.at_most] if check else [])]
        axis = self.axis([row.value for row in shown], info, marks)
        return Block(info, self.metrics.get(info.rate or ""), check, shown, len(rows) - len(shown), axis)

    @staticmethod
    def axis(values: list[Measurement], metric: MetricInfo, marks: list[float | None]) -> Axis:
        bounds = [bound for found in values for bound in (found.low, found.high)]
        return Axis.covering([*(found.value for found in values), *marks], metric.unit, bounds)

    @cached_property
    def sections(self) -> list[str]:
        """The titles of the sections that metrics ask for."""
        shown = {found.metric for found in self.report.measurements if found.model == "audited"}
        shown |= {figure.metric for figure in self._figures}
        return list(
            dict.fromkeys(metric.section for metric in self.report.metrics if metric.section and metric.name in shown)
        )

    def blocks(self, attribute: AttributeInfo, checked: bool, section: str | None = None) -> list[Block]:
        others = [
            name
            for name, metric in self.metrics.items()
            if name not in self.checks and metric.section == section and name not in self._in_requirements
        ]
        names = list(self.checks) if checked else others
        return [block for name in names if (block := self.block(name, attribute))]

    @cached_property
    def _in_requirements(self) -> set[str]:
        """The specialists' metrics that a profile's section shows, and that the other sections need not repeat."""
        shown = {name for section in self.report.profile.sections for name in section.metrics}
        return {name for name in shown & self.metrics.keys() if self.metrics[name].on_request}

    def columns(self, section: SectionInfo, attribute: AttributeInfo) -> list[MetricInfo]:
        """A section's metrics that have a value for some group."""
        return [
            self.metrics[name]
            for name in section.metrics
            if any(self.value(name, attribute.name, group.name) for group in attribute.groups)
        ]

    def has_counts(self, metric: MetricInfo, attribute: AttributeInfo) -> bool:
        """Whether it is a count out of the whole group."""
        values = [(self.value(metric.name, attribute.name, group.name), group) for group in attribute.groups]
        return all(value is not None and value.count is not None and value.n == group.n for value, group in values)

    def has_blocks(self, metric: str) -> bool:
        return any(found.metric == metric and found.group for found in self.report.measurements)

    @property
    def engagement(self) -> list[tuple[str, str]]:
        return [
            (title, self.report.engagement[name])
            for name, title in ENGAGEMENT.items()
            if name in self.report.engagement
        ]

    @property
    def shifts(self) -> list[Shift]:
        """The significant changes, then the other comparisons within single attributes."""
        shifts = self.report.baseline.shifts if self.report.baseline else []
        singles = {attribute.name for attribute in self.singles}
        chosen = [shift for shift in shifts if shift.change or shift.attribute in singles]
        return sorted(chosen, key=lambda shift: (shift.change != "worse", shift.change is None))[:MOST_ROWS]

    def summaries(self, attribute: str | None, section: str | None = None) -> list[tuple[MetricInfo, Measurement]]:
        """The figures for a whole attribute or, with None, for everyone."""
        metrics = [metric for metric in self.report.metrics if metric.section == section and metric.drawn]
        return [(metric, value) for metric in metrics if (value := self.value(metric.name, attribute, None))]

    @cached_property
    def _figures(self) -> list[Figure]:
        return [*self.report.waterfalls, *self.report.tables, *self.report.charts]

    def figures(self, metric: str | None, attribute: str | None, section: str | None = None) -> list[Figure]:
        """A metric's tables and charts or, with None, those of the metrics that have no block to stand beside."""
        found = [
            figure
            for figure in self._figures
            if figure.attribute == attribute and (metric or self.metrics[figure.metric].section == section)
        ]
        if metric or attribute is None:
            return [
                figure
                for figure in found
                if figure.metric == metric or not (metric or figure.metric in self._in_requirements)
            ]
        found = [figure for figure in found if figure.metric not in self._in_requirements]
        return [figure for figure in found if not self.block(figure.metric, self.attributes[attribute])]

    def lines(self, chart: Chart) -> tuple[list[Series], Axis, Axis]:
        """The series of the largest groups, and the two axes."""
        attribute = self.attributes.get(chart.attribute or "")
        sizes = {group.name: group.n for group in attribute.groups} if attribute else {}
        drawn = sorted((line for line in chart.series if line.points), key=lambda line: -sizes.get(line.name, 0))[
            :MOST_SERIES
        ]
        points = [point for line in drawn for point in line.points] + chart.guide
        x = Axis.covering([point.x for point in points], chart.x_unit, steps=6)
        return drawn, x, Axis.covering([point.y for point in points], chart.y_unit)

    @staticmethod
    def waterfall(chart: Waterfall) -> tuple[list[tuple[Bar, float]], Axis]:
        """Each bar with where it starts, the total last, and the axis."""
        starts = accumulate((bar.value for bar in chart.bars), initial=0.0)
        bars = [*zip(chart.bars, starts, strict=False), (chart.total, 0.0)]
        bounds = [start + end for bar, start in bars for end in (bar.low, bar.high) if end is not None]
        return bars, Axis.covering([0, *(start + bar.value for bar, start in bars)], chart.unit, bounds)

    def limit(self, metric: str) -> str:
        check, unit = self.checks[metric], self.metrics[metric].unit
        sides = [("at least", check.at_least), ("at most", check.at_most)]
        return " and ".join(f"{side} {number(bound, unit)}" for side, bound in sides if bound is not None)

    @cached_property
    def packages(self) -> dict[tuple[str | None, str | None], list[str]]:
        """The plugins' names, by package and version."""
        packages = defaultdict(list)
        for plugin in self.report.plugins:
            packages[plugin.package, plugin.version].append(plugin.name)
        return packages
