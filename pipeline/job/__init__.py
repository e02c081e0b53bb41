"""What a job is, how it is loaded from YAML, and the report of its run."""
