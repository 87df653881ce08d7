"""The answer to one query. It runs on a thread of its own, never on the event loop."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa

from column_codec import Block, revisions
from column_codec.memory import Buffer
from column_codec.native.frames import Compression
from column_codec.protocol.block_packets import Data
from column_codec.protocol.client_packets import COMPLETE, Query
from column_codec.protocol.records import IMPORTANT
from column_codec.protocol.server_packets import Failure, Progress
from column_server import cancellation, sql, writes
from column_server.catalog.external import ExternalTables
from column_server.errors import Code, QueryError
from column_server.explain import explain
from column_server.kill import kill
from column_server.net.client import Client
from column_server.net.expansion import expanded_size
from column_server.net.failures import failure_of
from column_server.net.node import Node
from column_server.net.session import Session
from column_server.operators import Execution, is_streamed, outgoing
from column_server.optimizer import optimize
from column_server.plan import Plan
from column_server.processes import Process
from column_server.settings import Settings, lowest
from column_server.sql import limits

_FROM_A_USER = 1


class Answer:
    def __init__(
        self,
        query: Query,
        inputs: ExternalTables,
        session: Session,
        node: Node,
        process: Process,
        client: Client,
    ) -> None:
        self._query = query
        self._inputs = inputs
        self._session = session
        self._node = node
        self._process = process
        self._client = client
        overseen = None if session.may_write else session.user
        self._catalog = node.catalog.for_query(process, lambda: node.processes.of(overseen))
        self._settings = Settings()

    def give(self) -> Failure | None:
        """Sends all but the last packet. It needs a context of its own."""
        node, process = self._node, self._process
        cancellation.current.set(process.cancellation)
        limits.current.set((node.limits.max_query_size, node.limits.max_parser_depth))
        failure = None
        with node.processes.listing(process), process.account.charging():
            try:
                self._adopt(self._given_settings())
                with process.turns.taking(process.cancellation):
                    self._respond()
            except Exception as error:
                cause = failure_of(process.cancellation.reason or error)
                message = process.without_passwords(cause.message)
                failure = Failure(cause.code, message=message)
                process.cancellation.cancel()  # Its tasks may still be on the pool.
        if failure and process.account.meter.peak > 1 << 26:
            pa.default_memory_pool().release_unused()
        node.reports.query_ended(process, failure)
        return failure

    def _respond(self) -> None:
        query = self._query
        sent = self._inputs
        self._catalog = replace(self._catalog, external=sent.by_name(), scalars=sent.scalars)
        if query.stage != COMPLETE:
            given = self._catalog, self._settings, self._process.parameters
            self._select(sql.bind_stage(query.sql, query.stage, *given))
            return
        if sql.is_write(query.sql):
            self._require_writes()
        match sql.bind_statement(
            query.sql, self._catalog, self._settings, self._process.parameters
        ):
            case sql.BoundQuery() as bound:
                self._select(bound)
            case sql.Kill() as statement:
                self._kill(statement)
            case sql.SetSettings(values=values):
                self._settings.updated(values)
                self._session.settings |= values
            case sql.UseDatabase():
                pass
            case write:
                self._require_writes()
                self._adopt(write.settings)
                rows = writes.perform(write, self._catalog, self._run, self._client.receive)
                self._process.written_rows = rows
                self._client.sign_off(Progress(written_rows=rows))

    def _select(self, bound: sql.BoundQuery) -> None:
        self._adopt(settings := bound.settings)
        plan, execution = self._prepare(bound.plan)
        if bound.explain:
            self._send_whole(explain(plan, execution, analyze=bound.explain == "analyze"))
            return
        channel = self._client.channel
        stays_lazy = (
            channel.revision >= revisions.REPLICATED
            and settings.enable_lazy_columns_replication
            and settings.allow_special_serialization_kinds_in_output_formats
        )

        def encode(block: Block) -> tuple[list[Buffer], int, int]:
            packet = Data(bound.presented(block))
            return channel.encode(packet), len(block), expanded_size(block)

        fields = bound.plan.fields
        header = bound.presented(Block([f.id for f in fields], [f.type.empty() for f in fields]))
        self._client.send(channel.encode(Data(header)))
        for buffers, rows, size in outgoing(plan, execution, stays_lazy, encode):
            self._client.send(buffers)
            self._process.result_rows += rows
            self._process.expanded_bytes += size

    def _kill(self, statement: sql.Kill) -> None:
        chosen = list(self._run(statement.query.plan))
        others = [each for each in self._catalog.processes() if each is not self._process]
        self._send_whole(kill(chosen, others, statement.mode))

    def _run(self, plan: Plan) -> Iterator[Block]:
        return outgoing(*self._prepare(plan), True, lambda block: block)

    def _prepare(self, plan: Plan) -> tuple[Plan, Execution]:
        plan = optimize(plan, self._settings)
        cancellation, progress = self._process.cancellation, self._process.progress
        return plan, Execution(self._settings, cancellation, is_streamed(plan), progress)

    def _send_whole(self, block: Block) -> None:
        self._client.send(self._client.channel.encode(Data(block.slice(0, 0)), Data(block)))
        self._process.result_rows = len(block)

    def _require_writes(self) -> None:
        if not self._session.may_write:
            raise QueryError(Code.READONLY, f"The user {self._session.user!r} is read-only")

    def _given_settings(self) -> Settings:
        settings = Settings().updated(self._session.settings)
        for name, value, flags in self._query.settings:
            # A ClickHouse that forwards a query adds settings of its own, some marked important.
            is_optional = self._query.kind != _FROM_A_USER or not flags & IMPORTANT
            settings = settings.updated({name: value}, ignore_unknown=is_optional)
        return settings

    def _adopt(self, settings: Settings) -> None:
        """A query may lower the server's limits, and never raise them."""
        self._settings = settings
        process, most = self._process, self._node.limits
        process.time_limit = lowest(settings.max_execution_time, most.max_execution_time)
        process.account.limit = int(lowest(settings.max_memory_usage, most.max_memory_usage))
        if self._query.is_compressed:
            self._client.channel.compression = Compression[settings.network_compression_method]
