"""Several nodes: what a relay costs, what runtime filters save, and laziness over a slow link."""

import math
from functools import partial
from typing import Any

import column_client
from benchmarks import fetchers
from benchmarks.data import Data
from benchmarks.measure import medians, peak_mib, require_same, reset_peak, timed
from benchmarks.report import Report, milliseconds, speed_up
from harness import tpch
from harness.node import start_node
from harness.processes import Server
from harness.proxy import proxy, slow_link

_ROUNDS = 5
_GIGABIT = 1e9
_REPEATS = 5
_RELAYED = tpch.WORKLOADS["lineitem_supplier"]
_SUMS = "SELECT count(), sum(l_extendedprice), max(l_shipdate) FROM {lineitem} AS l INNER JOIN"
_SELECTIVE = {
    "A thousandth of `part`": f"{_SUMS} part ON l_partkey = p_partkey "
    "WHERE p_brand = 'Brand#23' AND p_container = 'MED BOX'",
    # A condition on the key would be copied to the other side, with or without runtime filters.
    "A narrow range of `orders`": f"{_SUMS} "
    "(SELECT o_orderkey FROM orders ORDER BY o_orderkey LIMIT 5000) AS o "
    "ON l_orderkey = o_orderkey",
}


def run(report: Report, data: Data) -> None:
    with start_node(data.folder) as node:
        with start_node(data.folder) as relay:
            _relay_time(report, node, relay)
            _runtime_filters(report, node, relay)
        _relay_memory(report, node)
        _gigabit(report, node)


def _through(node: Server, sql: str) -> str:
    return f"SELECT * FROM remote('{node.address}', view({sql}))"


def _relay_time(report: Report, node: Server, relay: Server) -> None:
    report.table(
        "Through a relay, from SQL text to Arrow", ["Workload", "Direct", "Relayed", "Ratio"]
    )
    jobs = fetchers.ours(node.url, _RELAYED), fetchers.ours(relay.url, _through(node, _RELAYED))
    require_same("The relay", *(fetchers.digest(job()) for job in jobs))
    direct, relayed = medians(_ROUNDS, *jobs)
    report.row(
        "`lineitem_supplier`", f"{direct:.3f} s", f"{relayed:.3f} s", f"{relayed / direct:.2f}"
    )
    report.at_most("The relayed time over the direct one", relayed / direct, 2)


def _relay_memory(report: Report, node: Server) -> None:
    report.table("The relay's memory", ["Result", "Megabytes relayed", "Peak above idle, MiB"])
    with column_client.connect(node.url) as conn:
        ((rows,),) = conn.query(f"SELECT count() FROM ({_RELAYED})").rows()
    peaks = []
    for repeats in (1, _REPEATS):
        with start_node() as relay, column_client.connect(relay.url) as conn:
            conn.execute(_through(node, f"{_RELAYED} LIMIT 1"))
            idle = reset_peak(relay.pid)
            with conn.stream(_through(node, " UNION ALL ".join([_RELAYED] * repeats))) as blocks:
                require_same("The relay's row count", rows * repeats, sum(map(len, blocks)))
            peaks.append(peak_mib(relay.pid) - idle)
        megabytes = blocks.stats.wire_bytes / 1e6
        report.row(f"`lineitem_supplier` x {repeats}", f"{megabytes:.0f}", f"{peaks[-1]:.0f}")
    report.at_most(f"The relay's peak for {_REPEATS} results over one", peaks[1] / peaks[0], 1.5)


def _runtime_filters(report: Report, node: Server, relay: Server) -> None:
    report.table(
        "A local table joined to a remote `lineitem`, with runtime filters on and off",
        ["Local side", "On, MB", "Off, MB", "Fewer bytes", "On, ms", "Off, ms"],
    )
    with column_client.connect(relay.url) as conn, proxy(node.port) as traffic:

        def rows(template: str, port: int, is_on: bool) -> list[Any]:
            sql = template.format(lineitem=f"remote('127.0.0.1:{port}', lineitem)")
            return conn.query(sql, settings={"enable_join_runtime_filters": is_on}).rows()

        for name, template in _SELECTIVE.items():
            local = conn.query(template.format(lineitem="lineitem")).rows()
            moved = []
            for is_on in (True, False):
                # Both directions count, since the filters travel too.
                before = traffic.uploaded + traffic.downloaded
                require_same(name, local, rows(template, traffic.port, is_on))
                moved.append(traffic.uploaded + traffic.downloaded - before)
            times = medians(_ROUNDS, *(partial(rows, template, node.port, on) for on in (1, 0)))
            report.row(
                name,
                *(f"{size / 1e6:.2f}" for size in moved),
                f"{moved[1] / moved[0]:.0f}x",
                *map(milliseconds, times),
            )
            report.at_least(f"{name}: the bytes without filters over with", moved[1] / moved[0], 10)


def _gigabit(report: Report, node: Server) -> None:
    report.table(
        "From SQL text to Arrow, over 1 Gbit/s",
        ["Workload", "Compression", "Lazy", "Eager", "Speed-up", "Lazy, MB", "Eager, MB"],
    )
    with slow_link(node.port, _GIGABIT) as link:
        for name in ("orders_customer", "lineitem_supplier"):
            sql = tpch.WORKLOADS[name]
            answer = fetchers.digest(fetchers.ours(node.url, sql)())
            for method in ("none", "lz4", "zstd"):
                with column_client.connect(f"{link.url}?compression={method}") as conn:
                    (lazy, lazy_size), (eager, eager_size) = (
                        _fetch(conn, sql, is_lazy, answer) for is_lazy in (True, False)
                    )
                times = f"{lazy:.2f} s", f"{eager:.2f} s", speed_up(lazy, eager)
                sizes = (f"{size / 1e6:.0f}" for size in (lazy_size, eager_size))
                report.row(f"`{name}`", method, *times, *sizes)

    report.table("What the proxy carries, in Gbit/s", ["Held to 1 Gbit/s", "Not held"])
    held, free = (_gigabits_per_second(node, rate) for rate in (_GIGABIT, math.inf))
    report.row(f"{held:.2f}", f"{free:.2f}")
    report.at_most("The held proxy's Gbit/s", held, 1.02)
    report.at_least("The free proxy's Gbit/s", free, 1.5)


def _fetch(
    conn: column_client.Connection, sql: str, is_lazy: bool, answer: object
) -> tuple[float, int]:
    """The seconds and bytes of one run, which is enough where the link sets the pace."""
    seconds, result = timed(
        partial(conn.query, sql, settings={"enable_lazy_columns_replication": is_lazy})
    )
    converting, table = timed(result.to_arrow)
    require_same(sql, answer, fetchers.digest(table))
    return seconds + converting, result.stats.wire_bytes


def _gigabits_per_second(node: Server, limit: float) -> float:
    with slow_link(node.port, limit) as link, column_client.connect(link.url) as conn:
        seconds, stats = timed(partial(conn.execute, "SELECT number FROM numbers(20000000)"))
    return 8 * stats.wire_bytes / seconds / _GIGABIT
