"""The table [options.counterfactual] in audit.toml."""

from collections.abc import Collection, Mapping
from typing import ClassVar, Literal, get_args

from pydantic import Field

from fairaudit import Config, InputError, Options

Family = Literal["gaussian", "poisson", "bernoulli", "categorical"]


class CausalOptions(Options):
    section: ClassVar[str] = "counterfactual"

    #: Pairs of a cause and its effect.
    edges: list[tuple[str, str]] = Field(default_factory=list)
    #: Features that have no cause among the columns.
    roots: list[str] = Field(default_factory=list)
    families: dict[str, Family] = Field(default_factory=dict)
    #: The standard deviation of the outcome's noise in Fair K, for a regression. By default it is fitted.
    outcome_sd: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    #: The mitigators' final estimator.
    estimator: Literal["linear", "boosting"] = "linear"


def graph_of(config: Config) -> tuple[list[tuple[str, str]], list[str]]:
    """The edges among the model's inputs, and the roots. An edge into the label only puts its cause in the graph."""
    options, label = config.options_for(CausalOptions), (config.label or "").casefold()
    edges = [(cause, effect) for cause, effect in options.edges if effect.casefold() != label]
    caused = [effect for _, effect in edges]
    return edges, [*options.roots, *(cause for cause, _ in options.edges if cause not in caused)]


def check_families(families: Mapping[str, str], features: Collection[str]) -> None:
    for name, family in families.items():
        if name not in features:
            raise InputError(f"families names '{name}', which is not a feature. Choose from: {', '.join(features)}.")
        if family not in get_args(Family):
            raise InputError(f"'{family}' is not a family. For '{name}', choose from: {', '.join(get_args(Family))}.")
