"""From SQL text to an Arrow table: our server and client, beside ClickHouse and its clients."""

import statistics
from functools import partial

import column_client
from benchmarks import chart, fetchers
from benchmarks.data import Data
from benchmarks.measure import Measurement, measure, require_same
from benchmarks.report import Report, speed_up
from harness import tpch
from harness.clickhouse import ClickHouse, start_clickhouse
from harness.node import start_node
from harness.processes import Server

_MOST_MEGABYTES = {"orders_customer": 75, "lineitem_supplier": 105}


def run(report: Report, data: Data) -> None:
    with start_clickhouse() as clickhouse, start_node(data.folder) as node:
        tpch.load(clickhouse, data.folder)
        _times(report, node, clickhouse)
        _wire(report, node, clickhouse)


def _times(report: Report, node: Server, clickhouse: ClickHouse) -> None:
    report.table(
        "From SQL text to Arrow",
        ["Workload", "Ours", "Fastest peer", "Speed-up", "First fetch", "Client memory"],
    )
    pairs = {}
    for name, sql in tpch.JOINS.items():
        fetchers.ours(node.url, sql)()  # Loads the columns, as ClickHouse has done.
        ours = measure(partial(fetchers.ours, node.url, sql), fetchers.digest, runs=7)
        label, best = _fastest_peer(clickhouse, sql, ours.answer)
        pairs[name] = ours, best
        report.row(
            f"`{name}`",
            f"{ours.seconds:.3f} s",
            f"{best.seconds:.2f} s ({label})",
            speed_up(ours.seconds, best.seconds),
            f"{ours.first_seconds:.2f} s against {best.first_seconds:.2f} s",
            f"{ours.peak_mib:.0f} MiB against {best.peak_mib:.0f} MiB",
        )
    mine, theirs = (
        statistics.geometric_mean(each.seconds for each in side)
        for side in zip(*pairs.values(), strict=True)
    )
    report.row("Geometric mean", f"{mine:.3f} s", f"{theirs:.2f} s", speed_up(mine, theirs), "", "")
    report.at_least("The geometric mean of the speed-ups", theirs / mine, 10)
    report.chart("fetch.svg", "Time and client memory for the three joins", chart.draw(pairs))


def _fastest_peer(clickhouse: ClickHouse, sql: str, answer: object) -> tuple[str, Measurement]:
    measured: dict[str, Measurement] = {}
    for label, peer in fetchers.ARROW_PEERS.items():
        to_beat = min((each.seconds for each in measured.values()), default=None)
        prepare = partial(peer, clickhouse, sql)
        measured[label] = measure(prepare, fetchers.digest, runs=3, to_beat=to_beat)
        require_same(label, answer, measured[label].answer)
    return min(measured.items(), key=lambda entry: entry[1].seconds)


def _wire(report: Report, node: Server, clickhouse: ClickHouse) -> None:
    report.table(
        "Megabytes on the wire", ["Workload", "Ours", "ClickHouse", "Ours, LZ4", "ClickHouse, LZ4"]
    )
    for name, sql in tpch.JOINS.items():
        sizes = [
            _megabytes(f"{server.url}?compression={method}", sql)
            for method in ("none", "lz4")
            for server in (node, clickhouse)
        ]
        report.row(f"`{name}`", *(f"{size:.0f}" for size in sizes))
        if name in _MOST_MEGABYTES:
            report.at_most(f"`{name}`: megabytes on the wire", sizes[0], _MOST_MEGABYTES[name])


def _megabytes(url: str, sql: str) -> float:
    with column_client.connect(url) as conn:
        return conn.execute(sql).wire_bytes / 1e6
