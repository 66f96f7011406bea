"""The exponentiated gradient reduction (Agarwal and others, 2018) as a mitigator."""

from typing import Any, ClassVar

from pydantic import Field

from fairaudit import Config, Mitigator, NotApplicable, Options, Training


class FairlearnOptions(Options):
    section: ClassVar[str] = "fairlearn"
    max_iter: int = Field(20, ge=1)


def bounds(config: Config) -> list[float]:
    """Fairlearn bounds each group's distance from everyone, so a gap between groups can be twice the bound."""
    return [config.tolerance + 0.03, config.tolerance / 2]


def fit(training: Training, bound: float) -> Any:
    from fairlearn import reductions

    from .estimators import Mixture, Weighted

    if training.budget is not None:
        raise NotApplicable("It gives decisions and no scores, so it cannot keep to a budget.")
    constraint = {
        "demographic-parity": reductions.DemographicParity,
        "equal-opportunity": reductions.TruePositiveRateParity,
        "equalized-odds": reductions.EqualizedOdds,
    }[training.constraint]
    search = reductions.ExponentiatedGradient(
        Weighted(training.estimator),
        constraint(difference_bound=bound),
        max_iter=training.config.options_for(FairlearnOptions).max_iter,
    )
    known = training.groups != ""
    X = training.X.loc[known, training.features].reset_index(drop=True)
    search.fit(X, training.y[known], sensitive_features=training.groups[known])
    weights = search.weights_[search.weights_ > 0]
    identity = [name for name in training.identity if name in training.X]
    classifiers = [search.predictors_[index] for index in weights.index]
    return Mixture(classifiers, weights.to_numpy(), training.features, identity, training.config.seed)


EXPONENTIATED_GRADIENT = Mitigator(
    name="exponentiated-gradient",
    title="Exponentiated gradient",
    meaning="Trains several reweighted models with Fairlearn, and decides by a repeatable draw among them.",
    fit=fit,
    uses_group="training",
    needs={"classification", "features"},
    strengths=bounds,
    strength_name="bound",
    retrains=True,
    whole_rows=True,
    options=FairlearnOptions,
    types=["fairaudit_fairlearn.estimators.Mixture", "fairaudit_fairlearn.estimators.Weighted"],
)
