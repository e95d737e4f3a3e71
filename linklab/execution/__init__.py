"""Worker processes, Dask and progress bars."""
