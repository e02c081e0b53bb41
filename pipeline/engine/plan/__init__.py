"""What is settled before a run starts: the files, their splits, and the passes."""
