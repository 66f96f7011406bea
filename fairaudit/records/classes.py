"""Which values of a label, a decision or a model's classes are positive."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import narwhals as nw

from fairaudit import spelling
from fairaudit.assignments import Assignment
from fairaudit.errors import InputError, did_you_mean, listing
from fairaudit.records.roles import MAX_CLASSES, Roles, scores_as_decisions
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

    @classmethod
    def negative_then_positive(cls, values: Sequence[object]) -> "Classes":
        """Those of a model that fairaudit made."""
        names = {spelling.key(value): spelling.tidy(value) for value in values}
        return cls(MODEL, names, frozenset([spelling.key(values[1])]))

    def code(self, value: object) -> int:
        """1 for positive, 0 for negative, and -1 for no value."""
        key = spelling.key(value)
        return 1 if key in self.positive else 0 if key in self.names else -1

    def describe(self) -> Outcome:
        names = sorted(self.names.items(), key=lambda item: spelling.natural_order(item[0]))
        positive = [name for key, name in names if key in self.positive]
        negative = [name for key, name in names if key not in self.positive]
        return Outcome(column=self.column, positive=positive, negative=negative)


@dataclass(frozen=True, kw_only=True)
class Positives:
    """The --positive and --negative values, which sort a column's values into classes."""

    #: The label, the decision and MODEL, as far as the audit has them.
    columns: Sequence[str]
    decision: str | None
    #: The positive values by the column that they were given for, and under None those for any.
    values: Mapping[str | None, Sequence[str]]
    negatives: frozenset[str]
    #: For messages, which name a stray value's row.
    table: DataTable

    @classmethod
    def parse(
        cls, positive: Sequence[str], negative: Sequence[str], roles: Roles, table: DataTable, *, has_model: bool
    ) -> "Positives":
        meanings = {name: name for name in (roles.label, roles.decision, MODEL if has_model else None) if name}
        alias = {"model": MODEL} if has_model and not spelling.find("model", meanings) else {}
        values: dict[str | None, list[str]] = {}
        for text in positive:
            assignment = Assignment.parse(text, meanings | alias)
            values.setdefault(assignment.column, []).append(assignment.value)
        negatives = frozenset(map(spelling.key, negative))
        return cls(columns=list(meanings), decision=roles.decision, values=values, negatives=negatives, table=table)

    @property
    def _general(self) -> Sequence[str]:
        return self.values.get(None, ())

    def classify(self, column: str, values: Sequence[object], label: Classes | None = None) -> Classes:
        """Sort a column's distinct values. A decision or a model that uses the `label`'s values follows it."""
        specific = self.values.get(column, ())
        wanted = {spelling.key(value) for value in specific or self._general}
        spellings = sorted({spelling.tidy(value) for value in values}, reverse=True)
        no_value = spelling.NO_VALUE - (wanted - {""})
        names = {key: name for name in spellings if (key := name.casefold()) not in no_value}
        # A label that has a negative value of its own is really missing where it is empty.
        if "" in self.negatives and column != MODEL and (column == self.decision or len(names) < 2):
            names[""] = "(empty)"
        self._refuse_strays(column, names, wanted, values)
        also_no = self.negatives if len(names) > 2 else self.negatives & {""}
        yes_or_no = all(spelling.truth(key) is not None or key in also_no for key in names)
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
                    hint = did_you_mean(value, names.values())
                    raise InputError(f"the --positive value '{value}' never occurs in {_name(column)}. {hint}")
            classes = Classes(column, names, matching(wanted), stated=True)
        elif column == MODEL and label:
            classes = _of_model(names, label, matching)
        elif names and names.keys() <= self.negatives:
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
            raise self._unmarked(column, names, label)
        for both in map(names.get, sorted(classes.positive & self.negatives)):
            raise InputError(f"'{both}' is both positive and --negative. Name the positive values with --positive.")
        if len(names) > 1 and len(classes.positive) == len(names):
            raise InputError(
                f"every value of {_name(column)} ({listing(names.values())}) is marked positive. Tie each value "
                f"to its column, for example: --positive {shlex.quote(f'{column}={next(iter(names.values()))}')}"
            )
        return classes

    def _refuse_strays(self, column: str, names: dict[str, str], wanted: set[str], values: Sequence[object]) -> None:
        """A value that nobody accounted for must not be read as a rejection."""
        unnamed = [key for key in names if key not in wanted | self.negatives and spelling.truth(key) is None]
        is_yes_or_no = {True, False} <= set(map(spelling.truth, names)) and None in map(spelling.number, names)
        errors = list(filter(spelling.is_error, unnamed))
        strays = errors or (unnamed if is_yes_or_no or self.negatives & names.keys() else [])
        if not strays or column == MODEL:
            return
        stray, raw = names[strays[0]], [value for value in values if spelling.key(value) == strays[0]]
        place = (self.table.first(column, nw.col(column).is_in(raw)) or ["a row"])[0]
        raise InputError(
            f"in column '{column}', {place} has '{stray}', which is neither positive nor negative. Correct it, or "
            f"say what it is with --positive {shlex.quote(stray)}, --negative {shlex.quote(stray)} or "
            f"--exclude {shlex.quote(f'{column}={stray}')}"
        )

    def refuse_unused(self, classified: Sequence[Classes]) -> None:
        """A value that no column has, or that has no column of classes to apply to, is a mistake."""
        seen = {key: name for classes in classified for key, name in classes.names.items()}
        idle = [f"--negative {shlex.quote(value)}" for value in self.negatives if not classified]
        for column, values in self.values.items():
            if not seen or column not in (None, *(classes.column for classes in classified)):
                idle.append(f"--positive {values[0]}")
        if idle:
            raise InputError(
                f"{idle[0]} has no column of classes to apply to. For a score or a numeric prediction, use "
                "--threshold and --score-direction."
            )
        yes_or_no = any(spelling.truth(key) is not None for key in seen)
        for value in self._general:
            if spelling.key(value) not in seen and not _is_answer(value, yes_or_no):
                raise self._misspelt(value, seen.values())

    def _misspelt(self, value: str, choices: Iterable[str]) -> InputError:
        if (assignment := Assignment(None, value)).seems_misspelt:
            return assignment.no_such_column("--positive", self.columns, "a label or decision")
        return InputError(f"the --positive value '{value}' never occurs. {did_you_mean(value, choices)}")

    def _unmarked(self, column: str, names: dict[str, str], label: Classes | None) -> InputError:
        seen = names | (label.names if label else {})
        shown = sorted(names.values(), key=spelling.natural_order)
        if unused := [value for value in self._general if spelling.key(value) not in seen]:
            misspelt = self._misspelt(unused[0], shown)
            if "Did you mean" in str(misspelt) or len(self.columns) == 1:
                return misspelt
        numeric = all(spelling.number(name) is not None for name in shown)
        if numeric and column == self.decision and len(shown) > MAX_CLASSES:
            return scores_as_decisions(column)
        example = next((name for name in shown if spelling.truth(name)), "VALUE")
        other_ways = "\nIf it is a score, use --score with --threshold. If it is a quantity, use --task regression."
        other_ways = other_ways if numeric and len(shown) > 2 and column != MODEL else ""
        return InputError(
            f"{_name(column)} has {len(shown):,} value{'s' * (len(shown) > 1)} ({listing(shown)}) and none is marked "
            f"positive.\nName the positive ones, for example: --positive {shlex.quote(example)}{other_ways}"
        )


def _of_model(names: dict[str, str], label: Classes, matching: Callable[[Iterable[str]], frozenset[str]]) -> Classes:
    """A model's classes may be the label's values, or their positions, as in XGBoost and LightGBM files."""
    own, theirs = names.keys(), label.names.keys()
    answers = [all(spelling.truth(key) is not None for key in keys) for keys in (own, theirs)]
    could_be_recoded = answers[0] and len(theirs) > 2 and not own & label.positive
    has_the_labels = theirs <= own and ("0" in theirs or "0" not in own)
    if (own <= theirs and not could_be_recoded) or has_the_labels or all(answers):
        return Classes(MODEL, names, matching(label.positive))
    if answers[0]:
        return Classes(MODEL, names, matching(["1"]), inferred=True)
    raise InputError(
        f"the model's classes ({listing(sorted(names.values()))}) are not the values of '{label.column}' "
        f"({listing(sorted(label.names.values()))}).\nName the ones that go with "
        f"{listing(label.describe().positive)}, with --positive model=VALUE"
    )


def _is_answer(value: str, yes_or_no: bool) -> bool:
    return yes_or_no and spelling.truth(value) is not None


def _name(column: str) -> str:
    return "the model's output" if column == MODEL else f"column '{column}'"
