"""Putting an audit's parts together as the record that every report is drawn from."""
