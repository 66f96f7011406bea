"""From evidence to measurements, verdicts, findings and cautions. docs/method.md gives the rules."""
