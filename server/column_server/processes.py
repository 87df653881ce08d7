"""The queries that are running or waiting to."""

import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

from column_codec.quoting import as_utf8
from column_server.cancellation import Cancellation
from column_server.errors import Code, QueryError
from column_server.memory import Account, Ledger
from column_server.redaction import redacted, scrubbed

_SHOWN_CHARACTERS = 10_000


class Process:
    def __init__(self, query_id: str, user: str, address: str, sql: str, ledger: Ledger) -> None:
        self.query_id = as_utf8(query_id[:200]) or str(uuid.uuid4())
        self.user = user
        self.address = address
        self.cancellation = Cancellation()
        self.account = Account(ledger, self.cancellation)
        self.time_limit = 0.0
        """Zero means none."""
        self.is_over = False
        self.result_rows = 0
        self.written_rows = 0
        self.sent_bytes = 0
        self.expanded_bytes = 0
        self._sql = sql
        self._started = time.monotonic()

    @cached_property
    def query(self) -> str:
        """Fit for others to see."""
        return redacted(as_utf8(self._sql[:_SHOWN_CHARACTERS]))

    def without_passwords(self, message: str, parameters: Mapping[str, str]) -> str:
        return scrubbed(message, self._sql[:_SHOWN_CHARACTERS], parameters)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def stop_if_late(self) -> None:
        if 0 < self.time_limit < self.elapsed:
            message = f"Timeout exceeded: max_execution_time is {self.time_limit:g} seconds"
            self.cancellation.cancel(QueryError(Code.TIMEOUT_EXCEEDED, message))


class Processes:
    def __init__(self) -> None:
        self.begun = 0
        self._listed: dict[Process, None] = {}

    def __len__(self) -> int:
        return len(self._listed)

    def of(self, user: str | None) -> list[Process]:
        """Oldest first. None stands for every user."""
        return [each for each in list(self._listed) if user in (None, each.user)]

    @contextmanager
    def listing(self, process: Process) -> Iterator[None]:
        self.begun += 1
        self._listed[process] = None
        try:
            yield
        finally:
            del self._listed[process]
            process.is_over = True
