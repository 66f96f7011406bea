"""A fitted classifier as JSON."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from fairaudit import InputError
from fairaudit_plugins.latent_label.network import Network
from fairaudit_plugins.latent_label.states import States

FORMAT, VERSION = "fairaudit latent-label", 1
_PLAIN = ["sensitives_", "features_", "groups_", "n_features_in_", "n_iter_", "converged_"]


def write(model: Any, file: str | os.PathLike[str]) -> None:
    saved = {
        "format": FORMAT,
        "version": VERSION,
        "parameters": model.get_params(),
        **{name: getattr(model, name) for name in _PLAIN},
        "columns": getattr(model, "feature_names_in_", None),
        "classes": model.classes_,
        "group_sizes": model.group_sizes_,
        "states": [asdict(states) for states in model.states_],
        "network": asdict(model.model_),
    }
    Path(file).write_text(json.dumps(saved, allow_nan=False, default=lambda array: array.tolist()), encoding="utf-8")


def read(model: Any, file: str | os.PathLike[str]) -> None:
    """Make `model` the one in the file."""
    try:
        saved = json.loads(Path(file).read_text(encoding="utf-8"))
    except ValueError:
        saved = None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise InputError(f"{file} was not written by LatentLabelClassifier.save. Fit the model and save it again.")
    if (version := saved.get("version")) != VERSION:
        raise InputError(f"{file} is in version {version} of the format, not {VERSION}. Upgrade fairaudit, or refit.")
    try:
        _restore(model, saved)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{file} is damaged ({error!r}). Fit the model and save it again.") from None


def _restore(model: Any, saved: dict[str, Any]) -> None:
    model.set_params(**saved["parameters"])
    for name in _PLAIN:
        setattr(model, name, saved[name])
    if saved["columns"] is not None:
        model.feature_names_in_ = np.array(saved["columns"], dtype=object)
    model.classes_, model.group_sizes_ = np.array(saved["classes"]), np.array(saved["group_sizes"])
    model.states_ = [States(**states) for states in saved["states"]]
    prior, parents, tables = (saved["network"][name] for name in ("prior", "parents", "tables"))
    network = model.model_ = Network(np.array(prior, float), parents, [np.array(table, float) for table in tables])
    sizes = [len(model.groups_), *(len(states.names) for states in model.states_), len(model.classes_)]
    for size, given, table in zip(sizes, parents, network.tables, strict=True):
        if table.shape != (*(sizes[parent] for parent in given), size, len(prior)):
            raise ValueError("a table does not fit its variable")
    for table in [network.prior[:, None], *network.tables]:
        if not (table > 0).all() or not np.allclose(table.sum(axis=-2), 1):
            raise ValueError("a table is not a distribution")
