"""The process that starts a run, hands out its tasks, and adds up their results."""
