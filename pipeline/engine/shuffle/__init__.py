"""What happens between two passes: rows with like keys are brought together, by the workers."""
