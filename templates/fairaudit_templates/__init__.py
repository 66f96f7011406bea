"""The report's Jinja pages, chart macros and style sheets."""
