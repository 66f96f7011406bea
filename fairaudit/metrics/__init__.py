"""The kinds of metric that plugins build on."""
