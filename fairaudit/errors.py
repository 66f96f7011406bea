"""The errors that users and plugins meet, and the phrases that their messages share."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class InputError(ValueError):
    """Something that the user can put right. The message names the cause and the remedy."""


class NotApplicable(ValueError):
    """Raised by a plugin that does not suit this audit. The message is the reason that the report gives."""


class OverBudget(NotApplicable):
    """A metric or mitigator asked the model about more rows than --call-budget allows."""


class PdfUnavailable(RuntimeError):
    """WeasyPrint's system libraries are missing. The report's other formats are in `written`."""

    written: Sequence[Path] = ()


def listing(values: Iterable[object], most: int = 8) -> str:
    """The first few values, and how many more there are."""
    names = [str(value) for value in values]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice or, when none is near, lists them."""
    known = {choice.casefold(): choice for choice in choices}
    if near := get_close_matches(word.casefold(), known, n=1):
        return f"Did you mean '{known[near[0]]}'?"
    return f"Choose from: {listing(known.values(), most=20)}." if known else "There is none to choose from."


def near_twin(word: str, values: Iterable[str]) -> str | None:
    """A value so like `word` that `word` is probably its misspelling. Numbers that look alike are not."""
    known = {value.casefold(): value for value in values}
    near = get_close_matches(word.casefold(), known, n=1, cutoff=0.8) if any(map(str.isalpha, word)) else []
    return known[near[0]] if near else None


@contextmanager
def as_input_error(message: Callable[[str], str]) -> Iterator[None]:
    """For a plugin's or a model's own code. `message` puts whatever that raises into a sentence with a remedy."""
    try:
        yield
    except (InputError, OverBudget):
        raise
    except Exception as error:
        if "Query interrupted" in str(error):
            raise KeyboardInterrupt from None
        raise InputError(message(one_line(error))) from error


def one_line(error: BaseException) -> str:
    """Another library's error, short enough for a message or a report. Its traceback goes to the debug log."""
    logging.getLogger("fairaudit").debug("In full:", exc_info=error)
    text = " ".join(str(error).split())
    return f"{type(error).__name__}: {text[:300]}" if text else type(error).__name__
