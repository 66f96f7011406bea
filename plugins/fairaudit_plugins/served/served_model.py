"""A model behind MLflow's scoring protocol: rows go as `dataframe_split`, and `predictions` come back."""

from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

from fairaudit import InputError, ModelRequest
from fairaudit.errors import listing
from fairaudit.stats import Array
from fairaudit_plugins.served.access import checked_address, without_token
from fairaudit_plugins.served.cells import as_text, plain
from fairaudit_plugins.served.client import Client
from fairaudit_plugins.served.options import ServedOptions
from fairaudit_plugins.served.outputs import by_row, chosen


@dataclass(kw_only=True, eq=False)
class ServedModel:
    client: Client
    feature_names_in_: list[str]
    text_features: list[str]

    kind = "served over HTTP"
    is_served = True
    #: What answers at an address cannot be hashed.
    sha256 = None

    @property
    def requests(self) -> int:
        return self.client.requests

    @property
    def input_categories_(self) -> list[list[Any] | None]:
        return [[] if name in self.text_features else None for name in self.feature_names_in_]

    def __getstate__(self) -> NoReturn:
        """A saved copy would send rows to this address whenever it was used."""
        raise TypeError("a served model cannot be saved")

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def predict(self, X: pd.DataFrame) -> Array:
        rows, options = X[self.feature_names_in_], self.client.options
        for name in rows.select_dtypes("floating"):
            if np.isinf(rows[name]).any():
                raise InputError(f"column '{name}' has an infinite value, which JSON cannot hold. Correct or empty it.")
        for name in self.text_features:
            rows = rows.assign(**{name: as_text(rows[name])})
        size = options.batch_size
        answers = self.client.ask([rows[start : start + size] for start in range(0, len(rows), size)], _write, _read)
        return chosen([prediction for answer in answers for prediction in answer], options.output)


def load(request: ModelRequest) -> ServedModel:
    address, options = checked_address(request.spec), request.config.options_for(ServedOptions)
    if not (features := list(dict.fromkeys(request.config.features))):
        raise InputError(
            "a server does not say which columns its model takes, and no other may be sent to it. Give each with "
            "--features, in the order in which the model was trained."
        )
    if address.path in (None, "/"):
        address = address._replace(path="/invocations")
    client = Client(address=address, options=options, progress=request.progress)
    return ServedModel(client=client, feature_names_in_=features, text_features=options.text_among(features))


def _write(rows: pd.DataFrame) -> Any:
    """Column by column, since one array of them all would turn whole numbers into floats."""
    columns = [plain(rows[name].tolist()) for name in rows]
    return {"dataframe_split": {"columns": list(rows), "data": list(zip(*columns, strict=True))}}


def _read(rows: pd.DataFrame, reply: Any) -> list[Any]:
    if not isinstance(reply, dict) or "predictions" not in reply:
        found = f" (it has: {without_token(listing(reply))})" if isinstance(reply, dict) and reply else ""
        raise InputError(
            f"the model's reply has no 'predictions'{found}. Check that the address speaks MLflow's scoring protocol."
        )
    return by_row(reply["predictions"], len(rows))
