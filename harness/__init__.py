"""Real peers on loopback, for the tests, the benchmarks and the capture of golden files."""
