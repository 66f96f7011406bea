"""Deciding how a column writes its numbers, from its own cells and then from the file around it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fairaudit.tables.notation import ALL_MARKS, Marks, NumberStyle, Written

_OTHER = {".": ",", ",": "."}
#: How much the clues must add up to, for thousands or against, before 1.250 is read either way.
ENOUGH = 2


class Unclear(Exception):
    """Cells that cannot be read for sure: one that has two readings, or two that are in different styles."""

    def __init__(self, *numbers: Written, mixes: str = "") -> None:
        self.numbers, self.mixes = numbers, mixes


@dataclass(frozen=True, kw_only=True)
class Clues:
    """What is known beyond a column's own cells."""

    separator: str | None = None
    #: Whether the column should hold whole numbers.
    whole: bool = False
    #: Gives the decimal marks that the other columns prove. It reads them, so it is called only when it must be.
    other_decimals: Callable[[], set[str]] = set


def style_of(numbers: Sequence[Written], clues: Clues) -> NumberStyle:
    """The one style that fits all the numbers."""
    unit, fits = _unit(numbers), _fitting(numbers)
    ambiguous = [number for number in numbers if number.is_ambiguous]
    if ambiguous:
        mark = ambiguous[0].mark
        is_open = not any(number.decimal for number in numbers)
        # One 1,500 among numbers such as 0.53 is as likely a slip as a thousand.
        is_stray = fits == [(_OTHER[mark], mark)] and sum(mark in number.digits for number in numbers) == 1
        if is_open or is_stray:
            weight = _weight_for_thousands(ambiguous, numbers, clues)
            chosen = [marks for marks in fits if (marks.group == mark) == (weight > 0)]
            if abs(weight) < ENOUGH or not chosen or (is_open and any(other.mark != mark for other in ambiguous)):
                raise Unclear(ambiguous[0])
            fits = chosen
    decimal, group = fits[0]
    is_grouped = any(sum(marks.decimal == decimal for marks in number.fits) == 1 for number in numbers)
    return NumberStyle(
        decimal=decimal,
        group=group if is_grouped else "",
        unit=unit,
        is_plain=all(number.is_plain(decimal) for number in numbers),
        has_decimals=any(decimal in number.digits for number in numbers),
    )


def _unit(numbers: Sequence[Written]) -> str:
    """An amount may leave its currency off, but 45 among percentages could be 45% or 4,500%."""
    first = next((number for number in numbers if number.unit), None)
    if first is None:
        return ""
    for number in numbers:
        if number.unit not in ("", first.unit):
            percent = "%" in (first.unit, number.unit)
            raise Unclear(first, number, mixes="percentages with amounts" if percent else "currencies")
        if first.unit == "%" and not number.unit and number.digits.strip("0.,"):
            raise Unclear(first, number, mixes="percentages with plain numbers")
    return first.unit


def _fitting(numbers: Sequence[Written]) -> list[Marks]:
    fits, narrowing = ALL_MARKS, list[Written]()
    for number in numbers:
        if len(number.fits) == len(ALL_MARKS):
            continue
        if not (left := [marks for marks in fits if marks in number.fits]):
            earlier = next((other for other in narrowing if not set(other.fits) & set(number.fits)), narrowing[-1])
            raise Unclear(earlier, number, mixes="ways of writing numbers")
        if left != fits:
            fits, narrowing = left, [*narrowing, number]
    return fits


def _weight_for_thousands(ambiguous: Sequence[Written], numbers: Sequence[Written], clues: Clues) -> int:
    """How far the clues say that the mark in 1.250 or 1,250 separates thousands. Below 0 they say decimals."""
    first = ambiguous[0]
    mark, others = first.mark, clues.other_decimals()
    bare = [abs(number.value(".")) for number in numbers if not number.mark]
    weight = 3 * (_OTHER[mark] in others) - 3 * (mark in others)
    if clues.separator == ";":
        # Semicolons are the usual separator where decimals have commas, but they occur elsewhere too.
        weight += 1 if mark == "." else -1
    elif clues.separator == ",":
        weight += 2 if mark == "," else -2
    elif mark == "." and not clues.whole:
        # Programs write decimal points, and a workbook's numbers arrive so.
        weight -= 2
    if clues.whole:
        # Whole numbers that were printed with three decimals all end in 000.
        could_be_padded = not bare and all(number.digits.endswith("000") for number in ambiguous)
        weight += 1 if could_be_padded else 4 if bare else 2
    elif 100 < max(bare, default=0) < 1000:
        # 688 beside 1.083: what writes three decimals would have written 688.000.
        weight += 2
    if first.unit == "%":
        return weight - 2
    # Money seldom has three decimals. That settles $1,200, and casts doubt on €1.200. But fuel is priced as 1,799 €.
    is_money = first.unit and (weight < 0 if mark == "." else not first.text.endswith(first.unit))
    return weight + 2 * bool(is_money)
