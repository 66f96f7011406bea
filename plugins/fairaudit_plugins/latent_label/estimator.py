"""The classifier."""

import os
import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from fairaudit import InputError
from fairaudit.preprocessing import (
    TakesFrames,
    as_frame,
    check_groups,
    group_codes,
    group_names,
    read_target,
    sensitive_columns,
)
from fairaudit.stats import Array
from fairaudit_plugins.latent_label import storage
from fairaudit_plugins.latent_label.em import EM
from fairaudit_plugins.latent_label.network import RECORDED
from fairaudit_plugins.latent_label.states import States

UNKNOWN = "(unknown)"


class LatentLabelClassifier(TakesFrames, ClassifierMixin, BaseEstimator):
    """Predict a hidden fair label, of which the recorded label is taken to be a biased reading.

    The model is the Bayesian network P(D | F, S) P(X | F, S) P(F) P(S), where D is the recorded label, F the fair
    label, S the group and X the features. So it assumes that every group deserves each outcome equally often. It is
    fitted by expectation maximisation (EM).

    In training, people of unknown group are one more group. In prediction, the model averages over the possibilities
    for an unknown or new group, and for a feature's value if training had nothing like it.

    Parameters:
        sensitives: The columns of `X` that give the group, by name or position. Each combination of their values is one
            group.
        atol: EM stops when a step moves no probability by more than this.
        classes: The number of classes that `y` must have. With None, it may have any number from 2.
        max_iter: The most steps of EM.
        bins: The most bins that a numeric feature is cut into.
        max_parents: The most other features that a feature may depend on.
        smoothing: The number of imagined people added to each distribution, which steadies the estimates for small
            groups. It must be above 0.
        parity: How hard training leans towards equal mean predictions for the groups. With 0 it is plain EM.

    Attributes:
        classes_: The classes, in sorted order.
        groups_: The names of the groups seen in training, in sorted order. The unknown group is "".
        group_sizes_: The number of training rows in each of `groups_`.
        features_: The columns of `X` that are not sensitive.
        model_: The fitted network, as arrays. `bias_table()` and `to_pgmpy()` give it in readable forms.
        n_iter_: The number of steps that EM took.
        converged_: Whether EM settled within `max_iter` steps.

    Example:
        >>> from fairaudit_plugins.latent_label import LatentLabelClassifier
        >>> from fairaudit_plugins.synthetic import datasetgen_numerical
        >>> people = datasetgen_numerical(1000, random_state=0)
        >>> X, y = people[["Gender", "X1", "X2", "X3", "X4"]], people["Label"]
        >>> model = LatentLabelClassifier(sensitives=["Gender"]).fit(X, y)
        >>> model.predict_probability(X).columns.tolist()
        ['fair_0', 'fair_1', 'recorded_0', 'recorded_1']
    """

    def __init__(
        self,
        sensitives: Sequence[str | int] | str = (),
        *,
        atol: float = 1e-4,
        classes: int | None = None,
        max_iter: int = 2000,
        bins: int = 8,
        max_parents: int = 2,
        smoothing: float = 5.0,
        parity: float = 20.0,
    ) -> None:
        self.sensitives = sensitives
        self.atol = atol
        self.classes = classes
        self.max_iter = max_iter
        self.bins = bins
        self.max_parents = max_parents
        self.smoothing = smoothing
        self.parity = parity

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        if not self._fit(X, y).converged_:
            message = f"EM had not settled after {self.max_iter:,} steps. Raise max_iter or atol."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _fit(self, X: Any, y: Any) -> Self:
        """Without the warning that a report gives in its own words."""
        em = self._start(X, y)
        self.n_iter_, self.converged_ = 0, False
        while self.n_iter_ < self.max_iter and not self.converged_:
            self.n_iter_, self.converged_ = self.n_iter_ + 1, em.step() <= self.atol
        self.model_ = em.network()
        return self

    def _start(self, X: Any, y: Any) -> EM:
        """Learn the states and the edges, and set the tables to where EM begins."""
        # pgmpy is slow to import, and a fitted model predicts without it.
        from fairaudit_plugins.latent_label.structure import learn_parents

        self._check_parameters()
        frame = as_frame(self, X, fitting=True)
        self.classes_, labels = self._target(y, frame)
        self.sensitives_ = list(dict.fromkeys(sensitive_columns(self.sensitives, frame)))
        self.features_ = [name for name in frame.columns.tolist() if name not in self.sensitives_]
        if not self.features_:
            raise InputError(f"X has {frame.shape[1]} feature(s), all of them sensitive. Add some to predict from.")
        groups, names = pd.factorize(group_names(frame[self.sensitives_]), sort=True)
        if self.sensitives_:
            check_groups(names)
        else:
            warnings.warn("sensitives is empty, so there are no groups to make equal.", stacklevel=4)
        if len(names) > len(frame) / 2:
            warnings.warn("Most people are alone in their group. Put a sensitive number in bands.", stacklevel=4)
        self.groups_, self.group_sizes_ = names.tolist(), np.bincount(groups)
        self.states_ = [States.learn(frame[name], labels, self.bins) for name in self.features_]
        sizes = [len(names), *(len(states.names) for states in self.states_), len(self.classes_)]
        # Sorting the distinct rows also makes every sum independent of the order in which they came.
        distinct = pd.DataFrame(self._codes(frame, groups, labels)).groupby(list(range(len(sizes)))).size()
        codes, counts = distinct.index.to_frame().to_numpy(), distinct.to_numpy(float)
        parents = learn_parents(codes, counts, sizes, self.max_parents)
        return EM(codes, counts, sizes, parents, self.smoothing, self.parity)

    def _check_parameters(self) -> None:
        for name, least in {"max_iter": 1, "bins": 2, "max_parents": 0}.items():
            if not isinstance(value := getattr(self, name), Integral) or int(value) < least:
                raise InputError(f"{name} must be a whole number, {least} or more, not {value}.")
        for name in ("atol", "parity"):
            if not 0 <= (value := getattr(self, name)) < np.inf:
                raise InputError(f"{name} must be a number, 0 or more, not {value}.")
        if not 0 < self.smoothing < np.inf:
            raise InputError(f"smoothing must be a number above 0, not {self.smoothing}.")

    def _target(self, y: Any, frame: pd.DataFrame) -> tuple[Array, Array]:
        values = read_target(y, frame)
        if missing := pd.isna(values).sum():
            raise InputError(f"y contains NaN: {missing:,} of the rows have no label. Leave them out.")
        check_classification_targets(values)
        classes, labels = np.unique(values, return_inverse=True)
        if len(classes) < 2:
            raise InputError("y has only 1 class, so there is nothing to learn.")
        if self.classes is not None and self.classes != len(classes):
            raise InputError(f"y has {len(classes)} classes, but classes={self.classes}. Give that number, or None.")
        return classes, labels

    def _codes(self, frame: pd.DataFrame, groups: Array, labels: Array) -> Array:
        features = [states.codes(frame[name]) for name, states in zip(self.features_, self.states_, strict=True)]
        return np.column_stack([groups, *features, labels])

    def _unlabelled(self, frame: pd.DataFrame) -> Array:
        groups = group_codes(group_names(frame[self.sensitives_]), self.groups_)
        return self._codes(frame, groups, np.full(len(frame), -1))

    def predict_proba(self, X: Any) -> Array:
        """P(F | X, S), with a column for each of `classes_`."""
        codes = self._unlabelled(as_frame(self, X))
        return np.asarray(softmax(self.model_.log_joint(codes), axis=1))

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def predict_probability(self, X: Any) -> pd.DataFrame:
        """P(F | X, S) in columns such as `fair_1`, and P(D | X, S) in columns such as `recorded_1`."""
        frame = as_frame(self, X)
        codes, logs = self._unlabelled(frame), []
        for label in range(len(self.classes_)):
            codes[:, RECORDED] = label
            logs.append(self.model_.log_joint(codes))
        joint = softmax(logs, axis=(0, 2))
        columns = [f"{node}_{label}" for node in ("fair", "recorded") for label in self.classes_]
        return pd.DataFrame(np.hstack([joint.sum(axis=0), joint.sum(axis=2).T]), frame.index, columns)

    def bias_table(self) -> pd.DataFrame:
        """P(D | F, S), with a row for each group and fair label, and a column for each recorded label."""
        check_is_fitted(self)
        index = pd.MultiIndex.from_product([self._group_states, self.classes_], names=["group", "fair"])
        values = self.model_.tables[RECORDED].transpose(0, 2, 1).reshape(len(index), -1)
        return pd.DataFrame(values, index, pd.Index(self.classes_, name="recorded"))

    @property
    def _group_states(self) -> list[str]:
        return [name or UNKNOWN for name in self.groups_]

    def to_pgmpy(self) -> Any:
        """A `DiscreteBayesianNetwork` of the features, the group, 'recorded' and the latent 'fair'."""
        check_is_fitted(self)
        features = {str(name): states.names for name, states in zip(self.features_, self.states_, strict=True)}
        taken = set(features)

        def unused(name: str) -> str:
            while name in taken:
                name += "_"
            taken.add(name)
            return name

        group = unused(" & ".join(map(str, self.sensitives_)) or "group")
        states = {group: self._group_states, **features, unused("recorded"): self.classes_.tolist()}
        return self.model_.to_pgmpy(states, unused("fair"))

    def check_model(self) -> bool:
        """Whether pgmpy finds the network valid: no cycle, and a distribution for each node given its parents."""
        check_is_fitted(self)
        try:
            return bool(self.to_pgmpy().check_model())
        except ValueError:
            return False

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the fitted model as versioned JSON."""
        check_is_fitted(self)
        storage.write(self, file)

    @classmethod
    def load(cls, file: str | os.PathLike[str]) -> Self:
        """A new classifier from a file that `save` wrote. Nothing in the file is run."""
        model = cls()
        storage.read(model, file)
        return model
