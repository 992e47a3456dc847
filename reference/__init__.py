"""What the tests and the benchmarks share: the NumPy implementation, and the data."""
