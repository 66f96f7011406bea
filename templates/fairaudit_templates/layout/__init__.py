"""What the templates compute: which rows a table shows, where a chart's ticks go, and what fits on page 1.

It sees the report alone, so whatever is drawn can be drawn again from report.json.
"""
