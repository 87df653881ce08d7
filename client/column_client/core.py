"""A connection's logic, for the blocking and the asyncio client alike.

It runs one query at a time. A session in an unknown state is closed, and the next query opens
another. Nothing that was sent is ever sent again, apart from the SET and USE statements that
make the new session like the old.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from column_client import inserting, statements
from column_client.errors import NetworkError, QueryCancelled, ServerError, UsageError
from column_client.links.base import Link
from column_client.options import Options
from column_client.parameters import encode_parameters
from column_client.request import QueryArguments, Reply, Request, Stats
from column_client.result import Result
from column_client.session import Session
from column_codec import Block, Error, revisions

_CANCEL_SECONDS = 1
_TRUSTED_IDLE_SECONDS = 1
_UNKNOWN_TABLE = 60


class Core:
    def __init__(self, options: Options, link_class: type[Link]) -> None:
        self.options = options
        self.is_closed = False
        self.has_session_state = False
        """Whether SET, USE or a temporary table has made this connection unlike a new one."""
        self._link_class = link_class
        self._session: Session | None = None
        self._process = os.getpid()
        self._busy = threading.Lock()
        self._is_cancelled = False
        self._trusted_until = 0.0
        self._replayed: list[Request] = []
        self._zone: str | None = None

    def __str__(self) -> str:
        session = self._session
        return str(session.address) if session else ",".join(map(str, self.options.addresses))

    @property
    def is_busy(self) -> bool:
        return self._busy.locked()

    async def connect(self) -> None:
        self._claim()
        try:
            with self._guard():
                await self._live_session()
        finally:
            self._release()

    async def query(self, request: Request, *, keep_rows: bool = True) -> Result:
        reply = await self.start(request)
        try:
            blocks = []
            while block := await self.next_block(reply):
                if keep_rows:
                    blocks.append(block)
            return Result(reply, blocks)
        finally:
            await self.finish(reply)

    async def start(self, request: Request) -> Reply:
        """Begin a query. The connection is then busy until `finish`."""
        self._claim()
        try:
            reply = await self._ask(request)
            if reply.wants_rows:
                await self._stop(reply)
                raise UsageError("this INSERT waits for rows; send them with insert()")
            return reply
        except BaseException:
            self._release()
            raise

    async def next_block(self, reply: Reply) -> Block | None:
        with self._guard():
            block = await self._current_session().next_block(reply)
        if block is None:
            self._remember(reply.request)
        return block

    async def finish(self, reply: Reply) -> None:
        try:
            await self._stop(reply)
        finally:
            self._release()

    def abandon(self, reply: Reply) -> None:
        """`finish` for where nothing can be awaited."""
        if not reply.is_over:
            self._drop()
        self._release()

    async def insert(self, target: inserting.Target, data: Any, arguments: QueryArguments) -> Stats:
        self._claim()
        try:
            source = await self._link_class.compute(partial(inserting.Source, data, target.columns))
            if source.names == []:
                return Stats()
            reply = await self._ask_to_insert(target, source.names, arguments)
            try:
                await self._send_rows(reply, source)
            finally:
                await self._stop(reply)
            reply.stats.written_rows = source.rows
            return reply.stats
        finally:
            self._release()

    def cancel(self) -> None:
        """Safe from any thread. The server stops when it sees the connection close."""
        if self.is_busy:
            self._is_cancelled = True
            if (session := self._session) is not None and self._process == os.getpid():
                session.link.interrupt()

    def close(self) -> None:
        self.is_closed = True
        if self._busy.acquire(blocking=False):
            self._release()
        else:
            self.cancel()

    async def _stop(self, reply: Reply) -> None:
        """Cancel the query if it is still running. Its errors no longer matter."""
        if not reply.is_over:
            with suppress(Error), self._guard():
                session = self._current_session()
                session.patience = _CANCEL_SECONDS
                reply.request.on_progress = None
                await session.cancel(reply)
            self._trusted_until = 0

    async def _send_rows(self, reply: Reply, source: inserting.Source) -> None:
        with self._guard():
            session = self._current_session()
        blocks = source.blocks(reply.header, session.revision)
        while block := await session.link.compute(partial(next, blocks, None)):
            with self._guard():
                try:
                    await session.send_rows(reply, block)
                except ServerError:
                    self._drop()  # It would still expect the rest of the data.
                    raise
        with self._guard():
            await session.send_rows(reply, Block([], []))
        await self.next_block(reply)

    async def _ask_to_insert(
        self, target: inserting.Target, names: list[str] | None, arguments: QueryArguments
    ) -> Reply:
        try:
            return await self._ask(Request(target.sql(names), **arguments))
        except ServerError as error:
            if error.code != _UNKNOWN_TABLE or (qualified := target.split_at_dot()) is None:
                raise
        return await self._ask(Request(qualified.sql(names), **arguments))

    async def _ask(self, request: Request) -> Reply:
        with self._guard():
            session = await self._live_session()
        settings = {**self.options.settings, **(request.settings or {})}
        zone = statements.session_zone(request.sql)
        if zone is None:
            zone = settings.get("session_timezone", self._zone)
        zone = zone or session.server_zone
        parameters = encode_parameters(request.sql, request.params, zone) if request.params else []
        if parameters and session.revision < revisions.PARAMETERS:
            raise UsageError(f"parameters need revision {revisions.PARAMETERS} or later")
        tables = []
        if request.external_tables:
            tables = await session.link.compute(
                partial(inserting.external_tables, request.external_tables, session.revision)
            )
        reply = Reply(request)
        with self._guard():
            await session.ask(reply, settings, zone, parameters, tables)
        return reply

    async def _live_session(self) -> Session:
        """A ping shows, before a query is risked on it, whether the server has hung up."""
        if self._session is not None and time.monotonic() > self._trusted_until:
            self._session.patience = self.options.connect_timeout
            try:
                await self._session.ping()
            except Error:
                self._drop()
        if self._session is None:
            self._session = await self._first_that_answers()
            try:
                for request in self._replayed:
                    await self._session.ask(Reply(request), {}, self._session.server_zone)
            except ServerError:
                self._drop()
                raise
            self._trust()
        if self._is_cancelled:
            raise NetworkError("cancelled while connecting")
        return self._session

    async def _first_that_answers(self) -> Session:
        failures = []
        for address in self.options.addresses:
            try:
                return await Session.open(self._link_class, address, self.options)
            except NetworkError as error:
                failures.append(error)
        raise NetworkError("; ".join(map(str, failures))) from failures[-1].__cause__

    def _current_session(self) -> Session:
        if self._session is None or self._is_cancelled:
            raise NetworkError("the connection is closed")
        return self._session

    def _remember(self, request: Request) -> None:
        self._trust()
        verb, noun = statements.first_words(request.sql)
        if verb in ("SET", "USE"):
            self._replayed = [each for each in self._replayed if each.sql != request.sql]
            self._replayed.append(Request(request.sql, timeout=self.options.connect_timeout))
            if (zone := statements.session_zone(request.sql)) is not None:
                self._zone = zone
        self.has_session_state |= verb in ("SET", "USE") or noun == "TEMPORARY"

    def _trust(self) -> None:
        self._trusted_until = time.monotonic() + _TRUSTED_IDLE_SECONDS

    @contextmanager
    def _guard(self) -> Iterator[None]:
        """Whatever interrupts the conversation, Ctrl-C and a cancelled task included, ends it."""
        try:
            yield
        except ServerError:
            self._trusted_until = 0  # After some errors, such as a bad setting, it hangs up.
            raise
        except BaseException as error:
            self._drop()
            if self._is_cancelled and isinstance(error, NetworkError):
                raise QueryCancelled("the query was cancelled") from None
            raise

    def _claim(self) -> None:
        if self._process != os.getpid():
            self._drop()
            self._process, self._busy = os.getpid(), threading.Lock()
        if self.is_closed:
            raise UsageError("the connection is closed")
        if not self._busy.acquire(blocking=False):
            raise UsageError("the connection is busy with another query or an open stream")
        if self._is_cancelled:  # A `cancel` that crossed with the end of the last query.
            self._is_cancelled = False
            self._drop()

    def _release(self) -> None:
        if self.is_closed or self._is_cancelled:
            self._drop()
        self._busy.release()

    def _drop(self) -> None:
        session, self._session = self._session, None
        # A forked child only forgets the socket: its parent is still using it.
        if session is not None and self._process == os.getpid():
            session.link.close()
