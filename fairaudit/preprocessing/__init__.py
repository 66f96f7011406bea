"""What estimators share: reading their inputs, resolving groups and encoding features."""

from fairaudit.preprocessing.encoder import Encoder
from fairaudit.preprocessing.inputs import aligned, as_frame, binary_target, group_names, is_numeric, row_hashes
from fairaudit.preprocessing.wrapping import fit_weighted, positive_scores

__all__ = [
    "Encoder",
    "aligned",
    "as_frame",
    "binary_target",
    "fit_weighted",
    "group_names",
    "is_numeric",
    "positive_scores",
    "row_hashes",
]
