"""What a stage works with while it runs."""
