"""The tables that a query can name."""

from column_server.catalog.catalog import Catalog
from column_server.catalog.demo import demo_tables
from column_server.catalog.paths import find_tables
from column_server.catalog.table import MemoryTable, Table

__all__ = ["Catalog", "MemoryTable", "Table", "demo_tables", "find_tables"]
