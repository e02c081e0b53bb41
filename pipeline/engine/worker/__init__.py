"""What a Dask task does, and the child processes that it does it in."""
