"""Growing one tree on histograms. It is all in one file because Numba's cache sees changes only to that."""

from typing import NamedTuple

import numpy as np
from numba import njit

from fairaudit.stats import Array
from fairaudit_plugins.fair_trees.bins import BINS, MISSING

#: A histogram has a row for each bin. These are its columns: a count, then weights, the last being one to a group.
ROWS, NEGATIVE, POSITIVE, UNKNOWN_GROUP, FIRST_GROUP = range(5)
LEAF = -1
#: Gains closer than this are equal but for rounding.
TIE = 1e-12

compiled = njit(cache=True, nogil=True, error_model="numpy")


class People(NamedTuple):
    #: Feature by person.
    codes: Array
    #: For each feature, its number of bins and whether they are categories.
    sizes: Array
    categorical: Array
    #: The histogram columns that each person adds to: a row for the label, then one for each sensitive attribute.
    columns: Array
    #: Attribute i has the histogram columns from `bounds[i]` up to `bounds[i + 1]`.
    bounds: Array


class Settings(NamedTuple):
    theta: float
    mean: bool
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    max_features: int
    max_leaves: int
    best_first: bool
    min_gain: float


@compiled
def grow(
    people: People, rows: Array, weights: Array, settings: Settings, random: np.random.Generator
) -> tuple[Array, Array, Array, Array]:
    """The fields of a `Tree` for these `rows`, which get reordered. `weights` has one for each of the `people`."""
    most = 2 * settings.max_leaves - 1
    feature, child = np.empty(most, np.int32), np.empty(most, np.int32)
    goes_left, totals = np.empty((most, BINS // 8), np.uint8), np.empty((most, POSITIVE + 1))
    start, stop, depth = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.int64)
    gain, waiting = np.empty(most), np.empty(most, np.int64)
    histogram, features = np.zeros((BINS, people.bounds[-1])), np.arange(len(people.sizes))
    start[0], stop[0], depth[0] = 0, len(rows), 0
    nodes, searched, n_waiting = 1, 0, 0
    while True:
        for node in range(searched, nodes):
            members = rows[start[node] : stop[node]]
            columns, weight, total = _gather(people, members, weights)
            for column in range(POSITIVE + 1):
                totals[node, column] = total[column]
            child[node], feature[node], goes_left[node] = LEAF, 0, 0
            mixed = total[NEGATIVE] > 0 and total[POSITIVE] > 0
            if mixed and depth[node] < settings.max_depth and len(members) >= settings.min_samples_split:
                best, feature[node] = _best_split(
                    people, members, columns, weight, total, settings, random, features, histogram, goes_left[node]
                )
                gain[node] = best * _weight(total) / _weight(totals[0])
                if best > 0 and gain[node] >= settings.min_gain:
                    waiting[n_waiting] = node
                    n_waiting += 1
        if n_waiting == 0 or nodes == most:
            return feature[:nodes], child[:nodes], goes_left[:nodes], totals[:nodes]
        n_waiting -= 1
        for place in range(n_waiting if settings.best_first else 0):
            if gain[waiting[place]] > gain[waiting[n_waiting]]:
                waiting[place], waiting[n_waiting] = waiting[n_waiting], waiting[place]
        node = waiting[n_waiting]
        middle = start[node] + _partition(rows[start[node] : stop[node]], people.codes[feature[node]], goes_left[node])
        start[nodes], stop[nodes], start[nodes + 1], stop[nodes + 1] = start[node], middle, middle, stop[node]
        depth[nodes] = depth[nodes + 1] = depth[node] + 1
        child[node], searched, nodes = nodes, nodes, nodes + 2


@compiled
def _weight(sums: Array) -> float:
    return sums[NEGATIVE] + sums[POSITIVE]  # type: ignore[no-any-return]


@compiled
def _gather(people: People, members: Array, weights: Array) -> tuple[Array, Array, Array]:
    """A node's histogram columns and weights, side by side in memory, and their sums."""
    columns, weight = np.empty((len(people.columns), len(members)), np.uint32), np.empty(len(members))
    total = np.zeros(people.bounds[-1])
    total[ROWS] = len(members)
    for i in range(len(members)):
        weight[i] = weights[members[i]]
    for kind in range(len(columns)):
        for i in range(len(members)):
            columns[kind, i] = column = people.columns[kind, members[i]]
            total[column] += weight[i]
    return columns, weight, total


@compiled
def _partition(members: Array, codes: Array, goes_left: Array) -> int:
    """Move those who go left to the front, keeping their order, and count them."""
    right, n_left, n_right = np.empty(len(members), np.uint32), 0, 0
    for i in range(len(members)):
        # Writing to both sides avoids a branch that the processor cannot predict.
        members[n_left] = right[n_right] = row = members[i]
        left = goes_left[codes[row] >> 3] >> (codes[row] & 7) & 1
        n_left, n_right = n_left + left, n_right + 1 - left
    for i in range(n_right):
        members[n_left + i] = right[i]
    return n_left


@compiled
def _best_split(
    people: People,
    members: Array,
    columns: Array,
    weight: Array,
    total: Array,
    settings: Settings,
    random: np.random.Generator,
    features: Array,
    histogram: Array,
    goes_left: Array,
) -> tuple[float, int]:
    """The best gain, or 0, and its feature. This fills in `goes_left`, and leaves `histogram` empty as it found it."""
    best, chosen = 0.0, 0
    occupied, left = np.empty(BINS, np.int64), np.empty(len(total))
    for tried in range(len(features)):
        # As in scikit-learn, the search goes past max_features until it has a split.
        if tried >= settings.max_features and best > 0:
            break
        if settings.max_features < len(features):
            drawn = tried + int(random.random() * (len(features) - tried))
            features[tried], features[drawn] = features[drawn], features[tried]
        feature = features[tried]
        categorical = people.categorical[feature]
        _count(histogram, people.codes[feature], members, columns, weight)
        order = _in_order(histogram, people.sizes[feature], categorical, occupied)
        gain, first, last = _best_run(histogram, order, categorical, total, people.bounds, settings, best, left)
        if gain > best:
            best, chosen = gain, feature
            _mark(goes_left, histogram, order, first, last, categorical, total)
        for code in order:
            for column in range(len(total)):
                histogram[code, column] = 0
    return best, chosen


@compiled
def _count(histogram: Array, codes: Array, members: Array, columns: Array, weight: Array) -> None:
    for i in range(len(members)):
        code, amount = codes[members[i]], weight[i]
        histogram[code, ROWS] += 1
        histogram[code, columns[0, i]] += amount
        histogram[code, columns[1, i]] += amount
    for kind in range(2, len(columns)):
        for i in range(len(members)):
            histogram[codes[members[i]], columns[kind, i]] += weight[i]


@compiled
def _in_order(histogram: Array, size: int, categorical: bool, order: Array) -> Array:
    """The bins that have people: numbers as they come, and categories by their odds of a positive label."""
    found = 0
    for code in range(size):
        if histogram[code, ROWS] == 0:
            continue
        place = found
        while categorical and place > 0:
            other = order[place - 1]
            if histogram[other, POSITIVE] * histogram[code, NEGATIVE] <= (
                histogram[code, POSITIVE] * histogram[other, NEGATIVE]
            ):
                break
            order[place] = other
            place -= 1
        order[place] = code
        found += 1
    return order[:found]


@compiled
def _best_run(
    histogram: Array,
    order: Array,
    categorical: bool,
    total: Array,
    bounds: Array,
    settings: Settings,
    best: float,
    left: Array,
) -> tuple[float, int, int]:
    """The gain of the best run of `order` to send left, if it beats `best`, and the run's first and last places.

    The runs are those from the start; for numbers, also those that skip the missing bin; and each category alone.
    The gain is SCAFF less its value for no split: (1 − θ)(AUC_Y − ½) − θ(AUC_S − ½).
    """
    best_first, best_last = 0, 0
    for first in range(len(order) if categorical else 2 if order[0] == MISSING else 1):
        for column in range(len(left)):
            left[column] = 0
        for last in range(first, first + 1 if categorical and first > 0 else len(order)):
            for column in range(len(left)):
                left[column] += histogram[order[last], column]
            if min(left[ROWS], total[ROWS] - left[ROWS]) < settings.min_samples_leaf:
                continue
            gain = (1 - settings.theta) * abs(left[POSITIVE] / total[POSITIVE] - left[NEGATIVE] / total[NEGATIVE]) / 2
            if gain > best + TIE:
                gain -= settings.theta * _group_gap(left, total, bounds, settings.mean) / 2
                if gain > best + TIE:
                    best, best_first, best_last = gain, first, last
    return best, best_first, best_last


@compiled
def _group_gap(left: Array, total: Array, bounds: Array, mean: bool) -> float:
    """The largest or the mean |P(left | group) − P(left | the attribute's other groups)|, over the groups present."""
    largest, summed, compared = 0.0, 0.0, 0
    for attribute in range(len(bounds) - 1):
        known, known_left = 0.0, 0.0
        for group in range(bounds[attribute], bounds[attribute + 1]):
            known, known_left = known + total[group], known_left + left[group]
        for group in range(bounds[attribute], bounds[attribute + 1]):
            if 0 < total[group] < known:
                gap = abs(left[group] / total[group] - (known_left - left[group]) / (known - total[group]))
                largest, summed, compared = max(largest, gap), summed + gap, compared + 1
    return summed / compared if mean and compared > 0 else largest


@compiled
def _mark(
    goes_left: Array, histogram: Array, order: Array, first: int, last: int, categorical: bool, total: Array
) -> None:
    """Set a bit for each bin that goes left, including the bins that nobody in this node is in.

    Those of numbers are cut halfway. The others follow the greater weight.
    """
    left_weight = 0.0
    for place in range(first, last + 1):
        left_weight += _weight(histogram[order[place]])
    heavier = 2 * left_weight >= _weight(total)
    if categorical:
        for byte in range(len(goes_left)):
            goes_left[byte] = 255 * heavier
        for place in range(len(order)):
            _set(goes_left, order[place], first <= place <= last)
        return
    if order[last] == MISSING:
        n_left = 1
    else:
        n_left = (order[last] + order[last + 1] + 1) // 2 if last + 1 < len(order) else BINS
    for byte in range(len(goes_left)):
        goes_left[byte] = (1 << min(max(n_left - 8 * byte, 0), 8)) - 1
    _set(goes_left, np.int64(MISSING), first == 0 if order[0] == MISSING else heavier)


@compiled
def _set(bits: Array, place: int, value: bool) -> None:
    bits[place >> 3] = bits[place >> 3] & ~(1 << (place & 7)) | value << (place & 7)
