"""The models that fairaudit trains when the user has data but no model."""

from typing import Any

from fairaudit.config import Task
from fairaudit.errors import InputError

#: Each with the task that it implies, if any.
REFERENCE_MODELS: dict[str, Task | None] = {"logistic": "classification", "linear": "regression", "boosting": None}


def reference_model(name: str, task: Task, seed: int) -> Any:
    """An unfitted pipeline that takes any columns, whether numeric, text or partly missing."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from sklearn.linear_model import LinearRegression, LogisticRegression
    from sklearn.pipeline import make_pipeline

    from fairaudit.preprocessing import Encoder

    if REFERENCE_MODELS[name] not in (None, task):
        other = "logistic" if task == "classification" else "linear"
        raise InputError(f"the {name} model does not do {task}. Use --model {other} or --model boosting.")
    if name == "boosting":
        trees = HistGradientBoostingClassifier if task == "classification" else HistGradientBoostingRegressor
        return make_pipeline(Encoder("ordered"), trees(random_state=seed))
    last = LogisticRegression(solver="newton-cholesky") if name == "logistic" else LinearRegression()
    return make_pipeline(Encoder("one-hot"), last)
