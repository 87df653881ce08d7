"""A column-server daemon, started as a user would start it."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from harness.processes import running


@dataclass(frozen=True)
class Node:
    port: int
    pid: int

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    @property
    def url(self) -> str:
        return f"clickhouse://{self.address}"


@contextmanager
def start_node(*arguments: object, **environment: str) -> Iterator[Node]:
    command = [sys.executable, "-m", "column_server", "--port", "0", *map(str, arguments)]
    with running(command, stdout=subprocess.PIPE, env=os.environ | environment) as process:
        line = process.stdout.readline()
        if not line.startswith("listening on "):
            raise RuntimeError("column-server did not start")
        yield Node(int(line.rpartition(":")[2]), process.pid)
