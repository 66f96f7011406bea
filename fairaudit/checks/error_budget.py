"""The audit's one error budget: how the 5% is shared among its tests, so that more columns cannot hide a gap."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from fairaudit import stats
from fairaudit.evidence.evidence import Evidence
from fairaudit.evidence.pairs import Pairs
from fairaudit.stats import Array

#: The rest goes to the intersections.
FOR_SINGLE_ATTRIBUTES = 0.8


class Tests(NamedTuple):
    """One check's p-values: for each of the `pairs`, and then for each of the `parts` of those in one stratum."""

    #: Checks that share this make the same tests, which count once.
    question: Hashable
    pairs: Pairs
    parts: Pairs
    #: The position of each test's pair among `pairs`.
    parent: Array
    p_values: Array


def corrected(family: Sequence[Tests], evidence: Evidence) -> list[Array]:
    """Holm's corrected p-values, weighted by each test's share. Two groups are tested once, whichever is first."""
    if not family:
        return []
    questions = [tests.question for tests in family]
    question = np.concatenate([np.full(len(tests.parent), questions.index(tests.question)) for tests in family])
    whole = np.hstack([np.sort([tests.pairs.first, tests.pairs.second], axis=0)[:, tests.parent] for tests in family])
    stratum = np.concatenate([_strata(tests) for tests in family])
    pair = (question * len(evidence.groups) + whole[0]) * len(evidence.groups) + whole[1]

    p_values = np.concatenate([tests.p_values for tests in family])
    tested, found = np.flatnonzero(~np.isnan(p_values)), np.full(len(p_values), np.nan)
    _, first, position = np.unique((pair * (stratum.max() + 1) + stratum)[tested], True, True)
    distinct = tested[first]
    attribute = np.searchsorted(list(evidence.starts.values()), whole[0, distinct], side="right") - 1
    shares = _of_attributes(attribute, evidence)
    shares /= _kinds_in(attribute, question[distinct])
    shares /= _kinds_in(attribute * len(family) + question[distinct], pair[distinct])
    # A pair whose strata are checked one by one keeps half of its share, and they divide the other half.
    half = pair[distinct] * 2 + (stratum[distinct] > 0)
    shares /= _kinds_in(pair[distinct], half) * _kinds_in(half, stratum[distinct])
    found[tested] = np.array(stats.holm(p_values[distinct], shares))[position]
    return np.split(found, np.cumsum([len(tests.parent) for tests in family])[:-1])


def _strata(tests: Tests) -> Array:
    """0 for a whole pair, and from 1 up for a stratum."""
    parts: Array | list[int] = tests.pairs.groups.by_stratum.stratum[tests.parts.first] + 1 if tests.parts else []
    return np.append(np.zeros(len(tests.pairs)), parts).astype(int)


def _of_attributes(attribute: Array, evidence: Evidence) -> Array:
    """The share of each test's attribute. Several cuts of one column divide that column's share."""
    tested = [evidence.attributes[position] for position in np.unique(attribute).tolist()]
    cuts = Counter(one.columns for one in tested)
    alike = Counter(len(columns) > 1 for columns in cuts)
    budgets = {False: FOR_SINGLE_ATTRIBUTES, True: 1 - FOR_SINGLE_ATTRIBUTES}
    shares = {one: budgets[one.is_intersection] / alike[one.is_intersection] / cuts[one.columns] for one in tested}
    return np.asarray(np.array([shares.get(one, 0) for one in evidence.attributes], dtype=float)[attribute])


def _kinds_in(owner: Array, kind: Array) -> Array:
    """For each entry, the number of different kinds among the entries with its owner."""
    owner, kind = (np.unique(values, return_inverse=True)[1] for values in (owner, kind))
    return np.asarray(np.bincount(np.unique(owner * len(kind) + kind) // max(len(kind), 1))[owner])
