from .transformers import CorrelationRemover as CorrelationRemover
from .transformers import QuantileRepair as QuantileRepair
