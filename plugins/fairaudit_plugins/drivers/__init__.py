"""Which features drive each gap in mean score."""
