"""A new server's first query, beside ClickHouse reading the same Parquet files."""

import column_client
from benchmarks import fetchers
from benchmarks.data import Data
from benchmarks.measure import require_same, require_same_rows, timed
from benchmarks.report import Report, speed_up
from harness import tpch
from harness.clickhouse import start_clickhouse
from harness.node import start_node

_QUERIES = {"`hash_sum`": tpch.HASH_SUM} | {name: tpch.QUERIES[name] for name in ("Q1", "Q3", "Q6")}


def run(report: Report, data: Data) -> None:
    report.table(
        "The first query on Parquet files",
        ["Query", "Ours", "ClickHouse", "Speed-up", "Ours, again"],
    )
    joins = {f"`{name}`": sql for name, sql in tpch.JOINS.items()}
    with start_clickhouse() as clickhouse, column_client.connect(clickhouse.url) as theirs:
        tpch.attach(clickhouse, data.folder)
        for name, sql in (joins | _QUERIES).items():
            with start_node(data.folder) as node, column_client.connect(node.url) as ours:
                mine, our_result = timed(lambda sql=sql: ours.query(sql))
                again, _ = timed(lambda sql=sql: ours.query(sql))
            other, their_result = timed(lambda sql=sql: theirs.query(sql))
            results = our_result, their_result
            if name in joins:
                require_same(name, *(fetchers.digest(each.to_arrow()) for each in results))
            else:
                require_same_rows(name, *results)
            report.row(
                name, f"{mine:.2f} s", f"{other:.2f} s", speed_up(mine, other), f"{again:.2f} s"
            )
