"""From --model to a fitted estimator, through whichever loader takes it."""

from __future__ import annotations

import inspect
import os
import re
import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairaudit.config import Config
from fairaudit.errors import InputError, as_input_error, did_you_mean
from fairaudit.models.fingerprint import object_hash
from fairaudit.models.reference import REFERENCE_MODELS
from fairaudit.readers import Reader, as_path, choose
from fairaudit.tables.sources import sha256

if TYPE_CHECKING:
    from fairaudit.models.model import Model


@dataclass(frozen=True, kw_only=True)
class ModelRequest:
    """What a model loader is asked to load.

    Attributes:
        spec: What the user gave as the model, as it is.
        path: The same as a path, if it is text or a path.
        folder: That of audit.toml, or else the current one.
        trusted: The classes that a saved model may hold: those that plugins declare, and any that `--trust` names.
        config: The audit's options. A loader that would run a file's code must ask for `config.allow_pickle`.
        progress: Shows a step in the terminal. With a number done and a total after it, it shows a bar.
    """

    spec: Any
    path: Any
    folder: Path
    trusted: Collection[str]
    config: Config
    progress: Callable[..., None] = lambda *_: None


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelLoader(Reader):
    """A way to get a model: from a kind of file, an address, or a kind of object.

    Attributes:
        load: Takes a `ModelRequest`. It returns an object with scikit-learn's prediction methods, whose
            `feature_names_in_` and `classes_` are used if it has them, or a function of a data frame. If that
            has `is_served = True`, its calls are kept within `--call-budget`, and the report gives its `requests`.
            It may also have `input_categories_`, `predicts_most_probable`, `unclear_decision`, `further_files` and
            `sha256`, which the manual's page on models describes.
        types: The exact dotted names of that object's classes, for a mitigated model that is saved with it inside.
    """

    load: Callable[[ModelRequest], Any]
    types: Sequence[str] = ()


def load(
    spec: Any,
    loaders: Collection[ModelLoader],
    config: Config,
    folder: Path,
    types: Collection[str],
    progress: Callable[..., None] = lambda *_: None,
) -> Model:
    from fairaudit.models.model import Model

    path = as_path(spec)
    if (loader := choose(loaders, spec)) is None:
        raise _unknown(spec, loaders)
    # A long address makes Path raise.
    is_file, name = path is not None and os.path.isfile(path), _name(spec)  # noqa: PTH113
    request = ModelRequest(
        spec=spec, path=path, folder=folder, trusted=[*types, *config.trust], config=config, progress=progress
    )
    explained = as_input_error(lambda cause: f"cannot load the model {name} ({cause}). Save it again.")
    with explained, warnings.catch_warnings(action="ignore", category=FutureWarning):
        estimator = loader.load(request)
    further_files = getattr(estimator, "further_files", ())
    digest = sha256(path, *further_files) if path and is_file else object_hash(estimator if path else spec)
    digest = getattr(estimator, "sha256", digest)
    # What a file or a module holds may itself need a loader, as a pickled booster does.
    if path and (inner := choose(loaders, estimator)):
        with as_input_error(lambda cause: f"cannot read the model in {name} ({cause}). Save it again."):
            estimator = inner.load(replace(request, spec=estimator, path=None))
    if inspect.isclass(estimator) or not (hasattr(estimator, "predict") or callable(estimator)):
        raise InputError(f"{name} is not a model. Give a fitted estimator, or a function of a data frame.")
    if hasattr(estimator, "fit") and hasattr(estimator, "__sklearn_tags__"):
        _refuse_unfitted(estimator, name)
    decides = config.model is not None and config.task != "regression"
    has_rule = config.threshold is not None or config.budget is not None
    if decides and not has_rule and (reason := getattr(estimator, "unclear_decision", None)):
        raise InputError(f"{name} does not say how its scores become decisions: {reason}")
    kind = getattr(estimator, "kind", type(estimator).__name__)
    return Model(estimator=estimator, name=name, kind=kind, sha256=digest)


def _name(spec: Any) -> str:
    """A path is cut to its last part, since reports leave the organisation."""
    if (path := as_path(spec)) is None:
        return str(getattr(spec, "__name__", type(spec).__name__))
    is_local = os.path.exists(path) or str(spec).startswith("file:/")  # noqa: PTH110
    return path.name or path.resolve().name if is_local else str(spec)


def _unknown(spec: Any, loaders: Collection[ModelLoader]) -> InputError:
    if isinstance(spec, str) and (scheme := re.match(r"\s*([\w+.-]+)://", spec)):
        # The address may hold a password.
        return InputError(f"no model loader takes {scheme[1]}:// addresses. Install one, or take it out of --disable.")
    if isinstance(spec, str) and spec.endswith(".py"):
        return InputError(f"name the model inside that file, as in: --model {Path(spec).stem}:predict")
    if (path := as_path(spec)) is None or os.path.isfile(path):  # noqa: PTH113
        known = ", ".join(suffix for loader in loaders for suffix in loader.suffixes)
        name = path.name if path else "--model"
        return InputError(f"the kind of model in {name} is not clear from its name. It should end in: {known}")
    hint = "Check the path." if path.suffix else did_you_mean(str(spec), REFERENCE_MODELS)
    return InputError(f"the model '{spec}' is not a file, a module:attribute or a reference model. {hint}")


def _refuse_unfitted(estimator: Any, name: str) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise InputError(f"{name} is not fitted. Fit it first, or train a reference model: --model boosting") from None
