"""Times a job in a process of its own, so that its peak memory is its own too."""

import gc
import multiprocessing
import re
import statistics
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_RUNS = 7
_ENOUGH_SECONDS = 3


@dataclass(frozen=True)
class Measurement:
    seconds: float
    """The median of the runs after the first."""
    first_seconds: float
    peak_mib: float
    """How far the first run raised the process's peak memory."""
    answer: Any


def measure(prepare: Callable[[], Callable[[], Any]], digest: Callable[[Any], Any]) -> Measurement:
    """`prepare` makes the job, untimed. `digest` reduces its output to an answer to compare."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, prepare, digest).result()


def fastest(
    peers: Mapping[str, Callable[[], Callable[[], Any]]], digest: Callable[[Any], Any], answer: Any
) -> tuple[str, Measurement]:
    """The best of the peers, all of which must give our `answer`."""
    measured = {label: measure(prepare, digest) for label, prepare in peers.items()}
    for label, peer in measured.items():
        if peer.answer != answer:
            raise SystemExit(f"{label} answers {peer.answer}, and we answer {answer}")
    return min(measured.items(), key=lambda entry: entry[1].seconds)


def _measure(prepare: Callable[[], Callable[[], Any]], digest: Callable[[Any], Any]) -> Measurement:
    job = prepare()
    before = reset_peak("self")
    first_seconds, output = timed(job)
    growth = peak_mib("self") - before
    times: list[float] = []
    while len(times) < _RUNS and sum(times) < _ENOUGH_SECONDS:
        del output
        gc.collect()
        seconds, output = timed(job)
        times.append(seconds)
    return Measurement(statistics.median(times), first_seconds, growth, digest(output))


def timed(job: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    output = job()
    return time.perf_counter() - start, output


def medians(rounds: int, *jobs: Callable[[], Any]) -> list[float]:
    """The jobs take turns, so that noise falls on all alike."""
    times = [[timed(job)[0] for job in jobs] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def reset_peak(process: int | str) -> float:
    """Lower a process's peak memory to what it holds now, and return that."""
    Path(f"/proc/{process}/clear_refs").write_text("5")
    return peak_mib(process)


def peak_mib(process: int | str) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]) / 1024
