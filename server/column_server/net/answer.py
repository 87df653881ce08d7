"""The answer to one query, as bytes. It is computed as it is pulled, never on the event loop."""

import logging
from collections.abc import Generator, Iterator

from column_codec import Block, ConversionError, DecodeError, revisions
from column_codec.memory import Buffer
from column_codec.native.frames import Compression
from column_codec.protocol.block_packets import Data
from column_codec.protocol.channel import Channel
from column_codec.protocol.client_packets import COMPLETE, Query
from column_codec.protocol.records import IMPORTANT
from column_codec.protocol.server_packets import EndOfStream, Failure
from column_server.cancellation import Cancellation
from column_server.catalog import Catalog
from column_server.errors import Code, QueryError, unsupported
from column_server.explain import explain
from column_server.operators import Execution, is_streamed, morsels_of
from column_server.operators.execution import mapped
from column_server.operators.output import expand, settle
from column_server.optimizer import optimize
from column_server.settings import Settings
from column_server.sql import bind_query

_log = logging.getLogger(__name__)
_FROM_A_USER = 1


def answer(
    query: Query, catalog: Catalog, channel: Channel, cancellation: Cancellation
) -> Generator[list[Buffer], None, None]:
    """Encoded packets, of which the last is EndOfStream or a Failure."""
    try:
        yield from _blocks(query, catalog, channel, cancellation)
    except Exception as error:
        if not cancellation.reason:
            yield channel.encode(failure_of(error))
            return
    yield channel.encode(EndOfStream())


def _blocks(
    query: Query, catalog: Catalog, channel: Channel, cancellation: Cancellation
) -> Iterator[list[Buffer]]:
    if query.stage != COMPLETE:
        raise unsupported(
            f"Query stage {query.stage} (aggregate or sort outside a subquery: "
            "SELECT ... FROM (SELECT * FROM remote(...)))"
        )
    parameters = {each.name: each.value for each in query.parameters}
    bound = bind_query(query.sql, catalog.for_query(cancellation), _settings_of(query), parameters)
    settings = bound.settings
    if query.is_compressed:
        channel.compression = Compression[settings.network_compression_method]
    plan = optimize(bound.plan, settings)
    execution = Execution(settings, cancellation, is_streamed(plan))
    if bound.explain:
        lines = explain(plan, execution, analyze=bound.explain == "analyze")
        yield channel.encode(Data(lines.slice(0, 0)), Data(lines))
        return
    morsels = morsels_of(plan, execution, execution.to_send)
    stays_lazy = (
        channel.revision >= revisions.REPLICATED
        and settings.enable_lazy_columns_replication
        and settings.allow_special_serialization_kinds_in_output_formats
    )

    def encode(block: Block) -> list[Buffer]:
        return channel.encode(Data(Block(bound.names, block.columns))) if len(block) else []

    header = Block(bound.names, [field.type.empty() for field in bound.plan.fields])
    yield channel.encode(Data(header))
    sent = (settle if stays_lazy else expand)(morsels, execution)
    yield from filter(None, execution.run(mapped(sent, encode)))


def _settings_of(query: Query) -> Settings:
    settings = Settings()
    for name, value, flags in query.settings:
        # A ClickHouse that forwards a query adds settings of its own, some marked important.
        is_optional = query.kind != _FROM_A_USER or not flags & IMPORTANT
        settings = settings.updated({name: value}, ignore_unknown=is_optional)
    return settings


def failure_of(error: Exception) -> Failure:
    match error:
        case QueryError():
            return Failure(error.code, message=str(error))
        case DecodeError():
            return Failure(Code.INCORRECT_DATA, message=str(error))
        case ConversionError():
            return Failure(Code.CANNOT_CONVERT_TYPE, message=str(error))
        case MemoryError():
            return Failure(Code.MEMORY_LIMIT_EXCEEDED, message="The server is out of memory")
        case RecursionError():
            return Failure(Code.TOO_DEEP_RECURSION, message="The query is nested too deeply")
    _log.error("a query met a fault in the server", exc_info=error)
    return Failure(Code.LOGICAL_ERROR, message=f"A fault in the server: {error!r}")
