"""When two spellings are one value: case, spaces, accents, and 1 against 1.0."""

import re
import unicodedata
from collections.abc import Iterable

_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0{1,2}")
ANSWERS = [("1", "0"), ("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n")]
_TRUTH = {word: word == yes for yes, no in ANSWERS for word in (yes, no)}

#: How programs write "no value" in a column of numbers or outcomes. As group names these are ordinary text.
NO_VALUE = frozenset(["", "na", "n/a", "nan", "null", "?"])
#: The cells that pandas.read_csv takes for missing, and so what most models learned as missing.
BLANK_TO_PANDAS = frozenset(["", "NA", "N/A", "n/a", "NaN", "nan", "-NaN", "-nan", "NULL", "null", "None", "<NA>"]) | {
    "#N/A",
    "#N/A N/A",
    "#NA",
    "1.#IND",
    "-1.#IND",
    "1.#QNAN",
    "-1.#QNAN",
}


def tidy(value: object) -> str:
    """A cell as a report shows it. An empty cell is the empty string."""
    if value is None or type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = " ".join(unicodedata.normalize("NFC", str(value)).split())
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def key(value: object) -> str:
    """What all spellings of a value have in common."""
    return tidy(value).casefold()


def truth(value: object) -> bool | None:
    """True for 1, true and yes; False for 0, false and no; None for anything else."""
    return _TRUTH.get(key(value))


def is_error(value: object) -> bool:
    """Whether it is a spreadsheet's error value, such as #DIV/0! or #N/A."""
    return bool(re.fullmatch(r"#([\w/]+[!?]|n/a)", key(value)))


def number(value: object) -> float | None:
    """The value as a float, or None if it is not a number."""
    try:
        return float(tidy(value))
    except ValueError:
        return None


def find(name: str, names: Iterable[str]) -> str | None:
    """The first of `names` that is `name`, spelt exactly so or else in any way."""
    names = list(names)
    return name if name in names else next((other for other in names if key(other) == key(name)), None)


def words(name: str) -> set[str]:
    """The words of a column's name: 'applicantAge_2024' has applicant and age."""
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts 'group 2' before 'group 10'."""
    parts = re.findall(r"(\d{1,18})|(\D+)", name.casefold())
    return [(int(digits or -1), text) for digits, text in parts]


def column_names(header: Iterable[object]) -> list[str]:
    """Tidy, distinct names. A repeated name gets a number: 'score', 'score (2)'."""
    names: dict[str, str] = {}
    for position, cell in enumerate(header, start=1):
        name = first = tidy(cell) or f"column {position}"
        repeat = 1
        while name.casefold() in names:
            repeat += 1
            name = f"{first} ({repeat})"
        names[name.casefold()] = name
    return list(names.values())
