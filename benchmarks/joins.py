"""The join engine, beside ClickHouse and DuckDB: TPC-H, and what each technique gains."""

import itertools
import random
import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

import column_client
from benchmarks.measure import medians, peak_mib, reset_peak, timed
from benchmarks.report import Report
from column_codec.columns.hashing import hashes_of
from harness import tpch
from harness.clickhouse import start_clickhouse
from harness.node import start_node

_ROUNDS = 7
_Q5_TABLES = "customer, orders, lineitem, supplier, nation, region"
_SELECTIVE = """SELECT sum(l_extendedprice), max(o_orderdate) FROM lineitem
    INNER JOIN orders ON l_orderkey = o_orderkey INNER JOIN part ON l_partkey = p_partkey
    WHERE p_brand = 'Brand#23' AND p_container = 'MED BOX'"""
_SELECTIVE_CASES = {
    "`lineitem`, `orders` and a thousandth of `part`, in that order": (
        f"{_SELECTIVE} SETTINGS query_plan_optimize_join_order_limit = 0",
        2,
    ),
    "The same, reordered": (_SELECTIVE, 2),
    "Q17, whose subquery joins `lineitem` again": (tpch.QUERIES["Q17"], 2),
}
_LARGE_JOINS = {
    "`hash_sum`": tpch.HASH_SUM,
    "`lineitem` with `orders`": "SELECT sum(l_quantity), max(o_totalprice) "
    "FROM lineitem INNER JOIN orders ON l_orderkey = o_orderkey",
    "`lineitem` with `partsupp`": "SELECT sum(l_quantity), max(ps_supplycost) "
    "FROM lineitem INNER JOIN partsupp ON l_partkey = ps_partkey AND l_suppkey = ps_suppkey",
}


def run(report: Report, tables: Path) -> None:
    with start_clickhouse() as clickhouse, start_node(tables) as node, duckdb.connect() as duck:
        tpch.load(clickhouse, tables, "merged", "MergeTree")
        tpch.load(clickhouse, tables)
        for path in tables.glob("*.parquet"):
            duck.execute(f"CREATE TABLE {path.stem} AS FROM read_parquet(?)", [str(path)])
        ours = column_client.connect(node.url)
        merged = column_client.connect(f"{clickhouse.url}/merged")
        _tpch(report, ours, merged, duck)
        _techniques(report, ours, merged, column_client.connect(clickhouse.url))
        _planning(report, ours)
    _runtime_filters(report, tables)


def _job(conn: column_client.Connection, sql: str, **settings: Any) -> Callable[[], Any]:
    return partial(conn.query, sql, settings=settings)


def _agreeing(name: str, *jobs: Callable[[], Any]) -> list[float]:
    first, *others = (job().rows() for job in jobs)
    if not all(tpch.same_rows(first, rows) for rows in others):
        raise SystemExit(f"{name}: the answers differ")
    return medians(_ROUNDS, *jobs)


def _tpch(report: Report, ours: Any, merged: Any, duck: Any) -> None:
    report.table(
        "TPC-H, in milliseconds",
        [
            "Query",
            "Ours",
            "ClickHouse, MergeTree",
            "DuckDB",
            "Ours over ClickHouse",
            "Ours, first run",
        ],
    )
    times = []
    for name, sql in tpch.QUERIES.items():
        first, _ = timed(_job(ours, sql))
        mine, theirs = _agreeing(name, _job(ours, sql), _job(merged, sql))
        (ducks,) = medians(_ROUNDS, lambda sql=sql: duck.sql(sql).to_arrow_table())
        times.append((mine, theirs, ducks, first))
        _tpch_row(report, name, *times[-1])
        report.at_most(f"{name} over ClickHouse", mine / theirs, 4)
    means = list(map(statistics.geometric_mean, zip(*times, strict=True)))
    _tpch_row(report, "Geometric mean", *means)
    report.at_most("TPC-H's mean over ClickHouse's", means[0] / means[1], 1)


def _tpch_row(
    report: Report, name: str, mine: float, theirs: float, ducks: float, first: float
) -> None:
    report.row(name, *map(_ms, (mine, theirs, ducks)), f"{mine / theirs:.2f}", _ms(first))


