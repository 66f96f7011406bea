"""Growing one tree on histograms. It is all in one file because Numba's cache sees changes only to that."""

from typing import TYPE_CHECKING, NamedTuple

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
#: For functions that allocate nothing. In a deep tree, counting references to their arrays takes most of the time.
uncounted = compiled
if not TYPE_CHECKING:  # Numba's type stubs leave this option out.
    uncounted = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)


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
    #: Each feature's commonest bin. Those outside it are `unusual[offsets[feature] : offsets[feature + 1]]`.
    usual: Array
    unusual: Array
    offsets: Array


class Scratch(NamedTuple):
    """Room to work in, allocated once for a tree."""

    #: All zeros between uses.
    histogram: Array
    features: Array
    bins: Array
    people: Array
    sums: Array


class Node(NamedTuple):
    number: int
    members: Array
    #: The members' sums, as in a row of a histogram.
    total: Array
    #: For everyone, member or not.
    node_of: Array
    weights: Array
    #: That a child may have.
    least_weight: float


class Settings(NamedTuple):
    theta: float
    mean: bool
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    min_weight_share: float
    max_features: int
    max_leaves: int
    best_first: bool
    min_gain: float


@compiled
def grow(
    people: People, weights: Array, settings: Settings, random: np.random.Generator
) -> tuple[Array, Array, Array, Array]:
    """The fields of a `Tree`. The weights are whole numbers, so that sums can be subtracted exactly."""
    most = 2 * settings.max_leaves - 1
    feature, child = np.empty(most, np.int32), np.empty(most, np.int32)
    goes_left, totals = np.empty((most, BINS // 8), np.uint8), np.empty((most, POSITIVE + 1), np.int64)
    start, depth, gain = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most)
    rows, node_of, everyone = _root(people, weights)
    scratch = Scratch(
        np.zeros((BINS, len(everyone)), np.int64),
        np.arange(len(people.sizes)),
        np.empty(BINS, np.int64),
        np.empty(len(weights) + 1, np.uint32),
        np.empty(len(everyone), np.int64),
    )
    # For each node, its sums and those of the left side of its best split.
    sums, lefts = [everyone], []
    waiting = []
    start[0] = depth[0] = searched = 0
    while True:
        for node in range(searched, len(sums)):
            total, left = sums[node], np.empty(len(everyone), np.int64)
            lefts.append(left)
            for column in range(POSITIVE + 1):
                totals[node, column] = total[column]
            child[node], feature[node], goes_left[node] = LEAF, 0, 0
            mixed = total[NEGATIVE] > 0 and total[POSITIVE] > 0
            if mixed and depth[node] < settings.max_depth and total[ROWS] >= settings.min_samples_split:
                members = rows[start[node] : start[node] + total[ROWS]]
                here = Node(node, members, total, node_of, weights, settings.min_weight_share * _weight(everyone))
                best, feature[node] = _best_split(people, here, settings, random, scratch, goes_left[node], left)
                gain[node] = best * _weight(total) / _weight(everyone)
                if best > 0 and gain[node] >= settings.min_gain:
                    waiting.append(node)
        searched = len(sums)
        if len(waiting) == 0 or searched == most:
            return feature[:searched], child[:searched], goes_left[:searched], totals[:searched]
        for place in range(len(waiting) if settings.best_first else 0):
            if gain[waiting[place]] > gain[waiting[-1]]:
                waiting[place], waiting[-1] = waiting[-1], waiting[place]
        node = waiting.pop()
        child[node] = searched
        start[searched], start[searched + 1] = start[node], start[node] + lefts[node][ROWS]
        depth[searched] = depth[searched + 1] = depth[node] + 1
        sums.append(lefts[node])
        sums.append(sums[node] - lefts[node])
        if depth[searched] < settings.max_depth:
            members = rows[start[node] : start[node] + sums[node][ROWS]]
            _partition(members, people.codes[feature[node]], goes_left[node], node_of, searched)


@uncounted
def _weight(sums: Array) -> int:
    return sums[NEGATIVE] + sums[POSITIVE]  # type: ignore[no-any-return]


@uncounted
def _rate(sums: Array) -> float:
    return sums[POSITIVE] / _weight(sums)  # type: ignore[no-any-return]


@compiled
def _root(people: People, weights: Array) -> tuple[Array, Array, Array]:
    """Those who have a weight, each person's node (-1 for the others), and the root's sums."""
    rows, node_of = np.empty(len(weights), np.uint32), np.empty(len(weights), np.int32)
    total, found = np.zeros(people.bounds[-1], np.int64), 0
    for row in range(len(weights)):
        drawn = weights[row] > 0
        rows[found], node_of[row] = row, drawn - 1
        found += drawn
    for columns in people.columns:
        for row in range(len(weights)):
            total[columns[row]] += weights[row]
    total[ROWS] = found
    return rows, node_of, total


@compiled
def _partition(members: Array, codes: Array, goes_left: Array, node_of: Array, left_child: int) -> None:
    """Move those who go left to the front, keeping their order."""
    right, n_left = np.empty(len(members), np.uint32), 0
    for i in range(len(members)):
        # Writing to both sides avoids a branch that the processor cannot predict.
        members[np.uint64(n_left)] = right[np.uint64(i - n_left)] = row = members[i]
        left = goes_left[codes[row] >> 3] >> (codes[row] & 7) & 1
        node_of[row] = left_child + 1 - left
        n_left += left
    rest = members[n_left:]
    for i in range(len(rest)):
        rest[i] = right[i]


@uncounted
def _best_split(
    people: People,
    node: Node,
    settings: Settings,
    random: np.random.Generator,
    scratch: Scratch,
    goes_left: Array,
    left: Array,
) -> tuple[float, int]:
    """The best gain, or 0, and its feature. Fills in `goes_left`, and `left` with that side's sums."""
    best, chosen, varied, total = 0.0, 0, False, node.total
    histogram, features, occupied, found, running = scratch
    for tried in range(len(features)):
        # As in scikit-learn, the search goes past max_features until it finds a feature that varies.
        if tried >= settings.max_features and varied:
            break
        if settings.max_features < len(features):
            drawn = tried + int(random.random() * (len(features) - tried))
            features[tried], features[drawn] = features[drawn], features[tried]
        feature = features[tried]
        categorical = people.categorical[feature]
        others = _unusual(people, feature, node, found)
        if others == 0:
            continue
        _count(histogram, people, feature, node, found[:others])
        order = occupied[: _in_order(histogram, people.sizes[feature], categorical, occupied)]
        varied |= len(order) > 1
        gain, first, last = _best_run(histogram, order, categorical, node, people.bounds, settings, best, running)
        if gain > best:
            best, chosen = gain, feature
            for column in range(len(left)):
                left[column] = 0
                for place in range(first, last + 1):
                    left[column] += histogram[order[place], column]
            _mark(goes_left, order, first, last, categorical, 2 * _weight(left) >= _weight(total))
        for code in order:
            for column in range(len(total)):
                histogram[code, column] = 0
    return best, chosen


@uncounted
def _unusual(people: People, feature: int, node: Node, found: Array) -> int:
    """List the members outside the feature's commonest bin, by going through the shorter list, and count them."""
    codes, usual, n_found = people.codes[feature], people.usual[feature], 0
    unusual = people.unusual[people.offsets[feature] : people.offsets[feature + 1]]
    if len(unusual) < len(node.members):
        for i in range(len(unusual)):
            found[np.uint64(n_found)] = row = unusual[i]
            n_found += node.node_of[row] == node.number
    else:
        for i in range(len(node.members)):
            found[np.uint64(n_found)] = row = node.members[i]
            n_found += codes[row] != usual
    return n_found


@uncounted
def _count(histogram: Array, people: People, feature: int, node: Node, found: Array) -> None:
    """Add up the unusual members. The commonest bin is what remains of the node's sums."""
    codes = people.codes[feature]
    for i in range(len(found)):
        row = found[i]
        code, weight = codes[row], node.weights[row]
        histogram[code, ROWS] += 1
        histogram[code, people.columns[0, row]] += weight
        histogram[code, people.columns[1, row]] += weight
    for kind in range(2, len(people.columns)):
        for i in range(len(found)):
            histogram[codes[found[i]], people.columns[kind, found[i]]] += node.weights[found[i]]
    for column in range(len(node.total)):
        rest = node.total[column]
        for code in range(people.sizes[feature]):
            rest -= histogram[code, column]
        histogram[people.usual[feature], column] = rest


@uncounted
def _in_order(histogram: Array, size: int, categorical: bool, order: Array) -> int:
    """List and count the bins that have people: numbers as they come, categories by rate of positive labels."""
    found = 0
    for code in range(size):
        if histogram[code, ROWS] == 0:
            continue
        place = found
        while categorical and place > 0 and _rate(histogram[order[place - 1]]) > _rate(histogram[code]):
            order[place] = order[place - 1]
            place -= 1
        order[place] = code
        found += 1
    return found


@uncounted
def _best_run(
    histogram: Array,
    order: Array,
    categorical: bool,
    node: Node,
    bounds: Array,
    settings: Settings,
    best: float,
    left: Array,
) -> tuple[float, int, int]:
    """The gain of the best run of `order` to send left, if it beats `best`, and the run's first and last places.

    The runs are those from the start; for numbers, also those that skip the missing bin; and each category alone.
    The gain is SCAFF less its value for no split: (1 − θ)(AUC_Y − ½) − θ(AUC_S − ½).
    """
    total, best_first, best_last = node.total, 0, 0
    for first in range(len(order) if categorical else 2 if order[0] == MISSING else 1):
        for column in range(len(left)):
            left[column] = 0
        for last in range(first, first + 1 if categorical and first > 0 else len(order)):
            for column in range(len(left)):
                left[column] += histogram[order[last], column]
            if min(left[ROWS], total[ROWS] - left[ROWS]) < settings.min_samples_leaf:
                continue
            if min(_weight(left), _weight(total) - _weight(left)) < node.least_weight:
                continue
            gain = (1 - settings.theta) * abs(left[POSITIVE] / total[POSITIVE] - left[NEGATIVE] / total[NEGATIVE]) / 2
            if gain > best + TIE:
                gain -= settings.theta * _group_gap(left, total, bounds, settings.mean) / 2
                if gain > best + TIE:
                    best, best_first, best_last = gain, first, last
    return best, best_first, best_last


@uncounted
def _group_gap(left: Array, total: Array, bounds: Array, mean: bool) -> float:
    """The largest or the mean |P(left | group) − P(left | the attribute's other groups)|, over the groups present."""
    largest, summed, compared = 0.0, 0.0, 0
    for attribute in range(len(bounds) - 1):
        known, known_left = 0, 0
        for group in range(bounds[attribute], bounds[attribute + 1]):
            known, known_left = known + total[group], known_left + left[group]
        for group in range(bounds[attribute], bounds[attribute + 1]):
            if 0 < total[group] < known:
                gap = abs(left[group] / total[group] - (known_left - left[group]) / (known - total[group]))
                largest, summed, compared = max(largest, gap), summed + gap, compared + 1
    return summed / compared if mean and compared > 0 else largest


@uncounted
def _mark(goes_left: Array, order: Array, first: int, last: int, categorical: bool, heavier: bool) -> None:
    """Set a bit for each bin that goes left, including the bins that nobody in this node is in.

    Those of numbers are cut halfway. The others go left if that side is the `heavier`.
    """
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


@uncounted
def _set(bits: Array, place: int | np.int64, value: bool) -> None:
    bits[place >> 3] = bits[place >> 3] & ~(1 << (place & 7)) | value << (place & 7)
