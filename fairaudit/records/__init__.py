"""From a table to records: a column for each role, with a model's output if there is a model."""
