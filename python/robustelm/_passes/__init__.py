"""Fitting without holding the rows: streams, chunks and Dask, on the core's mergeable sums."""
