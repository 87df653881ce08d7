"""Rewrites that make a plan faster."""
