"""Text to syntax. sqlglot parses, and only what we can name in its tree is let through."""

from column_server.sql.parsing.statements import parse

__all__ = ["parse"]
