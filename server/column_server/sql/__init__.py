"""SQL text to a bound, typed plan.

`parsing` makes the tree of `syntax`, and is all that knows of sqlglot. `binder` makes the plan.
"""

from column_server.sql.statements import BoundQuery, bind_query

__all__ = ["BoundQuery", "bind_query"]
