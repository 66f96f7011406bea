"""Summary tables, in which a row says how many people there were and how many of them were selected."""

import shlex

import narwhals as nw

from fairaudit import spelling
from fairaudit.errors import InputError
from fairaudit.records.roles import Roles
from fairaudit.tables.numbers import as_number
from fairaudit.tables.table import PEEK_ROWS, DataTable

COUNTS = frozenset(["n", "count", "total", "applicants", "applications", "applied", "candidates", "people", "assessed"])
SELECTIONS = frozenset(
    [
        "selected",
        "selections",
        "hired",
        "hires",
        "approved",
        "approvals",
        "admitted",
        "accepted",
        "promoted",
        "passed",
        "advanced",
        "offers",
        "offered",
        "denied",
        "denials",
        "rejected",
        "flagged",
        "terminated",
    ]
)


def by_decision(table: DataTable, source: DataTable, roles: Roles) -> DataTable:
    """Each record as two: the selected, and the rest. `table` has the number selected as its decision."""
    count, selected = nw.col("count"), nw.col("decision")
    is_impossible = (selected < 0) | (selected > count) | (selected > selected.floor())
    if len(wrong := table.collect(table.frame.filter(is_impossible).select("decision", "count").head(1))):
        found, of = map(spelling.tidy, wrong.row(0))
        figures = source.with_frame(source.original).number(roles.selected or "", whole=True)
        place, _ = source.first(roles.selected or "", figures == wrong.row(0)[0]) or ("a row", None)
        raise InputError(
            f"{place} has {found} in '{roles.selected}' and {of} in '{roles.count}'. --selected must be a whole number "
            "of the people that --count gives, and not a rate. Correct the row, or swap the two options."
        )
    is_known = ~selected.is_null()
    chosen = table.frame.with_columns(count=selected.fill_null(0.0), decision=nw.lit("yes"), first=nw.lit(False))
    rest = table.frame.with_columns(
        count=count - selected.fill_null(0.0), decision=nw.when(is_known).then(nw.lit("no")), first=nw.lit(True)
    )
    return table.with_frame(nw.concat([chosen.filter(~count.is_null()), rest.select(chosen.columns)]))


def summary_columns(table: DataTable, output: str, count: str | None) -> tuple[str, str] | None:
    """The count and the number selected, if the `output` column is such a number in a short table."""
    figures = [as_number(value, guess=True) for value in table.peek(output)[:20]]
    if not any(figure and figure > 1 for figure in figures):
        return None
    rows = table.collect(table.frame.head(PEEK_ROWS))
    if len(rows) == PEEK_ROWS or (selected := _whole_numbers(rows[output].to_list())) is None:
        return None
    others = [count] if count else sorted(table.columns, key=lambda name: not spelling.words(name) & COUNTS)[:20]
    for name in (name for name in others if name != output):
        if (totals := _whole_numbers(rows[name].to_list())) and all(map(float.__le__, selected, totals)):
            return name, output
    return None


def advise_summary(table: DataTable, roles: Roles, has_positive: bool) -> None:
    """Read as a decision or a score, the number selected would give a wrong audit."""
    output = roles.decision or roles.score or roles.label
    if output is None or roles.selected:
        return
    is_named_so = bool(spelling.words(output) & SELECTIONS)
    if not is_named_so and (has_positive or not roles.decision):
        return
    found = summary_columns(table, output, roles.count)
    if found and (roles.count or spelling.words(found[0]) & COUNTS or (is_named_so and not has_positive)):
        count, selected = map(shlex.quote, found)
        raise InputError(
            f"{table.name} looks like a summary table, in which '{found[1]}' is a number of people. If so, give "
            f"--count {count} --selected {selected} in place of --decision, --score or --label."
        )


def _whole_numbers(values: list[object]) -> list[float] | None:
    texts = [spelling.tidy(value).translate(str.maketrans("", "", ",' ")) or "0" for value in values]
    return [float(text) for text in texts] if all(map(str.isdecimal, texts)) else None
