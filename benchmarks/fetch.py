"""From SQL text to an Arrow table: our server and client, beside ClickHouse and its clients."""

from functools import partial
from pathlib import Path

import column_client
from benchmarks import fetchers
from benchmarks.measure import fastest, measure, timed
from benchmarks.report import Report
from harness import tpch
from harness.clickhouse import start_clickhouse
from harness.node import start_node

_LEAST_SPEED_UP = 4
_MOST_MEGABYTES = {"orders_customer": 75, "lineitem_supplier": 105}
_WORKLOADS = "orders_customer", "lineitem_supplier", "self_join"


def run(report: Report, tables: Path) -> None:
    with start_clickhouse() as clickhouse, start_node(tables) as node:
        tpch.load(clickhouse, tables)
        report.table(
            "From SQL text to Arrow",
            [
                "Workload",
                "Ours",
                "Fastest peer",
                "Speed-up",
                "First fetch",
                "Client memory",
                "Cold",
            ],
        )
        for name in _WORKLOADS:
            sql = tpch.WORKLOADS[name]
            cold_seconds, _ = timed(fetchers.ours(node.url, sql))
            ours = measure(partial(fetchers.ours, node.url, sql), fetchers.digest)
            peers = {
                label: partial(peer, clickhouse, sql)
                for label, peer in fetchers.PEERS["to_arrow"].items()
            }
            label, best = fastest(peers, fetchers.digest, ours.answer)
            report.row(
                f"`{name}`",
                f"{ours.seconds:.3f} s",
                f"{best.seconds:.2f} s ({label})",
                f"{best.seconds / ours.seconds:.1f}x",
                f"{ours.first_seconds:.2f} s against {best.first_seconds:.2f} s",
                f"{ours.peak_mib:.0f} MiB against {best.peak_mib:.0f} MiB",
                f"{cold_seconds:.2f} s",
            )
            report.at_least(f"{name}: the speed-up", best.seconds / ours.seconds, _LEAST_SPEED_UP)

        report.table(
            "Megabytes on the wire",
            ["Workload", "Ours", "ClickHouse", "Ours, LZ4", "ClickHouse, LZ4"],
        )
        for name in _WORKLOADS:
            sizes = [
                _megabytes(f"{server.url}?compression={method}", tpch.WORKLOADS[name])
                for method in ("none", "lz4")
                for server in (node, clickhouse)
            ]
            report.row(f"`{name}`", *(f"{size:.0f}" for size in sizes))
            if name in _MOST_MEGABYTES:
                report.at_most(f"{name}: megabytes on the wire", sizes[0], _MOST_MEGABYTES[name])


def _megabytes(url: str, sql: str) -> float:
    with column_client.connect(url) as conn:
        return conn.query(sql).stats.wire_bytes / 1e6
