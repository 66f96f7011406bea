"""The plugin contract as checks, for a plugin's own tests. Each raises an AssertionError that says what to fix."""

from fairaudit.testing.datasets import check_dataset
from fairaudit.testing.metrics import check_metric
from fairaudit.testing.mitigators import check_mitigator

__all__ = ["check_dataset", "check_metric", "check_mitigator"]
