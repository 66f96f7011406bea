"""Intersections laid out as heat maps."""

from collections import defaultdict
from dataclasses import dataclass

from fairaudit.schema import AttributeInfo
from fairaudit_templates.layout.view import MOST_ROWS, Block, Row, View

HEAT_MAP_COLUMNS = 6


@dataclass(frozen=True)
class HeatMap:
    block: Block
    columns: list[str]
    rows: dict[str, dict[str, Row]]


def heat_maps(view: View, attribute: AttributeInfo) -> list[HeatMap]:
    """A map for each check, or for the first alone where there are many groups. Wide maps are cut in parts."""
    names = list(view.checks) or [metric.name for metric in view.report.metrics if metric.parity is not None][:1]
    many = len(attribute.groups) > MOST_ROWS
    failing = [
        name
        for name in names
        if any(finding.metric == name and finding.attribute == attribute.name for finding in view.report.findings)
    ]
    maps = []
    for name in (failing or names)[:1] if many else names:
        if (block := view.block(name, attribute, most=3 * MOST_ROWS)) is None:
            continue
        cells = [row for row in block.rows if not row.group.unknown]
        values = [[group.name for group in view.attributes[column].groups] for column in attribute.columns]
        across = min(range(len(values)), key=lambda index: len(values[index]))
        columns = [value for value in values[across] if any(row.group.parts[across] == value for row in cells)]
        for start in range(0, len(columns), HEAT_MAP_COLUMNS):
            part = columns[start : start + HEAT_MAP_COLUMNS]
            rows: defaultdict[str, dict[str, Row]] = defaultdict(dict)
            for row in cells:
                if row.group.parts[across] in part:
                    down = " & ".join(value for index, value in enumerate(row.group.parts) if index != across)
                    rows[down][row.group.parts[across]] = row
            maps.append(HeatMap(block, part, dict(rows)))
    return maps


def heat(block: Block, value: float | None) -> int:
    """0 at parity or better, 1 and 2 on the way to the limit, 3 past it and 4 twice as far."""
    if value is None or block.check is None or block.metric.parity is None:
        return 0
    limits = [
        limit for limit in (block.check.at_least, block.check.at_most) if limit not in (None, block.metric.parity)
    ]
    way = max(
        ((value - block.metric.parity) / (limit - block.metric.parity) for limit in limits if limit is not None),
        default=0,
    )
    return sum(way > step + 1e-9 for step in (0.1, 0.5, 1, 2))
