"""From measurements to verdicts and findings. docs/method.md gives the rules."""
