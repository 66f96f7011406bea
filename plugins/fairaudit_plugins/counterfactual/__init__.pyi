from .fair_add import FairAddClassifier as FairAddClassifier
from .fair_add import FairAddRegressor as FairAddRegressor
from .fair_k import FairKClassifier as FairKClassifier
from .fair_k import FairKRegressor as FairKRegressor
from .predictors import FullClassifier as FullClassifier
from .predictors import FullRegressor as FullRegressor
from .predictors import NonDescendantsClassifier as NonDescendantsClassifier
from .predictors import NonDescendantsRegressor as NonDescendantsRegressor
