"""The report as one self-contained HTML page."""

from datetime import datetime
from functools import cache
from pathlib import Path

import jinja2

from fairaudit import formats
from fairaudit.errors import InputError
from fairaudit.schema import Report
from fairaudit_templates.layout.alternatives import frontier_axes, quality, ranking_columns
from fairaudit_templates.layout.heat_maps import heat, heat_maps
from fairaudit_templates.layout.page_one import explanation, failing, page_one, unassessed
from fairaudit_templates.layout.view import View


def render_html(report: Report, page: str = "report.html", templates: Path | None = None) -> str:
    """A file in `templates` replaces the built-in one of its name, and can extend it as 'default/NAME'."""
    if templates and not templates.is_dir():
        raise InputError(f"there is no folder of templates {templates}. Check the path.")
    try:
        environment = _environment(templates and templates.resolve())
        counted = {"counted_as": "Rows"} if report.subject.id else {}
        return environment.get_template(page).render(report=report, view=View(report), **counted)
    except Exception as error:
        if templates is None:
            raise
        place = f" ({error.name}, line {error.lineno})" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise InputError(
            f"a template in {templates} has a mistake{place}: {error}. To build on a built-in one, name it as "
            '"default/report.html".'
        ) from None


@cache
def _environment(templates: Path | None) -> jinja2.Environment:
    built_in = jinja2.PackageLoader("fairaudit_templates", ".")
    loaders: list[jinja2.BaseLoader] = [jinja2.FileSystemLoader(templates)] if templates else []
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*loaders, jinja2.PrefixLoader({"default": built_in}), built_in]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = {name: getattr(formats, name) for name in ("number", "beside_limit", "p_value", "series")}
    environment.filters |= filters | {"count": "{:,}".format, "day": _day}
    helpers = [page_one, failing, explanation, unassessed, heat_maps, heat, quality, frontier_axes, ranking_columns]
    environment.globals |= {helper.__name__: helper for helper in helpers} | {"counted_as": "People"}
    return environment


def _day(moment: str) -> str:
    date = datetime.fromisoformat(moment)
    return f"{date.day} {date:%B %Y}"
