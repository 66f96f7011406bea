"""From records to the tally, the groups and the rows: all that a metric may look at."""
