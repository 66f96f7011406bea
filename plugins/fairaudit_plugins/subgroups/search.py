"""Looking through one half of the people for the subgroups that are worth testing on the other."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from fairaudit import Rows
from fairaudit.stats import Array
from fairaudit_plugins.subgroups.conditions import LEAST_PEOPLE, Condition

MOST_GROUP_CONDITIONS = 50
MOST_FEATURE_CONDITIONS = 150
#: The pairs, of each kind, that are tried with every third condition.
BEAM = 50
#: Each condition must raise the rate by this many standard errors, among those who meet the others.
LEAST_Z = 2.5
#: Of each kind: those that name a group, and those that do not.
MOST_CANDIDATES = 3
MOST_EXAMINED = 500
#: A subgroup that shares more than this of its own or a better one's people is the same finding again.
MOST_OVERLAP = 0.5


@dataclass(frozen=True, eq=False)
class Subgroup:
    conditions: list[Condition]

    @property
    def name(self) -> str:
        return " and ".join(condition.text for condition in self.conditions)

    @property
    def names_a_group(self) -> bool:
        return any(condition.is_group for condition in self.conditions)

    def members(self, which: Array) -> Array:
        return np.asarray(np.all([condition.met(which) for condition in self.conditions], axis=0))

    def peers(self, which: Array) -> Array:
        """Those with the same feature values in other known groups or, if it names no group, everyone else."""
        others = ~self.members(which)
        for condition in self.conditions if self.names_a_group else []:
            others &= condition.codes[which] >= 0 if condition.is_group else condition.met(which)
        return others


def search(conditions: list[Condition], rows: Rows, harmed: Array, which: Array) -> list[Subgroup]:
    """Every single condition and pair, and the best pairs with every third. `which` are the rows to look at."""
    weight, count = rows.weight[which], rows.count[which]
    # A set of people is known by four sums: weight, harmed weight, squared weight and count.
    terms = np.array([weight, weight * harmed[which], weight**2 / count, count])
    conditions = _promising(conditions, terms, which)
    # The last column is met by everyone, and stands for "no condition".
    met = np.column_stack([*(condition.met(which) for condition in conditions), np.ones(len(which))])
    is_group, none = np.array([*(condition.is_group for condition in conditions), False]), len(conditions)
    pairs = _sums(terms, met, met)

    def judge(a: Array, b: Array, c: Array, own: Array) -> tuple[Array, Array]:
        """Each combination's z against its peers, and the least that any of its conditions adds."""
        groups = is_group[a].astype(int) + is_group[b] + is_group[c]
        features = np.sort([np.where(is_group[at], none, at) for at in (a, b, c)], axis=0)
        alike = np.where(groups > 0, pairs[:, features[0], features[1]], pairs[:, none, none, None])
        score = np.minimum(_z(own, alike), _z(own, pairs[:, none, none, None]))
        gains = [
            np.where(one == none, np.inf, _z(own, pairs[:, two, three]))
            for one, two, three in [(a, b, c), (b, a, c), (c, a, b)]
        ]
        large = np.minimum(own[3], alike[3] - own[3]) >= LEAST_PEOPLE
        return np.where(large, score, -np.inf), np.min(gains, axis=0)

    a, b = np.triu_indices(none + 1, 1)
    score, gain = judge(a, b, np.full(len(a), none), pairs[:, a, b])
    order = np.argsort(-np.minimum(score, 2 * gain), kind="stable")
    order = order[b[order] < none]
    named = is_group[a[order]] | is_group[b[order]]
    beam = np.concatenate([order[named][:BEAM], order[~named][:BEAM]])
    a3, b3, c3 = np.repeat(a[beam], none), np.repeat(b[beam], none), np.tile(np.arange(none), len(beam))
    triples = _sums(terms, met[:, a[beam]] * met[:, b[beam]], met[:, :none]).reshape(4, -1)
    score3, gain3 = judge(a3, b3, c3, triples)

    combinations = np.column_stack([[a, b, np.full(len(a), none)], [a3, b3, c3]]).T
    score, gain = np.append(score, score3), np.append(gain, gain3)
    order = np.argsort(-score, kind="stable")
    ranked = combinations[order[np.minimum(score, gain)[order] >= LEAST_Z]]
    named = is_group[ranked].any(axis=1)
    return [
        Subgroup([conditions[index] for index in sorted(combination) if index != none])
        for kind in (ranked[named], ranked[~named])
        for combination in islice(_distinct(kind[:MOST_EXAMINED], met.T > 0, weight), MOST_CANDIDATES)
    ]


def _promising(conditions: list[Condition], terms: Array, which: Array) -> list[Condition]:
    """Where there are too many to combine, those that look worst alone. The order stays."""
    own = np.array([terms @ condition.met(which) for condition in conditions]).reshape(-1, 4).T
    order = np.argsort(-_z(own, terms.sum(axis=1, keepdims=True)), kind="stable")
    usable = [index for index in order if own[3, index] >= LEAST_PEOPLE]
    groups = [index for index in usable if conditions[index].is_group][:MOST_GROUP_CONDITIONS]
    features = [index for index in usable if not conditions[index].is_group][:MOST_FEATURE_CONDITIONS]
    return [conditions[index] for index in sorted(groups + features)]


def _sums(terms: Array, left: Array, right: Array) -> Array:
    """The four sums over those who meet each column of `left` and each of `right`."""
    return np.array([(left.T * term) @ right for term in terms])


def _z(own: Array, whole: Array) -> Array:
    """How many standard errors a part's rate is above that of the rest of the whole."""
    rest = whole - own
    with np.errstate(divide="ignore", invalid="ignore"):
        pooled = whole[1] / whole[0]
        variance = pooled * (1 - pooled) * (own[2] / own[0] ** 2 + rest[2] / rest[0] ** 2)
        z = (own[1] / own[0] - rest[1] / rest[0]) / np.sqrt(variance)
    # Rounded, so that two descriptions of the same people tie, and the shorter comes first.
    return np.where((own[3] > 0) & (rest[3] > 0) & np.isfinite(z), z.round(6), -np.inf)


def _distinct(ranked: Array, met: Array, weight: Array) -> Iterator[Array]:
    chosen: list[Array] = []
    for combination in ranked:
        own = met[combination].all(axis=0)
        if all(weight @ (own & other) <= MOST_OVERLAP * min(weight @ own, weight @ other) for other in chosen):
            chosen.append(own)
            yield combination
