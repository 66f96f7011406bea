"""Calls to a model are counted, kept within a budget, and not repeated for a row that it has already answered."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fairaudit.errors import OverBudget
from fairaudit.stats.estimate import Array

#: The answers of a model that is not served are kept for at most this many rows, so that memory stays bounded.
REMEMBERED_ROWS = 1_000_000


@dataclass(kw_only=True, eq=False)
class Calls:
    #: For how many rows the answers are kept. None are for a library's model, which is quicker to ask again.
    capacity: float = 0
    #: Whether an answer depends on who else is asked about, so that everyone is asked about at once.
    by_cohort: bool = False
    #: What a trial of that found after the audited rows were scored, if one was made.
    shows_cohorts: bool | None = None
    #: The rows that the model has been asked about.
    rows: int = 0
    #: Once the audited rows are scored: how many there were, and how many more may be asked about.
    _scored: int = 0
    _budget: int | None = None
    _answers: dict[str, tuple[pd.Index, Array]] = field(default_factory=dict)

    def limit(self, budget: int | None) -> None:
        self._scored, self._budget = self.rows, budget

    def close(self) -> None:
        """After the audit, whatever holds the model asks it directly."""
        self.capacity, self._budget, self._answers = 0, None, {}

    def spend(self, rows: int) -> None:
        further = self.rows + rows - self._scored
        if self._budget is not None and further > self._budget:
            raise OverBudget(
                f"It needs further calls to the model, which would bring them to at least {further:,} rows, and "
                f"--call-budget allows {self._budget:,}."
            )
        self.rows += rows

    def answer(self, method: str, rows: pd.DataFrame, ask: Callable[[pd.DataFrame], Array]) -> Array:
        if not self.capacity or not len(rows) or (hashes := exact_hashes(rows)) is None:
            self.spend(len(rows))
            return ask(rows)
        known, answers = self._answers.get(method, (pd.Index([], dtype=np.uint64), None))
        found = known.get_indexer(hashes)
        unknown = np.flatnonzero(found < 0)
        if answers is not None and not len(unknown):
            return np.asarray(answers[found])
        codes, new = pd.factorize(hashes[unknown])
        self.spend(len(new))
        first = unknown[np.unique(codes, return_index=True)[1]]
        fresh = ask(rows if len(new) == len(rows) else rows.iloc[first].reset_index(drop=True))
        answers = fresh.copy() if answers is None else _joined(answers, fresh)
        found[unknown] = len(known) + codes
        if len(known) < self.capacity:
            self._answers[method] = known.append(pd.Index(new)), answers
        return np.asarray(answers[found])


def exact_hashes(rows: pd.DataFrame) -> Array | None:
    """Equal for rows with equal cells, as 1 and 1.0 are. None where cells are lists or records."""
    is_number = np.array([isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in rows.dtypes], dtype=bool)
    numbers = rows.iloc[:, is_number].to_numpy(dtype=float)
    # A float cannot tell very large whole numbers apart.
    is_exact = ~(abs(numbers) >= 2**53).any(axis=0)
    is_number[is_number] = is_exact
    cells = np.empty(rows.shape, dtype=np.uint64, order="F")
    cells[:, is_number] = np.where(np.isnan(numbers), np.nan, numbers + 0.0)[:, is_exact].view(np.uint64)
    try:
        for position in np.flatnonzero(~is_number):
            codes, distinct = pd.factorize(rows.iloc[:, position])
            texts = np.array([*map(_marked, distinct.tolist()), ""], dtype=object)
            cells[:, position] = pd.util.hash_array(texts, categorize=False)[codes]
    except (TypeError, ValueError, NotImplementedError):
        return None
    cells ^= pd.util.hash_array(np.arange(rows.shape[1]) + 1)
    return np.asarray(pd.util.hash_array(cells.ravel("F")).reshape(cells.shape, order="F").sum(axis=1))


def _marked(cell: object) -> str:
    """So that the text '1' is not the number."""
    return f"{type(cell).__name__} {cell}"


def _joined(first: Array, second: Array) -> Array:
    """NumPy would turn numbers into text beside text, and True into 1 beside numbers."""
    if first.dtype.kind == second.dtype.kind or {first.dtype.kind, second.dtype.kind} <= set("iuf"):
        return np.concatenate([first, second])
    return np.concatenate([first.astype(object), second.astype(object)])
