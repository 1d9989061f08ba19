"""The servers and recordings that the benchmarks share."""
