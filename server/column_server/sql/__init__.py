"""SQL text to a bound, typed plan.

`parsing` makes the tree of `syntax`, and is all that knows of sqlglot. `binder` makes the plan.
"""

from column_server.sql.context import BoundQuery
from column_server.sql.parsing import is_write
from column_server.sql.stages import bind_stage
from column_server.sql.statements import Kill, bind_query, bind_statement
from column_server.sql.syntax import SetSettings, UseDatabase
from column_server.sql.writes import Write

__all__ = [
    "BoundQuery",
    "Kill",
    "SetSettings",
    "UseDatabase",
    "Write",
    "bind_query",
    "bind_stage",
    "bind_statement",
    "is_write",
]
