"""Putting an audit's parts together as the one record that every report is drawn from."""
