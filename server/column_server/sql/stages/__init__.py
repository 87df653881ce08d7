"""A shard's share of a query that a ClickHouse coordinates.

The SQL is the whole query's at every stage. The stage says where to stop, and the coordinator
finds the columns by their internal names. It ignores columns that it does not know, and fails if
one is missing.
"""

from column_server.sql.stages.partial import bind_stage

__all__ = ["bind_stage"]
