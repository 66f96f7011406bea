"""Loading models, training reference ones, and getting their predictions."""
