"""Building the record that report.json holds, and drawing it. Nothing here computes a statistic."""
