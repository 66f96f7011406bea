"""Numbers in options that are compared with a column, and that may have been typed in that column's style."""

import re
from collections.abc import Iterable

from fairaudit import spelling
from fairaudit.errors import InputError
from fairaudit.tables.numbers import as_number, cell_text
from fairaudit.tables.table import DataTable


def refuse_misread(table: DataTable, column: str, typed: Iterable[str], flag: str) -> None:
    """In an option 5.000 is five and 40 is forty, which is seldom meant beside cells such as 5.000,00 and 38%.

    The column must have been read as numbers.
    """
    if (style := table.numbers.styles.get(column)) is None:
        return
    cells = [value for cell in table.peek(column) if (value := style.value(cell_text(cell) or "")) is not None]
    for text in typed:
        if (number := as_number(text)) is None or not cells:
            continue
        meant, is_doubtful = None, False
        if style.unit == "%" and "%" not in text and number > 1:
            meant, is_doubtful = spelling.tidy(round(number / 100, 10)), number > max(cells)
        elif style.decimal == ",":
            meant = spelling.tidy(round(number * 1000, 6))
            is_doubtful = bool(re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text.strip()))
            # A threshold arrives as a number, in which 5.000 and 5 are one.
            is_doubtful |= flag == "--threshold" and 0 < number < min(cells) <= number * 1000 <= max(cells)
        if is_doubtful:
            raise InputError(
                f"in {flag}, {text} is read as {spelling.tidy(number)}, which does not suit the way '{column}' is "
                f"written. You may mean {meant}. Write a share as 0.4, and a number with no thousands separator."
            )
