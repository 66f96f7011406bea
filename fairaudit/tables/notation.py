"""How one number may be written, and the style that a column's numbers share.

The patterns keep to what Python, RE2 (DuckDB and PyArrow), Rust (Polars) and Java (Spark) read alike.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import narwhals as nw

#: Ordinary, no-break, figure, thin and narrow no-break.
SPACES = " \u00a0\u2007\u2009\u202f"
_MINUS = "−–-"
_CODES = (
    "AED ARS AUD BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY KES KRW MXN MYR NGN NOK "
    "NZD PEN PHP PKR PLN RMB RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR"
)
_UNIT = "|".join(["[%€£¥₹₩₽₺₪₫₴₦₱฿]", r"[A-Z]{0,3}\$", *_CODES.split(), r"kr\.?", r"Rs\.?", r"Fr\.", "zł", "Kč"])
_SIGN_OR_SPACE = f"[()+\r\n{SPACES}{_MINUS}]"
_AROUND = f"(?:{_UNIT}|{_SIGN_OR_SPACE})*"
_EXPONENT = "(?:[eE][+-]?[0-9]+)?"
#: Every number matches this, and so does some text that `parse` refuses, such as 1.2.3.
NUMBER_LIKE = rf"^({_AROUND})([.,]?[0-9](?:[0-9.,'’{SPACES}]*[0-9])?\.?{_EXPONENT})({_AROUND})$"
#: What every engine can cast to a float.
CASTABLE = rf"(?i)^[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}|inf|infinity|nan)$"
_SIGNS = {("", ""): False, ("+", ""): False, ("-", ""): True, ("", "-"): True, ("(", ")"): True}
#: Each thousands separator, with its other forms.
_GROUPS = {",": ",", ".": r"\.", " ": f"[{SPACES}]", "'": "['’]"}


class Marks(NamedTuple):
    decimal: str
    group: str


def _digits_pattern(marks: Marks) -> re.Pattern[str]:
    group, fraction = _GROUPS[marks.group], f"(?:[{marks.decimal}][0-9]*)?"
    indian = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if marks.group == "," else ""
    return re.compile(f"[0-9]*{fraction}{_EXPONENT}|(?:[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+{indian}){fraction}")


ALL_MARKS = [Marks(decimal, group) for decimal in ".," for group in _GROUPS if group != decimal]
_DIGITS = {marks: _digits_pattern(marks) for marks in ALL_MARKS}


class Written(NamedTuple):
    """A number as it was written, taken apart."""

    text: str
    digits: str
    is_negative: bool
    #: A currency, "%" or "".
    unit: str
    #: The marks under which the digits are a number.
    fits: tuple[Marks, ...]

    @property
    def mark(self) -> str:
        """The last point or comma in it, or ""."""
        return max(".,", key=self.digits.rfind) if "." in self.digits or "," in self.digits else ""

    @property
    def decimal(self) -> str | None:
        """The decimal mark that it proves: 0,5 and 1.234.567 prove a comma, but 12 and 1,500 prove nothing."""
        first, last = self.fits[0].decimal, self.fits[-1].decimal
        return first if first == last else None

    @property
    def is_ambiguous(self) -> bool:
        return self.decimal is None and bool(self.mark)

    def is_plain(self, decimal: str) -> bool:
        """Whether it has nothing but digits, a sign before them, this decimal mark and an exponent."""
        return self.mark in ("", decimal) and bool(re.fullmatch(CASTABLE, self.text.replace(decimal, ".")))

    def value(self, decimal: str) -> float:
        group = next(marks.group for marks in self.fits if marks.decimal == decimal)
        digits = re.sub(_GROUPS[group], "", self.digits).replace(decimal, ".")
        # An exponent gives the float nearest to 0.7%, which dividing by 100 does not.
        return float(f"{'-' * self.is_negative}{digits}{'e-2' * (self.unit == '%')}")


@lru_cache(maxsize=4096)
def parse(text: str) -> Written | None:
    """None if it is not a number in any style."""
    if not (parts := re.fullmatch(NUMBER_LIKE, text)):
        return Written(text, text, False, "", tuple(ALL_MARKS)) if re.fullmatch(CASTABLE, text) else None
    before, digits, after = parts.groups()
    units = re.findall(_UNIT, f"{before} {after}") if before or after else []
    signs = _sign(before), _sign(after)
    fits = tuple(marks for marks, pattern in _DIGITS.items() if pattern.fullmatch(digits))
    if not fits or signs not in _SIGNS or len(units) > 1 or (units and "e" in digits.lower()):
        return None
    return Written(text, digits, _SIGNS[signs], "".join(units), fits)


def _sign(around: str) -> str:
    return "".join("-" if char in _MINUS else char for char in around if char in f"()+{_MINUS}")


@dataclass(frozen=True, kw_only=True)
class NumberStyle:
    """How a column writes its numbers. Saved models hold these fields by name."""

    decimal: str = "."
    #: The thousands separator, or "" if none occurs.
    group: str = ""
    #: A currency, "%" or "".
    unit: str = ""
    #: Whether a cast is enough, once the decimal mark is a point.
    is_plain: bool = True
    has_decimals: bool = True

    def floats(self, text: nw.Expr) -> nw.Expr:
        """A column of text as floats. It does not check that the cells are in this style."""
        if self.is_plain:
            return self.with_point(text).cast(nw.Float64)
        digits = text.str.replace_all(self.unit, "", literal=True) if self.unit else text
        unwanted = [f"^{_SIGN_OR_SPACE}+", f"{_SIGN_OR_SPACE}+$", *([_GROUPS[self.group]] if self.group else [])]
        digits = self.with_point(digits.str.replace_all("|".join(unwanted), ""))
        digits = nw.concat_str(digits, nw.lit("e-2")) if self.unit == "%" else digits
        is_negative = text.str.contains(f"^[^0-9]*[({_MINUS}]|[{_MINUS}][^0-9]*$").fill_null(False)
        return digits.cast(nw.Float64) * (1 - 2 * is_negative.cast(nw.Float64))

    def with_point(self, text: nw.Expr) -> nw.Expr:
        return text if self.decimal == "." else text.str.replace_all(",", ".", literal=True)

    def value(self, text: str) -> float | None:
        """One cell as a float, or None if it is not a number in this style. A currency may be left off."""
        number = parse(text.strip())
        if number is None or number.decimal not in (None, self.decimal):
            return None
        if number.is_ambiguous and not (self.has_decimals or self.group):
            return None
        value = number.value(self.decimal)
        return value if number.unit == self.unit or (not number.unit and (self.unit != "%" or not value)) else None
