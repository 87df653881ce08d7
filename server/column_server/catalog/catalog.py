"""Tables by name."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from column_server.catalog.peers import Peers
from column_server.catalog.remote import RemoteTable
from column_server.catalog.system import SYSTEM_TABLES
from column_server.catalog.table import Table
from column_server.errors import Code, QueryError
from column_server.processes import Process
from column_server.settings import Settings

if TYPE_CHECKING:
    from column_server.store import Store


@dataclass(frozen=True)
class Catalog:
    served: Mapping[str, Table]
    store: Store | None = None
    peers: Peers = field(default_factory=Peers)
    processes: Callable[[], list[Process]] = list
    """Those that the query's user may see."""
    _snapshots: dict[str, Table] | None = None

    def for_query(self, processes: Callable[[], list[Process]]) -> Catalog:
        """In which a table stays as it was when the query first named it."""
        return replace(self, processes=processes, _snapshots={})

    def table(self, name: str, database: str | None = None) -> Table:
        if _is_system(database):
            if name not in SYSTEM_TABLES:
                raise self._unknown(name, database)
            return SYSTEM_TABLES[name](self)
        if self._snapshots is None:
            return self._current(name)
        if name not in self._snapshots:
            self._snapshots[name] = self._current(name).snapshot()
        return self._snapshots[name]

    def table_names(self, database: str | None = None) -> list[str]:
        return sorted(SYSTEM_TABLES if _is_system(database) else {*self.served, *self._stored})

    def is_served(self, name: str) -> bool:
        return name in self.served and name not in self._stored

    def remote(
        self,
        address: str,
        source: str,
        user: str | None,
        password: str | None,
        settings: Settings,
        is_secure: bool = False,
    ) -> Table:
        return RemoteTable(self.peers.options(address, user, password, is_secure), source, settings)

    @property
    def _stored(self) -> Mapping[str, Table]:
        return {} if self.store is None else self.store

    def _current(self, name: str) -> Table:
        served, stored = self.served.get(name), self._stored.get(name)
        if served and stored:
            message = f"{name!r} is both a file and a stored table: rename the file, or DROP it"
            raise QueryError(Code.AMBIGUOUS_IDENTIFIER, message)
        if table := served or stored:
            return table
        raise self._unknown(name, None)

    def _unknown(self, name: str, database: str | None) -> QueryError:
        by_folded_name = {known.casefold(): known for known in self.table_names(database)}
        near = difflib.get_close_matches(name.casefold()[:200], by_folded_name, n=1)
        hint = f". Did you mean {by_folded_name[near[0]]!r}?" if near else ""
        return QueryError(Code.UNKNOWN_TABLE, f"Unknown table {name!r}{hint}")


def _is_system(database: str | None) -> bool:
    if database not in (None, "default", "system"):
        message = f"Unknown database {database!r}. There are 'default' and 'system'"
        raise QueryError(Code.UNKNOWN_DATABASE, message)
    return database == "system"
