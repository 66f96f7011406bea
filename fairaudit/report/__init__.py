"""Drawing report.json as HTML and PDF. Nothing here computes a statistic."""
