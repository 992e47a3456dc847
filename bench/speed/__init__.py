"""Speed and memory. ``python -m bench.speed`` measures everything and writes the benchmarks page."""
