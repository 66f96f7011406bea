"""An audit from start to finish. steps.py has the steps in order, and is the place to start reading."""
