from .estimator import ReweighingClassifier as ReweighingClassifier
from .estimator import reweigh as reweigh
