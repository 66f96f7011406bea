"""A text file's columns with the types that models expect."""

from collections.abc import Collection, Sequence

import narwhals as nw

from fairaudit.tables.table import NO_NUMBER, NUMBER, DataTable, stripped

# A column with this many different values, nearly all of them numbers, is numbers with mistakes among them.
MANY_VALUES = 20
NEARLY_ALL = 0.95
MISSING_TEXT = [word for word in NO_NUMBER if word not in ("?", "na", "NAN")]


def typed(
    table: DataTable, columns: Sequence[str], groups: Collection[str] = (), strip: bool = True
) -> dict[str, nw.Expr]:
    """Each column as pandas.read_csv would type it, since that is what most models learned from.

    pandas also takes NA and None for missing text. In the `groups` they stay names.
    """
    if not table.untyped or not columns:
        return {column: nw.col(column) for column in columns}
    tests = {}
    for index, column in enumerate(columns):
        text = stripped(column)
        tests[f"filled {index}"] = ~text.is_in(NO_NUMBER)
        tests[f"number {index}"] = text.str.replace(",", ".", literal=True).str.contains(NUMBER)
        tests[f"whole {index}"] = text.str.contains(r"^[+-]?\d{1,18}$")
        tests[f"truth {index}"] = text.str.to_lowercase().is_in(["true", "false"])
    sums = {name: test.cast(nw.Int64).sum().cast(nw.Int64) for name, test in tests.items()}
    found = next(table.collect(table.frame.select(**sums)).iter_rows(named=True))

    def convert(index: int, column: str) -> nw.Expr:
        filled, numbers = found[f"filled {index}"] or 0, found[f"number {index}"] or 0
        text = stripped(column)
        present = nw.when(~text.is_in(NO_NUMBER)).then(text)
        if filled and found[f"truth {index}"] == filled:
            return present.str.to_lowercase() == "true"
        if filled and found[f"whole {index}"] == filled:
            return present.cast(nw.Int64)
        if numbers == filled or (numbers > NEARLY_ALL * filled and len(table.peek(column)) >= MANY_VALUES):
            return table.number(column)
        text = text if strip else nw.col(column)
        return nw.when(text != "").then(text) if column in groups else nw.when(~text.is_in(MISSING_TEXT)).then(text)

    return {column: convert(index, column) for index, column in enumerate(columns)}
