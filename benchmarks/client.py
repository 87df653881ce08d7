"""Our client beside the other Python clients, all against real ClickHouse."""

import statistics
from dataclasses import replace
from functools import partial
from pathlib import Path

import column_client
from benchmarks import fetchers, inserters
from benchmarks.measure import Measurement, fastest, measure, medians
from benchmarks.report import Report
from harness import tpch
from harness.clickhouse import ClickHouse, start_clickhouse

_WORKLOADS = "self_join", "customer_probe", "scan"
_ROUNDS = 11
_HEADINGS = "Ours", "Fastest peer", "Speed-up", "Client memory"


def run(report: Report, tables: Path) -> None:
    with start_clickhouse() as server:
        tpch.load(server, tables)
        _to_arrow(report, server)
        _other_ways(report, server, tables)
        _small_and_long(report, server)


def _to_arrow(report: Report, server: ClickHouse) -> None:
    """The server's own time drifts, so the clients take turns, beside a run that sends no rows."""
    report.table(
        "From ClickHouse to Arrow",
        ["Workload", *_HEADINGS, "asyncio against blocking", "ClickHouse alone"],
    )
    speed_ups = []
    for name in _WORKLOADS:
        sql = tpch.WORKLOADS[name]
        ours, label, best = _fetch(server, name, "to_arrow")
        awaited = fetchers.ours_async(server.url, sql)
        if fetchers.digest(awaited()) != ours.answer:
            raise SystemExit(f"{name}: the asyncio client's answer differs")
        blocking, asynchronous, peer, alone = medians(
            _ROUNDS,
            fetchers.ours(server.url, sql),
            awaited,
            fetchers.PEERS["to_arrow"][label](server, sql),
            partial(server.http, f"{sql} FORMAT Null"),
        )
        ours, best = replace(ours, seconds=blocking), replace(best, seconds=peer)
        slowdown = asynchronous / blocking
        report.row(f"`{name}`", *_cells(ours, label, best), f"{slowdown:.2f}x", f"{alone:.2f} s")
        speed_ups.append(peer / blocking)
        report.at_least(f"{name} to Arrow: the speed-up", speed_ups[-1], 2)
        report.at_most(f"{name}: asyncio against blocking", slowdown, 1.2)
        if name == "self_join":
            report.at_most(f"{name}: the growth of peak memory in MiB", ours.peak_mib, 100)
    report.at_least("to Arrow: the mean speed-up", statistics.geometric_mean(speed_ups), 2.5)


def _other_ways(report: Report, server: ClickHouse, tables: Path) -> None:
    def add(job: str, ours: Measurement, label: str, best: Measurement) -> None:
        report.row(job, *_cells(ours, label, best))
        report.at_least(f"{job}: the speed-up", best.seconds / ours.seconds, 1)

    report.table("To pandas, to rows, and inserts", ["Job", *_HEADINGS])
    for way in "to_pandas", "rows":
        for name in _WORKLOADS:
            add(f"`{name}`, `{way}()`", *_fetch(server, name, way))
    server.http(f"CREATE TABLE {inserters.TABLE} AS orders")
    for form, peers in inserters.PEERS.items():
        prepare = partial(
            inserters.prepare, server=server, path=tables / "orders.parquet", form=form
        )
        ours = measure(partial(prepare, inserters.ours), inserters.digest)
        jobs = {label: partial(prepare, peer) for label, peer in peers.items()}
        add(f"Insert `orders` from {form}", ours, *fastest(jobs, inserters.digest, ours.answer))


def _small_and_long(report: Report, server: ClickHouse) -> None:
    jobs = [
        fetchers.ours(server.url, "SELECT 1", "rows"),
        partial(fetchers.driver_client(server).execute, "SELECT 1"),
    ]
    ours, driver = medians(1000, *jobs)
    short, long = (
        measure(partial(_streaming, server.url, rows), int) for rows in (2_000_000, 20_000_000)
    )
    report.table("Small queries and long streams", ["Job", "Figure"])
    report.row(
        "`SELECT 1`", f"{ours * 1e3:.2f} ms, against {driver * 1e3:.2f} ms in clickhouse-driver"
    )
    for stream in short, long:
        report.row(f"Streaming {stream.answer:,} rows", f"{stream.peak_mib:.0f} MiB")
    report.at_most("SELECT 1 against clickhouse-driver", ours / driver, 1)
    report.at_most("MiB added by ten times the rows", long.peak_mib - short.peak_mib, 8)


def _streaming(url: str, rows: int) -> fetchers.Job:
    conn = column_client.connect(url)
    sql = f"SELECT number, toString(number) FROM numbers({rows})"
    return lambda: sum(len(block.to_arrow()) for block in conn.stream(sql))


def _fetch(server: ClickHouse, name: str, way: str) -> tuple[Measurement, str, Measurement]:
    sql = tpch.WORKLOADS[name]
    ours = measure(partial(fetchers.ours, server.url, sql, way), fetchers.digest)
    peers = {label: partial(peer, server, sql) for label, peer in fetchers.PEERS[way].items()}
    return ours, *fastest(peers, fetchers.digest, ours.answer)


def _cells(ours: Measurement, label: str, best: Measurement) -> list[str]:
    return [
        f"{ours.seconds:.2f} s",
        f"{best.seconds:.2f} s ({label})",
        f"{best.seconds / ours.seconds:.1f}x",
        f"{ours.peak_mib:.0f} MiB against {best.peak_mib:.0f} MiB",
    ]
