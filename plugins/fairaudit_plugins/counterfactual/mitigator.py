"""The predictors as mitigators."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from fairaudit import Chart, Mitigator, NotApplicable, Table, Training, hookimpl
from fairaudit_plugins.counterfactual.options import CausalOptions, graph_of

_PACKAGE = "fairaudit_plugins.counterfactual"


def _fit(kind: str, training: Training, strength: float) -> Any:
    from fairaudit_plugins import counterfactual

    options, X = training.config.options_for(CausalOptions), training.X
    predictor = getattr(counterfactual, kind + ("Regressor" if training.task == "regression" else "Classifier"))
    model = predictor(
        list(training.sensitive_features), _boosting(training) if options.estimator == "boosting" else None
    )
    if kind != "Full":
        edges, roots = graph_of(training.config)
        model.set_params(edges=edges, roots=roots, families=options.families)
    if kind == "FairK" and options.outcome_sd is not None:
        if training.task != "regression":
            raise NotApplicable("counterfactual.outcome_sd is for a regression, and this outcome has classes.")
        model.set_params(outcome_sd=options.outcome_sd)
    return model._fit(X[training.features].join(training.sensitive_features.set_axis(X.index)), training.y)


def _boosting(training: Training) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from sklearn.pipeline import make_pipeline

    from fairaudit.preprocessing import Encoder

    trees = HistGradientBoostingRegressor if training.task == "regression" else HistGradientBoostingClassifier
    return make_pipeline(Encoder("ordered"), trees(random_state=training.config.seed))


def _explain(function: str, model: Any, training: Training) -> Iterable[Chart | Table]:
    from fairaudit_plugins.counterfactual import figures

    return list(getattr(figures, function)(model, training))


def _mitigator(kind: str, module: str, **fields: Any) -> Mitigator:
    types = [f"{module}.{kind}Regressor", f"{module}.{kind}Classifier", "design.Design", "fair_k.Equation"]
    return Mitigator(
        fit=partial(_fit, kind),
        types=[f"{_PACKAGE}.{path}" for path in types],
        options=CausalOptions,
        thread_safe=True,
        **fields,
    )


@hookimpl
def fairaudit_mitigators() -> list[Mitigator]:
    return [
        _mitigator(
            "Full",
            "predictors",
            name="full",
            title="Full",
            meaning="A new model of the features and the sensitive columns themselves, for comparison only. Its "
            "counterpart without those columns is Unaware: the row 'unaware' or, if there is none, 'unmitigated'.",
            uses_group="decision",
            baseline=True,
        ),
        _mitigator(
            "NonDescendants",
            "predictors",
            name="non-descendants",
            title="Non-descendants",
            meaning="A new model of only the features that, in the causal graph, no sensitive column affects.",
            uses_group="never",
        ),
        _mitigator(
            "FairK",
            "fair_k",
            name="fair-k",
            title="Fair K",
            meaning="Assumes that one hidden quantity, K, and a person's groups drive their features and outcome. "
            "A new model predicts from the estimate of K.",
            uses_group="decision",
            explain=partial(_explain, "of_fair_k"),
        ),
        _mitigator(
            "FairAdd",
            "fair_add",
            name="fair-add",
            title="Fair Add",
            meaning="Assumes that each feature is the sum of its causes' effects and a residual. "
            "A new model predicts from the residuals.",
            uses_group="decision",
            explain=partial(_explain, "of_fair_add"),
        ),
    ]
