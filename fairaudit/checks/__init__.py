"""From evidence to measurements and verdicts. docs/method.md gives the rules."""
