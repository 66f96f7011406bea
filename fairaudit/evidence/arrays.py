"""The tally for plain arrays, for plugins that also offer their metrics as functions."""

from typing import Any

import numpy as np
import pandas as pd

from fairaudit.config import Config
from fairaudit.errors import InputError
from fairaudit.evidence.evidence import gather
from fairaudit.evidence.grouping import Grouping
from fairaudit.evidence.groups import Counts
from fairaudit.evidence.tally import count
from fairaudit.preprocessing import aligned, group_names
from fairaudit.profiles import Profile
from fairaudit.records.preparation import prepare
from fairaudit.records.records import Inputs, make_records
from fairaudit.records.roles import resolve_roles
from fairaudit.records.unknowns import means_unknown
from fairaudit.tables.sources import table_of


def count_by_group(
    y_true: Any, y_pred: Any, groups: Any = None, positive: Any = None
) -> tuple[Counts, dict[str, Counts]]:
    """Everyone's counts, and each known group's by name. Favorable is the positive decision.

    The values are 0 and 1, true and false, or yes and no, unless `positive` names the positive one. `y_true` and
    `groups` may be None, and `groups` may have several columns. pandas objects are aligned by their index.
    """
    arguments = {"y_pred": y_pred, "y_true": y_true, "groups": groups}
    given = {name: values for name, values in arguments.items() if values is not None}
    index = next((values.index for values in given.values() if isinstance(values, pd.Series | pd.DataFrame)), None)
    frame = pd.DataFrame(index=range(len(y_pred)) if index is None else index)
    if not len(frame):
        raise InputError("y_pred is empty, so there is nothing to count.")
    for name, values in given.items():
        # Every pandas object is aligned with the first, even one whose index is 0, 1, 2, ...
        if isinstance(values, pd.Series | pd.DataFrame) and not values.index.isin(frame.index).all():
            raise InputError(f"{name} has another index than the other arguments. Give them the same index.")
        values = aligned(values, frame)
        frame[name] = group_names(values) if name == "groups" else np.asarray(values).reshape(len(frame))
    if groups is None:
        frame["groups"] = ""
    label, positives = "y_true" if "y_true" in given else None, [] if positive is None else [str(positive)]
    # A function has no page 1 on which to say what it took for a non-answer, so only an empty value is unknown.
    known = [f"groups={name}" for name in frame["groups"].unique() if name and means_unknown(name, "groups")]
    config = Config(sensitive=["groups"], label=label, decision="y_pred", positive=positives, known=known)
    prepared = prepare(table_of(frame, "the data frame"), config, Profile())
    roles = resolve_roles(prepared.table, config, prepared.sensitive, "classification")
    evidence = gather(count(make_records(prepared, roles, Inputs(), config)), Grouping(adverse=False, named={}), config)
    evidence.records.positives.refuse_unused(evidence.classes)
    return evidence.everyone.counts, {str(group.name): group.counts for group in evidence.attributes[0].groups}
