"""A search among a model's own settings and seeds for one with a smaller gap, by successive halving."""

import math
import random
from collections.abc import Mapping
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

from pydantic import Field

from fairaudit import Mitigator, NotApplicable, Options, Training, Trial, hookimpl
from fairaudit.errors import did_you_mean

if TYPE_CHECKING:
    from fairaudit import Trials

#: Each round keeps one setting in this many, and fits it on this many times the people.
FACTOR = 3
LEAST_PEOPLE = 1000
#: Of these, a model gets the first three that it has. They change how much it leans on weak or rare signals.
DEFAULT_GRID: dict[str, list[Any]] = {
    "max_depth": [2, 3, 6],
    "depth": [2, 3, 6],
    "min_samples_leaf": [5, 50, 200],
    "min_child_samples": [5, 50, 200],
    "min_child_weight": [1, 10, 50],
    "max_features": [0.3, 0.6, 1.0],
    "colsample_bytree": [0.3, 0.6, 1.0],
    "C": [0.001, 0.01, 0.1, 1.0, 100.0],
    "alpha": [0.0001, 0.01, 1.0, 100.0],
    "n_neighbors": [5, 25, 100],
}


class RetuneOptions(Options):
    """`grid` has the values to try for each of the model's parameters. `most` of its settings are drawn."""

    section: ClassVar[str] = "retune"
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    seeds: int = Field(3, ge=1)
    most: int | None = Field(None, ge=1)


class Settings(NamedTuple):
    values: tuple[tuple[str, Any], ...] = ()
    seed: int | None = None

    def __str__(self) -> str:
        parts = [f"{name}={value}" for name, value in self.values]
        return ", ".join(parts + ([] if self.seed is None else [f"seed {self.seed}"])) or "Its own settings"


def _parameters(estimator: Any) -> dict[str, str]:
    """Each parameter's path, by every ending of it. In a pipeline, the last step's comes first."""
    found: dict[str, str] = {}
    for path in estimator.get_params():
        parts = path.split("__")
        found |= {"__".join(parts[start:]): path for start in range(len(parts))}
    return found


def _fit(training: Training, settings: Any) -> Any:
    estimator = training.retrainable(training.features)
    paths = _parameters(estimator)
    estimator.set_params(**{paths[name]: value for name, value in settings.values})
    if settings.seed is not None:
        estimator.set_params(**{path: settings.seed for path in paths.values() if path.endswith("random_state")})
    return estimator.fit(training.X[training.features], training.y)


def _grid(estimator: Any, given: Mapping[str, list[Any]]) -> Mapping[str, list[Any]]:
    paths = _parameters(estimator)
    for name in given.keys() - paths.keys():
        names = [name for name in paths if "__" not in name]
        raise NotApplicable(f"In [options.retune], the model has no parameter '{name}'. {did_you_mean(name, names)}")
    return given or dict([(name, values) for name, values in DEFAULT_GRID.items() if name in paths][:3])


def _search(trials: "Trials") -> Trial:
    training = trials.training
    options, seed = training.config.options_for(RetuneOptions), training.config.seed
    estimator = training.retrainable(training.features)
    grid, is_random = _grid(estimator, options.grid), "random_state" in _parameters(estimator)
    seeds = [(seed + turn) % 2**31 for turn in range(options.seeds)] if is_random else [None]
    if not grid and not is_random:
        raise NotApplicable("The model has no usual setting to search. Give a grid under [options.retune].")
    points, draw = [tuple(zip(grid, values, strict=True)) for values in product(*grid.values())], random.Random(seed)
    draw.shuffle(points)
    # Every point of the grid comes once before any comes again with another seed.
    order = [
        (point, seeds[(turn + index) % len(seeds)]) for turn in range(len(seeds)) for index, point in enumerate(points)
    ]
    left = [Settings(*pair) for pair in order[: options.most or (None if options.grid else 2 * FACTOR**2)]]
    for remaining in range(math.ceil(math.log(len(left) / FACTOR, FACTOR) - 1e-9), 0, -1):
        share = max(FACTOR**-remaining, LEAST_PEOPLE / len(training.y))
        if share < 1 / 2:
            ranked = trials.ranked([trial for settings in left if (trial := trials.run_if_possible(settings, share))])
            left = [trial.setting for trial in ranked[: math.ceil(len(left) / FACTOR)]]
    if not (finalists := list(filter(None, map(trials.run_if_possible, left)))):
        raise NotApplicable(f"No setting of the grid could be fitted ({next(iter(trials.refused.values()))}).")
    return trials.ranked([trials.run(Settings()), *finalists])[0]


@hookimpl
def fairaudit_mitigators() -> list[Mitigator]:
    return [
        Mitigator(
            name="retune",
            title="Retuning",
            meaning="Trains the model again with other settings and seeds, and keeps the one with the least gap among "
            "those that predict about as well.",
            fit=_fit,
            search=_search,
            strengths=[Settings()],
            strength_name="settings",
            uses_group="training",
            retrains=True,
            ordinary=True,
            partial_data=True,
            options=RetuneOptions,
            thread_safe=True,
        )
    ]
