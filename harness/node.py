"""A column-server daemon, started as a user would start it."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from harness.processes import Server, running


@contextmanager
def start_node(*arguments: object, **environment: str) -> Iterator[Server]:
    command = [sys.executable, "-m", "column_server", "--port", "0", *map(str, arguments)]
    with running(command, stdout=subprocess.PIPE, env=os.environ | environment) as process:
        line = process.stdout.readline()
        if not line.startswith("listening on "):
            raise RuntimeError("column-server did not start")
        yield Server(int(line.rpartition(":")[2]), process.pid)
