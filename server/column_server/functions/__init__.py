"""Scalar functions, by family."""
