"""Jobs as parts of the user's own Dask program: bags and DataFrames as inputs and as lazy results."""
