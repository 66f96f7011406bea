from .estimator import GroupBlindClassifier as GroupBlindClassifier
