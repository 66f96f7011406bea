"""Which values of a label, a decision or a model's classes are positive."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import narwhals as nw

from fairaudit import spelling
from fairaudit.errors import InputError, did_you_mean, listing
from fairaudit.records.roles import MAX_CLASSES, scores_as_decisions
from fairaudit.schema import Outcome
from fairaudit.tables.table import DataTable

#: Stands in the place of a column for a model's classes. Users write model=VALUE, unless a column has that name.
MODEL = "(model)"


@dataclass(frozen=True)
class Classes:
    """A column's values by their spelling key, and the keys that are positive."""

    column: str
    names: dict[str, str]
    positive: frozenset[str]
    #: The user named these for this very column.
    stated: bool = False
    #: Nothing that the user said applies, so 1, true or yes was taken.
    inferred: bool = False

    def code(self, value: object) -> int:
        """1 for positive, 0 for negative, and -1 for no value."""
        key = spelling.key(value)
        return 1 if key in self.positive else 0 if key in self.names else -1

    def describe(self) -> Outcome:
        names = sorted(self.names.items(), key=lambda item: spelling.natural_order(item[0]))
        return Outcome(
            column=self.column,
            positive=[name for key, name in names if key in self.positive],
            negative=[name for key, name in names if key not in self.positive],
        )


class Positives:
    """The --positive values, matched against those that occur. `columns` are the label, the decision and any MODEL."""

    def __init__(
        self,
        values: Sequence[str],
        columns: Sequence[str | None],
        negatives: Sequence[str] = (),
        table: DataTable | None = None,
    ) -> None:
        self._negatives = {spelling.key(value) for value in negatives}
        self._table = table
        self._decision = columns[1]
        self._general: list[str] = []
        self._specific: dict[str, list[str]] = {}
        self._classified: dict[str, Classes] = {}
        self._seen: dict[str, str] = {}
        self._columns = [column for column in columns if column]
        for value in values:
            name, equals, rest = value.partition("=")
            column = spelling.find(name, self._columns) or spelling.find(f"({name})", self._columns)
            if equals and column:
                self._specific.setdefault(column, []).append(rest)
            else:
                self._general.append(value)

    def classify(self, column: str, values: Iterable[object], label: Classes | None = None) -> Classes:
        """Sort a column's values. A decision or a model that uses the `label`'s values follows it.

        The first answer for a column stands, so that a part of the rows is read as the whole was.
        """
        if column not in self._classified:
            self._classified[column] = self._classify(column, list(values), label)
        return self._classified[column]

    def _classify(self, column: str, values: list[object], label: Classes | None) -> Classes:
        specific = self._specific.get(column, [])
        wanted = {spelling.key(value) for value in specific or self._general}
        spellings = sorted({spelling.tidy(value) for value in values}, reverse=True)
        names = {
            key: name
            for name in spellings
            if (key := name.casefold()) not in spelling.NO_VALUE or (key and key in wanted)
        }
        # A label that has a negative value of its own is really missing where it is empty.
        if "" in self._negatives and column != MODEL and (column == self._decision or len(names) < 2):
            names[""] = "(empty)"
        self._seen |= names
        self._refuse_strays(column, names, wanted, values)
        yes_or_no = all(
            spelling.truth(key) is not None or (key in self._negatives and (len(names) > 2 or not key)) for key in names
        )
        follows = label is not None and names.keys() <= label.names.keys()

        def matching(keys: Iterable[str]) -> frozenset[str]:
            """For a yes-or-no column, 'no' also names 0 and false."""
            answers = {spelling.truth(key) for key in keys} - {None} if yes_or_no else set()
            return frozenset(key for key in names if key in keys or spelling.truth(key) in answers)

        if specific:
            for value in specific:
                # Nobody may have got the outcome that was named: that is a result, not a misspelling.
                known = follows and label is not None and spelling.key(value) in label.names
                if not matching([spelling.key(value)]) and not known and not _is_answer(value, yes_or_no):
                    raise _never_occurs(value, column, names.values())
            classes = Classes(column, names, matching(wanted), stated=True)
        elif column == MODEL and label:
            classes = _of_model(names, label, matching)
        elif names and names.keys() <= self._negatives:
            classes = Classes(column, names, frozenset())
        elif matching(wanted) or any(_is_answer(value, yes_or_no) for value in wanted):
            classes = Classes(column, names, matching(wanted))
        elif yes_or_no and follows and label and len(label.names) > 2 and "1" not in label.positive:
            raise InputError(
                f"{_name(column)} has only 0 and 1, which may be two of the classes of '{label.column}' or may "
                f"mean no and yes. Name its positive value, for example: --positive {shlex.quote(f'{column}=1')}"
            )
        elif yes_or_no:
            classes = Classes(column, names, matching(["1"]), inferred=True)
        elif follows and label:
            classes = Classes(column, names, matching(label.positive))
        else:
            raise self._unmarked(column, names, is_decision=column == self._decision)
        if both := classes.positive & self._negatives:
            raise InputError(
                f"'{names[min(both)]}' is both positive and --negative. Name the positive values with --positive."
            )
        if len(names) > 1 and len(classes.positive) == len(names):
            raise InputError(
                f"every value of {_name(column)} ({listing(names.values())}) is marked positive. Tie each value "
                f"to its column, for example: --positive {shlex.quote(f'{column}={next(iter(names.values()))}')}"
            )
        return classes

    def _refuse_strays(self, column: str, names: dict[str, str], wanted: set[str], values: list[object]) -> None:
        """A value that nobody accounted for must not be read as a rejection."""
        unnamed = [key for key in names if key not in wanted | self._negatives and spelling.truth(key) is None]
        is_yes_or_no = {True, False} <= set(map(spelling.truth, names)) and not all(
            spelling.number(key) is not None for key in names
        )
        errors = list(filter(spelling.is_error, unnamed))
        strays = errors or (unnamed if is_yes_or_no or self._negatives & names.keys() else [])
        if not strays or column == MODEL:
            return
        stray, place = names[strays[0]], "a row"
        if self._table:
            raw = [value for value in values if spelling.key(value) == strays[0]]
            place = (self._table.first(column, nw.col(column).is_in(raw)) or [place])[0]
        raise InputError(
            f"in column '{column}', {place} has '{stray}', which is neither positive nor negative. Correct it, or "
            f"say what it is with --positive {shlex.quote(stray)}, --negative {shlex.quote(stray)} or "
            f"--exclude {shlex.quote(f'{column}={stray}')}"
        )

    def refuse_unused(self) -> None:
        """Call after `classify`: a value that no column has is a mistake."""
        yes_or_no = any(spelling.truth(key) is not None for key in self._seen)
        for value in self._general:
            if spelling.key(value) in self._seen or _is_answer(value, yes_or_no):
                continue
            if not self._seen:
                raise InputError(
                    f"--positive {value} has no column of classes to apply to. For a score or a numeric "
                    "prediction, use --threshold and --score-direction."
                )
            raise self._misspelt(value, self._seen.values())

    def _misspelt(self, value: str, choices: Iterable[str]) -> InputError:
        name, equals, _ = value.partition("=")
        if equals and name[-1:].isalnum():
            return InputError(
                f"in --positive {value}, '{name}' is no label or decision. {did_you_mean(name, self._columns)}"
            )
        return InputError(f"the --positive value '{value}' never occurs. {did_you_mean(value, choices)}")

    def _unmarked(self, column: str, names: dict[str, str], is_decision: bool) -> InputError:
        shown = sorted(names.values(), key=spelling.natural_order)
        if unused := [value for value in self._general if spelling.key(value) not in self._seen]:
            misspelt = self._misspelt(unused[0], shown)
            if "Did you mean" in str(misspelt) or len(self._columns) == 1:
                return misspelt
        numeric = all(spelling.number(name) is not None for name in shown)
        if numeric and is_decision and len(shown) > MAX_CLASSES:
            return scores_as_decisions(column)
        example = next((name for name in shown if spelling.truth(name)), shown[0])
        other_ways = (
            "\nIf it is a score, use --score with --threshold. If it is a quantity, use --task regression."
            if numeric and len(shown) > 2 and column != MODEL
            else ""
        )
        return InputError(
            f"{_name(column)} has {len(shown):,} value{'s' * (len(shown) > 1)} ({listing(shown)}) and none is marked "
            f"positive.\nName the positive ones, for example: --positive {shlex.quote(example)}{other_ways}"
        )


