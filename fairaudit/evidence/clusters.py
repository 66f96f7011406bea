"""Which of the tally's rows are one person's: all that clustered intervals need, in a size that rows do not grow."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from fairaudit.errors import InputError
from fairaudit.stats.estimate import Array
from fairaudit.tables.batch import Batch, combinations
from fairaudit.tables.table import DataTable

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: What is added up for each person in each cell of the tally, under its name in the tally's query.
SUMS = ("weight", "score sum", "score squares")
MAX_PRODUCTS = 100_000_000
#: The number of a row with no id, which is a person of its own.
NOBODY = 0
#: A cluster sends this many rows at a time.
PART_ROWS = 5_000_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Clusters:
    """A slot is one of the `SUMS` in one cell: the first sum in every cell, then the second, and so on."""

    #: Over all the audited people, the sum of the products of each one's amounts in any two slots.
    products: csr_array
    #: Each cell's combination of groups. A row of `patterns` marks those that some people were in: `alike` of them.
    combination: Array
    patterns: csr_array
    alike: Array
    #: The people who have a row, audited or not.
    read: int
    #: The most that one person's rows weigh.
    heaviest: float

    @property
    def audited(self) -> int:
        return int(self.alike.sum())


def cluster(rows: DataTable, cells: Batch, groups: Array, audited: Array, name: str) -> Clusters:
    """`rows` has the number of each row's person and cell. The other arguments have an entry for each cell."""
    from scipy import sparse

    combination = np.unique(combinations(groups), return_inverse=True)[1]
    slots = len(cells) * (len(SUMS) if "score sum" in cells else 1)
    marks = audited[audited], (np.flatnonzero(audited), combination[audited])
    in_combination = sparse.csr_array(marks, shape=(slots, combination.max() + 1), dtype=float)
    fingerprints = np.random.default_rng(0).integers(1, 2**48, in_combination.shape[1])
    products, patterns, alike, read, heaviest = sparse.csr_array((slots, slots)), [], [], 0, 0.0
    for people in _people(rows, cells, slots):
        if products.nnz + min(np.sum(np.diff(people.indptr) ** 2.0), slots**2) > MAX_PRODUCTS:
            raise InputError(
                f"the rows that share a value of '{name}' fall in thousands of strata and groups, too many for one "
                "person. Give --id the column that identifies a person, or give --id none."
            )
        products += people.T @ people
        read += int(np.count_nonzero(np.diff(people.indptr)))
        weights = people @ in_combination
        heaviest, was_in = max(heaviest, weights.data.max(initial=0)), weights.astype(bool)
        kinds, kind = _distinct(was_in @ fingerprints)
        example = np.zeros(len(kinds), dtype=int)
        example[kind] = np.arange(len(kind))
        patterns.append(was_in[example[kinds != 0]])
        alike.append(np.bincount(kind)[kinds != 0])
    return Clusters(
        products=products,
        combination=combination,
        patterns=sparse.vstack(patterns, format="csr", dtype=float),
        alike=np.concatenate(alike),
        read=read,
        heaviest=heaviest,
    )


def _people(rows: DataTable, cells: Batch, slots: int) -> Iterator[csr_array]:
    """Some people at a time, each as a row of a matrix with a column for each slot."""
    from scipy import sparse

    numbers, positions = cells.distinct("cell")
    numbers_of_cells = np.array(numbers, dtype=object)[positions]
    order, sums = np.argsort(numbers_of_cells), SUMS[: slots // len(cells)]
    last, unfinished = None, sparse.csr_array((1, slots))
    for batch in _by_person(rows, cells.numbers("records").sum()):
        person, (number, position) = _array(batch["person"]), _distinct(_array(batch["cell"]))
        cell = order[np.searchsorted(numbers_of_cells[order].astype(number.dtype), number)][position]
        # The first row of the matrix is the person with whom the last batch ended.
        row = np.cumsum(np.append(person[0] != last, person[1:] != person[:-1]) | (person == NOBODY))
        amounts = [_array(batch[name]) if name in batch.columns else np.ones(len(batch)) for name in sums]
        columns = cell[:, None] + np.arange(len(sums)) * len(cells)
        starts = np.append(0, np.cumsum(np.bincount(row))) * len(sums)
        people = sparse.csr_array((np.column_stack(amounts).ravel(), columns.ravel(), starts), (row[-1] + 1, slots))
        people.sum_duplicates()
        starts = np.append(0, np.full(row[-1] + 1, unfinished.nnz))
        people += sparse.csr_array((unfinished.data, unfinished.indices, starts), people.shape)
        yield people[:-1]
        last, unfinished = person[-1], people[-1:]
    yield unfinished


def _by_person(rows: DataTable, total: float) -> Iterator[nw.DataFrame[Any]]:
    """The engine sorts the rows, on its disk if it must, so that each person's come together."""
    sums = {name: nw.col(name).fill_null(0.0) for name in SUMS if name in rows.columns}
    person = nw.when(~nw.col("id").is_null()).then(nw.col("person")).otherwise(NOBODY)
    frame, parts = rows.frame.select("cell", person=person, **sums), math.ceil(total / PART_ROWS)
    if not rows.is_distributed:
        yield from rows.batches(frame.sort("person"))
        return
    for part in range(parts):
        yield from rows.batches(frame.filter(nw.col("person").abs() % parts == part).sort("person"))


def _array(column: nw.Series[Any]) -> Array:
    if column.implementation.is_pyarrow():
        # PyArrow's to_numpy would import pandas.
        return np.from_dlpack(column.to_native().combine_chunks())
    return np.asarray(column.to_numpy())


def _distinct(numbers: Array) -> tuple[Array, Array]:
    """The distinct numbers, and each one's position among them. NumPy would sort them to find that."""
    import pyarrow as pa

    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers))]
    coded = pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers).dictionary_encode()
    return np.from_dlpack(coded.dictionary), np.from_dlpack(coded.indices)
