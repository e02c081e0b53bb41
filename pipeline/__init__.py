"""MapReduce for molecule files."""