def _of_model(names: dict[str, str], label: Classes, matching: Callable[[Iterable[str]], frozenset[str]]) -> Classes:
    """A model's classes may be the label's values, or their positions, as in XGBoost and LightGBM files."""
    own, theirs = names.keys(), label.names.keys()
    answers = [all(spelling.truth(key) is not None for key in keys) for keys in (own, theirs)]
    could_be_recoded = answers[0] and len(theirs) > 2 and not own & label.positive
    if (
        (own <= theirs and not could_be_recoded)
        or (theirs <= own and ("0" in theirs or "0" not in own))
        or all(answers)
    ):
        return Classes(MODEL, names, matching(label.positive))
    if answers[0]:
        return Classes(MODEL, names, matching(["1"]), inferred=True)
    raise InputError(
        f"the model's classes ({listing(sorted(names.values()))}) are not the values of '{label.column}' "
        f"({listing(sorted(label.names.values()))}).\nName its positive ones, for example: "
        f"--positive model={max(names.values())}"
    )


def _is_answer(value: str, yes_or_no: bool) -> bool:
    return yes_or_no and spelling.truth(value) is not None


def _name(column: str) -> str:
    return "the model's output" if column == MODEL else f"column '{column}'"


def _never_occurs(value: str, column: str, choices: Iterable[str]) -> InputError:
    return InputError(f"the --positive value '{value}' never occurs in {_name(column)}. {did_you_mean(value, choices)}")
