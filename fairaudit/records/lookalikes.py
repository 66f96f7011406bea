"""Values that seem to be one group under two names. Compared apart, each would hide half of the group's people."""

import json
import re
import unicodedata
from collections.abc import Mapping
from difflib import get_close_matches

_SYNONYMS = [
    "female|woman|women|fem|females",
    "male|man|men|masc|males",
    "non binary|nonbinary|nb",
    "yes|true",
    "no|false",
    "white|caucasian|white caucasian|white or caucasian",
    "black|african american|black or african american|black african american",
    "hispanic|latino|latinx|hispanic or latino|hispanic latino",
    "not hispanic|non hispanic|not hispanic or latino|non hispanic or latino",
    "asian",
    "native american|american indian|american indian or alaska native|american indian alaska native",
    "two or more races|two or more|multiracial",
]
_USUAL = {name: names.partition("|")[0] for names in _SYNONYMS for name in names.split("|")}
#: As forms name the races where they ask about ethnicity first.
_NOT_HISPANIC = re.compile(r"(?<=\w) \((not|non) hispanic( or latino)?\)$")
_DIGITS = {"1": "yes", "0": "no"}


def lookalikes(sizes: Mapping[str, float]) -> dict[str, str]:
    """For each value that seems to be another, the value to keep. `sizes` has the people with each."""
    plain = {name: _NOT_HISPANIC.sub("", _plain(name)) for name in sizes}
    meanings = {name: _USUAL.get(text, text) for name, text in plain.items()}
    present = set(meanings.values())
    for name, text in plain.items():
        if len(text) == 1 and text.isalpha():
            # An initial goes with the largest group that it could stand for.
            fuller = [other for other in sizes if len(plain[other]) > 1 + (meanings[other] != "no")]
            fuller = [other for other in fuller if text in (plain[other][0], meanings[other][0])]
            meanings[name] = meanings[max(fuller, key=sizes.__getitem__)] if fuller else text
        elif _DIGITS.get(text) in present:
            meanings[name] = _DIGITS[text]
        elif text not in _USUAL and len(text) > 3:
            usual = [word for word, meaning in _USUAL.items() if meaning in present and abs(len(word) - len(text)) < 2]
            usual = [word for word in usual if word[0] == text[0]]
            meanings[name] = next((_USUAL[word] for word in get_close_matches(text, usual, 1, 0.8)), text)

    def merit(name: str) -> tuple[bool, bool, float, str]:
        return len(plain[name]) > 1, plain[name] in _USUAL, sizes[name], name

    kept = {meanings[name]: name for name in sorted(sizes, key=merit)}
    return {name: kept[meanings[name]] for name in sorted(sizes) if kept[meanings[name]] != name}


def recode_lines(column: str, pairs: Mapping[str, str]) -> list[str]:
    """As they are written in audit.toml."""

    def key(text: str) -> str:
        return text if re.fullmatch(r"[A-Za-z0-9_-]+", text) else json.dumps(text, ensure_ascii=False)

    return [
        f"[recode.{key(column)}]",
        *(f"{key(old)} = {json.dumps(new, ensure_ascii=False)}" for old, new in pairs.items()),
    ]


def _plain(name: str) -> str:
    """Without accents, full-width forms, or the marks between and after words. Those in 40+ and A- matter."""
    text = re.sub(r"[\u0300-\u036f\u200b-\u200d\ufeff]", "", unicodedata.normalize("NFKD", name)).casefold()
    return " ".join(re.sub(r"(?<=[^\W\d_])([-_/](?=[^\W\d_])|[.,;](?!\d))", " ", text).split())
