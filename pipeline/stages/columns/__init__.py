"""Reading, computing and rewriting the columns of a batch, for stages of any subject."""