def _techniques(report: Report, ours: Any, merged: Any, memory: Any) -> None:
    def add(what: str, fast: float, slow: float, target: float) -> None:
        report.row(what, _ms(fast), _ms(slow), f"{slow / fast:.2f}x")
        report.at_least(what, slow / fast, target)

    report.table("Techniques, in milliseconds", ["Comparison", "First", "Second", "Gain"])
    lazy, eager, *theirs = _agreeing(
        "hash_sum",
        _job(ours, tpch.HASH_SUM),
        _job(ours, tpch.HASH_SUM, enable_lazy_columns_replication=0),
        *(_job(conn, tpch.HASH_SUM) for conn in (merged, memory)),
    )
    add("`hash_sum`, lazy and eager", lazy, eager, 1.9)
    add("`hash_sum`, ours and ClickHouse's faster engine", lazy, min(theirs), 2)
    for name, sql in _LARGE_JOINS.items():
        both = (_job(ours, sql, max_threads=count) for count in (2, 1))
        add(f"{name}, two threads and one", *_agreeing(name, *both), 1.6)
    add("For scale: the join's hash kernel alone, two threads and one", *_bare_kernel(), 0)

    orders = random.Random(5).sample(list(itertools.permutations(_Q5_TABLES.split(", "))), 8)
    texts = [tpch.QUERIES["Q5"].replace(_Q5_TABLES, ", ".join(order)) for order in orders]
    times = medians(3 * _ROUNDS, *(_job(ours, sql) for sql in texts))
    add("Q5, the fastest and the slowest of 8 FROM lists", min(times), max(times), 1)
    report.at_most("Q5's spread", max(times) / min(times), 1.3)


def _bare_kernel() -> list[float]:
    """What a second core is worth on this machine, with no interpreter and no serial part."""
    words = np.arange(1 << 22, dtype=np.uint64)

    def work(_: int) -> None:
        for _ in range(5):
            hashes_of(words)

    with ThreadPoolExecutor(2) as two, ThreadPoolExecutor(1) as one:
        return medians(
            _ROUNDS, *(lambda p=pool: list(p.map(work, range(2))) for pool in (two, one))
        )


def _planning(report: Report, ours: Any) -> None:
    report.table("Planning a join of 30 tables", ["Graph", "Milliseconds"])
    graphs = {
        "Chain": itertools.pairwise(range(30)),
        "Star": ((0, other) for other in range(1, 30)),
        "Clique": itertools.combinations(range(30), 2),
    }
    tables = ", ".join(f"supplier AS t{number}" for number in range(30))
    for name, edges in graphs.items():
        condition = " AND ".join(f"t{a}.s_suppkey = t{b}.s_nationkey" for a, b in edges)
        sql = f"EXPLAIN SELECT count() FROM {tables} WHERE {condition}"
        (seconds,) = medians(_ROUNDS, _job(ours, sql))
        report.row(name, _ms(seconds))
        report.at_most(f"{name}: seconds to plan", seconds, 0.5)


def _runtime_filters(report: Report, tables: Path) -> None:
    report.table(
        "Runtime filters, on and off", ["Query", "On, ms", "Off, ms", "Gain", "Server memory, MiB"]
    )
    for name, (sql, target) in _SELECTIVE_CASES.items():
        peaks = [_query_mib(tables, sql, is_on) for is_on in (True, False)]
        with start_node(tables) as node, column_client.connect(node.url) as conn:
            jobs = (_job(conn, sql, enable_join_runtime_filters=is_on) for is_on in (True, False))
            on, off = _agreeing(name, *jobs)
        report.row(
            name, _ms(on), _ms(off), f"{off / on:.1f}x", "{:.0f} against {:.0f}".format(*peaks)
        )
        report.at_least(f"{name}: the gain from runtime filters", off / on, target)


def _query_mib(tables: Path, sql: str, is_on: bool) -> float:
    """Above the kept columns, in a node whose allocator gives freed memory back at once."""
    with (
        start_node(tables, MIMALLOC_PURGE_DELAY="0") as node,
        column_client.connect(node.url) as conn,
    ):
        job = _job(conn, sql, enable_join_runtime_filters=is_on)
        job()
        before = reset_peak(node.pid)
        job()
        return peak_mib(node.pid) - before


def _ms(seconds: float) -> str:
    return f"{seconds * 1e3:.0f}"
