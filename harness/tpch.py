"""TPC-H tables as Parquet files, and the queries that are measured on them."""

import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.clickhouse import ClickHouse

_COLUMNS = "o_orderkey, o_orderdate, c_name, c_address, c_comment"
SELF_JOIN_CUSTOMERS = 30000
JOINS = {
    "orders_customer": f"SELECT {_COLUMNS} "
    "FROM orders INNER JOIN customer ON o_custkey = c_custkey",
    "lineitem_supplier": "SELECT l_orderkey, s_name, s_address, s_comment "
    "FROM lineitem INNER JOIN supplier ON l_suppkey = s_suppkey",
    "self_join": "SELECT t2.o_orderkey, t1.o_comment FROM orders AS t1 "
    "INNER JOIN orders AS t2 ON t1.o_custkey = t2.o_custkey "
    f"WHERE t1.o_custkey <= {SELF_JOIN_CUSTOMERS}",
}
WORKLOADS = JOINS | {
    # ClickHouse replicates only the side that probes, and these settings keep that on the left.
    "customer_probe": f"SELECT {_COLUMNS} FROM customer INNER JOIN orders ON o_custkey = c_custkey "
    "SETTINGS query_plan_join_swap_table = 0, query_plan_optimize_join_order_limit = 0",
    "scan": "SELECT * FROM orders",
}

HASH_SUM = (
    "SELECT sum(cityHash64(t1.o_comment)) "
    "FROM orders AS t1 INNER JOIN orders AS t2 ON t1.o_custkey = t2.o_custkey"
)
QUERIES = dict(
    re.findall(r"(?ms)^-- (Q\d+)\n(.*?);", Path(__file__).with_name("tpch_queries.sql").read_text())
)


def generate(directory: Path, scale: float) -> Path:
    """Make the files, unless an earlier call did."""
    if not directory.exists():
        directory.parent.mkdir(parents=True, exist_ok=True)
        unfinished = Path(tempfile.mkdtemp(dir=directory.parent))
        generator = Path(sys.executable).with_name("tpchgen-cli")
        command = [generator, "parquet", "-s", str(scale), "--output-dir", unfinished]
        subprocess.run(command, check=True)
        unfinished.rename(directory)
    return directory


def load(clickhouse: ClickHouse, directory: Path, database: str = "default") -> None:
    """Copy the files into Memory tables."""
    clickhouse.http(f"CREATE DATABASE IF NOT EXISTS {database}")
    for path in directory.resolve().glob("*.parquet"):
        clickhouse.http(
            f"CREATE TABLE {database}.{path.stem} ENGINE = Memory "
            "AS SELECT * FROM file({path:String})",
            param_path=path,
        )


def attach(clickhouse: ClickHouse, directory: Path) -> None:
    """Make tables that read the files for each query."""
    for path in directory.resolve().glob("*.parquet"):
        clickhouse.http(f"CREATE TABLE {path.stem} AS file({{path:String}})", param_path=path)


def same_rows(ours: list[tuple], theirs: list[tuple]) -> bool:
    """In any order, since ties may differ. Sums of floats depend on the order of their terms."""

    def same(one: object, other: object) -> bool:
        both_floats = isinstance(one, float) and isinstance(other, float)
        return math.isclose(one, other, rel_tol=1e-12) if both_floats else one == other

    pairs = zip(sorted(ours), sorted(theirs), strict=False)
    return len(ours) == len(theirs) and all(all(map(same, *pair)) for pair in pairs)
