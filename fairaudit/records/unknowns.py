"""The ways in which people write that someone's group is not known."""

import re

from fairaudit import spelling

_PHRASES = (
    r"unknown|unk|missing|refused|unavailable|undisclosed|unspecified|unreported|unstated|undeclared|unanswered"
    r"|no (answer|response|data|information)|(do not|dont) know"
    r"|not (known|available|applicable|disclosed|specified|stated|provided|reported|recorded|given|answered|declared)"
    r"|(decline[ds]?|refused?|prefer(s|red)? not|(would )?rather not|cho+se not|(do|did|does) ?no?t (wish|want))"
    r"( to [a-z ]+| say)?|did not (answer|say|disclose|identify|self identify)"
    r"|opt(ed)? out|not provided by applicant[a-z ]*"
    r"|keine angabe|unbekannt|inconnue?|non renseignée?|desconocid[oa]"
)
_SUBJECTS = r"i|id|patient|applicant|candidate|information|data|race|ethnicity|sex|gender|age"
_MARKS = frozenset(["?", "??", "-", "--", "–", "—", "null", "nan", "n/a", "\\n", "(blank)", "<na>"])
#: It may also be Native American, North America or Namibia.
AMBIGUOUS = frozenset(["na", "n.a.", "n.a"])


def means_unknown(value: object, column: str) -> bool:
    """Whether the value says nothing but that: 'Sex Not Available' does, and 'Other or unknown' does not."""
    key = spelling.key(value)
    words = " ".join(re.findall(r"[^\W_]+", re.sub("['’]", "", key)))
    subjects = "|".join([_SUBJECTS, *sorted(spelling.words(column))])
    phrase = f"(({subjects}) )*({_PHRASES})( ({subjects}))?"
    return key in _MARKS or bool(re.fullmatch(f"{phrase}( (or )?{phrase})*", words))


def means_no_value(value: object, column: str) -> bool:
    """In a column of dates, where no word is an answer."""
    return spelling.key(value) in spelling.NO_VALUE | {"nat", "none"} or (
        not re.search(r"\d", str(value)) and means_unknown(value, column)
    )
