"""What estimators share: reading their inputs, resolving groups and encoding features."""

from fairaudit.hashing import row_draws, row_hashes
from fairaudit.preprocessing.encoder import Encoder
from fairaudit.preprocessing.frames import encode_dummies, extract_sensitive, translate_categorical
from fairaudit.preprocessing.groups import (
    CONSTRAINT_LABELS,
    check_constraint,
    distinct_groups,
    group_codes,
    group_names,
    sensitive_columns,
    training_groups,
)
from fairaudit.preprocessing.inputs import (
    TakesFrames,
    aligned,
    as_frame,
    as_numbers,
    binary_target,
    is_numeric,
    read_target,
    read_weights,
)
from fairaudit.preprocessing.wrapping import finite_scores, fit_scorer, fit_weighted, positive_scores

__all__ = [
    "CONSTRAINT_LABELS",
    "Encoder",
    "TakesFrames",
    "aligned",
    "as_frame",
    "as_numbers",
    "binary_target",
    "check_constraint",
    "distinct_groups",
    "encode_dummies",
    "extract_sensitive",
    "finite_scores",
    "fit_scorer",
    "fit_weighted",
    "group_codes",
    "group_names",
    "is_numeric",
    "positive_scores",
    "read_target",
    "read_weights",
    "row_draws",
    "row_hashes",
    "sensitive_columns",
    "training_groups",
    "translate_categorical",
]
