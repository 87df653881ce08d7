"""Accepts connections until the process is told to stop."""

import asyncio
import signal

from column_client.links.wire import Wire
from column_server.catalog import Catalog
from column_server.net.connection import Connection


async def listen(catalog: Catalog, host: str, port: int) -> None:
    loop = asyncio.get_running_loop()
    connections: dict[asyncio.Task[None], Wire] = {}

    def serve(wire: Wire) -> None:
        task = loop.create_task(Connection(wire, catalog).serve())
        connections[task] = wire
        task.add_done_callback(connections.pop)

    stop = asyncio.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        loop.add_signal_handler(number, stop.set)
    async with await loop.create_server(lambda: Wire(serve), host, port) as server:
        print(f"listening on {host}:{server.sockets[0].getsockname()[1]}", flush=True)
        await stop.wait()
        for wire in list(connections.values()):
            wire.abort()
