"""Columns to and from Python values, Arrow, pandas and polars."""
