from .estimator import GroupThresholds as GroupThresholds
