"""A connection's logic, for the blocking and the asyncio client alike.

It runs one query at a time. A session in an unknown state is closed, and the next query opens
another. Nothing that the server may have run is ever sent again, apart from the SET and USE
statements that make the new session like the old.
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
from column_client.links.base import Link, Worker
from column_client.options import Options
from column_client.parameters import encode_parameters
from column_client.request import QueryArguments, Reply, Request, Stats
from column_client.result import Result
from column_client.session import Session
from column_client.settings import encode_setting, refuse_binary_types
from column_codec import Block, Error, revisions
from column_codec.columns import lazy
from column_codec.protocol.block_packets import Data
from column_codec.protocol.records import Setting

_CANCEL_SECONDS = 1
_TRUSTED_IDLE_SECONDS = 1
_UNKNOWN_TABLE, _READONLY, _SETTING_CONSTRAINT, _ACCESS_DENIED = 60, 164, 452, 497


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
        self._is_courteous = True
        self._replayed: dict[object, tuple[Request, list[Setting]]] = {}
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
            blocks: list[Block] = []
            while block := await self.next_block(reply):
                if keep_rows:
                    blocks.append(_following(blocks[-1], block) if blocks else block)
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
            self._remember(reply)
            return reply
        except BaseException:
            self._release()
            raise

    async def next_block(self, reply: Reply) -> Block | None:
        with self._guard():
            block = await self._current_session().next_block(reply)
        if block is None:
            self._trust()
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
            with self._link_class.worker() as compute:
                source = await compute(partial(inserting.Source, data, target.columns))
                if source.names == []:
                    return Stats()
                reply = await self._ask_to_insert(target, source.names, arguments)
                try:
                    await self._send_rows(reply, source, compute)
                finally:
                    await self._stop(reply)
            reply.stats.written_rows = source.rows
            return reply.stats
        finally:
            self._release()

    def distrust(self) -> None:
        """The next query first checks that the server is still there."""
        self._trusted_until = 0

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
            self.distrust()

    async def _send_rows(self, reply: Reply, source: inserting.Source, compute: Worker) -> None:
        with self._guard():
            session = self._current_session()
        blocks = source.blocks(reply.header, session.revision)
        packets = (session.encode(Data(block)) for block in blocks)
        while packet := await compute(lambda: next(packets, None)):
            with self._guard():
                try:
                    await session.send_rows(reply, packet)
                except ServerError:
                    self._drop()  # It would still expect the rest of the data.
                    raise
        with self._guard():
            await session.send_rows(reply, session.encode(Data()))
        await self.next_block(reply)

    async def _ask_to_insert(
        self, target: inserting.Target, names: list[str] | None, arguments: QueryArguments
    ) -> Reply:
        try:
            return await self._ask(Request(target.sql(names), **arguments))
        except ServerError as error:
            qualified = target.split_at_dot()
            if qualified is None or error.code not in (_UNKNOWN_TABLE, _ACCESS_DENIED):
                raise
        return await self._ask(Request(qualified.sql(names), **arguments))

    async def _ask(self, request: Request) -> Reply:
        """A user may be forbidden the settings that we add.

        The query has then not begun, unless the refusal is passed on from another server.
        """
        with self._guard():
            session = await self._live_session()
        ours = session.courtesy_settings if self._is_courteous else {}
        ours = ours and ours | request.relaying.settings
        try:
            return await self._ask_with(session, request, ours)
        except ServerError as error:
            is_forbidden = error.code in (_READONLY, _SETTING_CONSTRAINT)
            is_ours = any(name in error.message for name in ours)
            if not (is_forbidden and is_ours) or "Received from" in error.message:
                raise
        self._is_courteous = False
        return await self._ask(request)

    async def _ask_with(self, session: Session, request: Request, ours: dict[str, str]) -> Reply:
        settings = {**self.options.settings, **(request.settings or {})}
        refuse_binary_types(request.sql, settings)
        # Ours are not marked as important, so a server that does not know them ignores them.
        encoded = [Setting(*each) for each in ours.items() if each[0] not in settings]
        encoded += [encode_setting(*each) for each in settings.items()]
        zone = statements.session_zone(request.sql)
        if zone is None:
            zone = settings.get("session_timezone", self._zone)
        zone = str(zone or session.server_zone)
        parameters = encode_parameters(request.sql, request.params, zone) if request.params else []
        if parameters and session.revision < revisions.PARAMETERS:
            raise UsageError(f"parameters need revision {revisions.PARAMETERS} or later")
        tables = []
        if request.external_tables:
            with session.link.worker() as compute:
                tables = await compute(
                    partial(inserting.external_tables, request.external_tables, session.revision)
                )
        reply = Reply(request, parameters)
        with self._guard():
            await session.ask(reply, encoded, zone, tables)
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
            await self._replay(self._session)
            self._trust()
        if self._is_cancelled:
            raise NetworkError("cancelled while connecting")
        return self._session

    async def _replay(self, session: Session) -> None:
        for key, (request, parameters) in self._replayed.items():
            try:
                await session.ask(Reply(request, parameters), (), session.server_zone)
            except ServerError as error:
                self._drop()
                del self._replayed[key]  # Or else no query could ever run again.
                cause = "an earlier SET or USE failed on reconnecting, and no longer applies"
                raise ServerError(error.code, f"{cause}: {error.message}") from None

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

    def _remember(self, reply: Reply) -> None:
        sql = reply.request.sql
        self.has_session_state |= statements.changes_session(sql)
        if statements.is_replayable(sql):
            # Only the last USE matters, and the databases of the others may be gone.
            is_use = statements.first_words(sql)[0] == "USE"
            key = "USE" if is_use else (sql, repr(reply.parameters))
            self._replayed.pop(key, None)
            request = Request(sql, timeout=self.options.connect_timeout)
            self._replayed[key] = request, reply.parameters
            if (zone := statements.session_zone(sql)) is not None:
                self._zone = zone

    def _trust(self) -> None:
        self._trusted_until = time.monotonic() + _TRUSTED_IDLE_SECONDS

    @contextmanager
    def _guard(self) -> Iterator[None]:
        """Whatever interrupts the conversation, Ctrl-C and a cancelled task included, ends it."""
        try:
            yield
        except ServerError:
            self.distrust()  # After some errors, such as a bad setting, it hangs up.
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


def _following(last: Block, block: Block) -> Block:
    return Block(block.names, lazy.sharing_sources(block.columns, last.columns), len(block))
