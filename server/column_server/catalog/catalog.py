"""Tables by name."""

import difflib
from collections.abc import Mapping

from column_server.cancellation import Cancellation
from column_server.catalog.remote import RemoteTable
from column_server.catalog.table import Table
from column_server.errors import Code, QueryError
from column_server.settings import Settings


class Catalog:
    def __init__(
        self, tables: Mapping[str, Table], cancellation: Cancellation | None = None
    ) -> None:
        self._tables = tables
        self._cancellation = cancellation or Cancellation()

    def for_query(self, cancellation: Cancellation) -> "Catalog":
        """The same tables, with waits for other nodes that end when the query is cancelled."""
        return Catalog(self._tables, cancellation)

    def table(self, name: str) -> Table:
        if name in self._tables:
            return self._tables[name]
        by_folded_name = {known.casefold(): known for known in self._tables}
        near = difflib.get_close_matches(name.casefold(), by_folded_name, n=1)
        hint = f". Did you mean {by_folded_name[near[0]]!r}?" if near else ""
        raise QueryError(Code.UNKNOWN_TABLE, f"unknown table {name!r}{hint}")

    def table_names(self) -> list[str]:
        return sorted(self._tables)

    def remote(
        self, address: str, source: str, user: str, password: str, settings: Settings
    ) -> Table:
        return RemoteTable(address, source, user, password, settings, self._cancellation)
