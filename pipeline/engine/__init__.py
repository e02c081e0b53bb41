"""Plans a job and runs it on Dask."""
