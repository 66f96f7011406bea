"""Leaving out the features that add most to the gap and least to the predictions, one at a time."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from fairaudit import Mitigator, NotApplicable, Options, Training, Trial, spelling
from fairaudit.errors import did_you_mean

if TYPE_CHECKING:
    from fairaudit import Trials

#: In each round, so many of the largest drivers are tried, and so many of those again on all the people.
DRIVERS, FINALISTS = 6, 2
#: Drivers are found among this many people, and first tried on this many.
SAMPLE, SCREENING = 3000, 6000
#: A feature is not given up for less than this, as a ratio or a difference of rates.
LEAST_GAIN = 0.005


class DropOptions(Options):
    """At `most` so many features are left out, and never one of those to `keep`."""

    section: ClassVar[str] = "drop-features"
    most: int = Field(3, ge=1)
    keep: list[str] | str = Field(default_factory=list)


class Dropped(NamedTuple):
    names: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"Without {', '.join(self.names)}" if self.names else "All the features"


def _fit(training: Training, dropped: Any) -> Any:
    kept = [name for name in training.features if name not in dropped.names]
    return training.retrainable(kept).fit(training.X[kept], training.y)


def _search(trials: Trials) -> Trial:
    training = trials.training
    options, features = training.config.options_for(DropOptions), training.features
    protected = {_feature(name, features) for name in np.atleast_1d(options.keep).tolist()}
    if len(features) < 2:
        raise NotApplicable("There is only one feature.")
    first = best = trials.run(Dropped())
    most = min(options.most, len(features) - 1)
    while best.excess and len(best.setting.names) < most:
        names = [name for name in _drivers(trials, best) if name not in protected][:DRIVERS]
        settings = [Dropped((*best.setting.names, name)) for name in names]
        # Two features that say the same thing may each stand in for the other.
        room = most - len(best.setting.names)
        settings += [Dropped((*best.setting.names, *names[:2]))] if min(room, len(names)) > 1 else []
        if (share := SCREENING / len(training.y)) < 1 / 2 and len(settings) > FINALISTS:
            settings = [trial.setting for trial in trials.ranked(_run(trials, settings, share))[:FINALISTS]]
        tried = _run(trials, settings, 1)
        better = trials.ranked([first, best, *tried])[0]
        if better.excess > max(best.excess - LEAST_GAIN, 0):
            # No cheap step is left. One that clears the check is still worth showing, with what it costs.
            clearing = [trial for trial in tried if not trial.excess and training.config.max_loss is None]
            return min(clearing, key=lambda trial: trial.loss, default=best)
        best = better
    return best


def _feature(name: str, features: list[str]) -> str:
    if (found := spelling.find(name, features)) is None:
        raise NotApplicable(
            f"drop-features.keep names '{name}', which is not a feature. {did_you_mean(name, features)}"
        )
    return found


def _run(trials: Trials, settings: list[Dropped], share: float) -> list[Trial]:
    return [trial for setting in settings if (trial := trials.run_if_possible(setting, share))]


def _drivers(trials: Trials, trial: Trial) -> list[str]:
    """The model's features that widen the gap, from the largest part down."""
    from fairaudit.preprocessing import positive_scores
    from fairaudit_plugins.drivers.shapley import split_gap

    def score(rows: Any) -> Any:
        is_quantity = trials.training.task == "regression"
        return trial.estimator.predict(rows) if is_quantity else positive_scores(trial.estimator, rows)

    kept = [name for name in trials.training.features if name not in trial.setting.names]
    # The people are in random order.
    sides = trials.best_off, trials.worst_off
    rows = np.unique(np.concatenate([np.flatnonzero(side)[:SAMPLE] for side in sides]))
    seed, X = trials.training.config.seed, trials.everyone[kept].iloc[rows]
    parts = np.nan_to_num(split_gap(score, X, sides[0][rows], sides[1][rows], seed, most_rows=15_000).parts)
    return [kept[index] for index in np.argsort(-parts, kind="stable") if parts[index] > 0]


def drop_features() -> Mitigator:
    return Mitigator(
        name="drop-features",
        title="Dropping features",
        meaning="Trains the model again without the features that drive the gap most, giving up as little as it can.",
        fit=_fit,
        search=_search,
        strengths=[Dropped()],
        strength_name="features",
        uses_group="training",
        retrains=True,
        ordinary=True,
        partial_data=True,
        options=DropOptions,
        thread_safe=True,
    )
