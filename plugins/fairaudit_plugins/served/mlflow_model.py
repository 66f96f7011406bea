"""An MLflow model, loaded and asked as MLflow's own server does it."""

import shutil
import tempfile
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

from fairaudit import InputError, ModelRequest
from fairaudit.errors import one_line
from fairaudit.preprocessing import aligned
from fairaudit.stats import Array
from fairaudit_plugins.served.cells import plain
from fairaudit_plugins.served.flavors import why_it_may_run_code
from fairaudit_plugins.served.folders import download, folder_hash, import_mlflow, is_stored, local_folder
from fairaudit_plugins.served.options import FOR_SERVERS, ServedOptions
from fairaudit_plugins.served.outputs import by_row, chosen
from fairaudit_plugins.served.signature import column_types, typed


@dataclass(kw_only=True, eq=False)
class MlflowModel:
    pyfunc: Any
    sha256: str
    #: Each feature, in the model's order, with its type if that is known.
    types: dict[str, np.dtype[Any] | None]
    output: str | None

    kind = "MLflow"

    @property
    def feature_names_in_(self) -> list[str]:
        return list(self.types)

    @property
    def input_categories_(self) -> list[list[Any] | None]:
        """A signature says which features are text, but not what the model learned of them."""
        return [[] if kind is not None and kind.kind == "U" else None for kind in self.types.values()]

    @property
    def raw_model(self) -> Any:
        """The library's own model, whose encoders list the categories that it learned."""
        try:
            return self.pyfunc.get_raw_model()
        except NotImplementedError:
            return None

    def __getstate__(self) -> NoReturn:
        """A saved copy would load without the checks that its folder gets."""
        raise TypeError("an MLflow model is kept only as its own folder")

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def predict(self, X: pd.DataFrame) -> Array:
        X = X.reset_index(drop=True)
        rows = pd.DataFrame({name: typed(X[name], kind) for name, kind in self.types.items()})
        try:
            predictions = self.pyfunc.predict(rows)
        except import_mlflow().MlflowException as error:
            if not error.message.startswith("Failed to enforce schema"):
                raise
            # The cause comes after a print of the rows.
            cause = error.message.rpartition("Error: ")[2].partition(" Hint: ")[0]
            raise InputError(
                f"the rows do not fit the model's signature ({cause}). A required column of whole numbers cannot have "
                "blanks. Correct the column, or leave those rows out with --where."
            ) from None
        if isinstance(predictions, pd.Series | pd.DataFrame):
            in_order = aligned(predictions, X) if len(predictions) == len(X) else predictions
            predictions = pd.DataFrame(in_order).to_dict("records")
        return chosen(by_row(plain(predictions), len(X)), self.output)


def load(request: ModelRequest) -> MlflowModel:
    options = request.config.options_for(ServedOptions)
    if idle := [name for name in FOR_SERVERS if name in options.model_fields_set]:
        raise InputError(f"served.{idle[0]} is for a model at an http address, and this one runs here. Leave it out.")
    request.progress("Loading the model")
    if not is_stored(request.spec):
        return _from_folder(local_folder(request.spec), request, options)
    copy = Path(tempfile.mkdtemp(prefix="fairaudit-mlflow-"))
    try:
        model = _from_folder(download(request.spec, copy), request, options)
    except BaseException:
        shutil.rmtree(copy, ignore_errors=True)
        raise
    # A model may read its files whenever it predicts.
    weakref.finalize(model, shutil.rmtree, copy, ignore_errors=True)
    return model


def _from_folder(folder: Path, request: ModelRequest, options: ServedOptions) -> MlflowModel:
    mlflow = import_mlflow()
    described = mlflow.models.Model.load(str(folder / "MLmodel"))
    if "python_function" not in described.flavors:
        raise InputError("this MLflow model has no python_function flavor, so it cannot predict. Audit its scores.")
    if not request.config.allow_pickle and (reason := why_it_may_run_code(folder, described.flavors, request.trusted)):
        raise InputError(
            f"loading this MLflow model may run code from its folder, because {reason}. If you trust its source, add "
            "--allow-pickle."
        )
    types = _types(described.get_input_schema(), list(dict.fromkeys(request.config.features)))
    types |= {name: np.dtype(str) for name in options.text_among(list(types)) if types[name] is None}
    if clashing := [name for name in options.text_among(list(types)) if types[name] != np.dtype(str)]:
        raise InputError(f"served.text names '{clashing[0]}', which the signature does not take as text. Leave it out.")
    sha256 = folder_hash(folder)
    try:
        pyfunc = mlflow.pyfunc.load_model(str(folder))
    except ImportError as error:
        raise InputError(
            f"this MLflow model needs a package that is missing ({one_line(error)}). Install those in its "
            "requirements.txt, or serve it in an environment of its own and give that address."
        ) from None
    return MlflowModel(pyfunc=pyfunc, sha256=sha256, types=types, output=options.output)


def _types(inputs: Any, given: list[str]) -> dict[str, np.dtype[Any] | None]:
    is_named = inputs is not None and inputs.has_input_names()
    names = inputs.input_names() if is_named else given
    if not all(isinstance(name, str) for name in names):
        raise InputError("this MLflow model's signature names columns by number. Save it with their names.")
    if not names:
        raise InputError(
            "this MLflow model has no signature that names its features. Give each with --features, in the order in "
            "which it was trained."
        )
    return dict(zip(names, column_types(inputs, names), strict=True))
