"""What a job can do to its records: the kinds of stage in `base`, and the stages themselves by subject."""
