"""The report as one self-contained HTML page."""

from datetime import datetime
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from fairaudit import formats
from fairaudit.report.axis import Axis
from fairaudit.report.view import View
from fairaudit.schema import Report


def render_html(report: Report) -> str:
    return _environment().get_template("report.html").render(report=report, view=View(report))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fairaudit_templates", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": formats.number,
        "beside_limit": formats.beside_limit,
        "p_value": formats.p_value,
        "series": formats.series,
        "count": "{:,}".format,
        "day": _day,
    }
    environment.globals["Axis"] = Axis
    return environment


def _day(moment: str) -> str:
    date = datetime.fromisoformat(moment)
    return f"{date.day} {date:%B %Y}"
