"""Reading users' files and data frames."""
