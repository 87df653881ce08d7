"""The tables that a query can name."""
