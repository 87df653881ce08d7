"""The process and its connections."""

import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import column_client
from column_codec.protocol.block_packets import Data
from column_codec.protocol.channel import Channel
from column_codec.protocol.client_packets import Addendum, ClientHello, ClientInfo, Ping, Query
from column_codec.protocol.server_packets import Failure, Pong, ServerHello
from column_codec.reader import drive
from harness.processes import running
from harness.tpch import WORKLOADS

COMMAND = str(Path(sys.executable).with_name("column-server"))
ENDLESS = "SELECT a.n, b.n FROM many AS a INNER JOIN many AS b ON a.k = b.k"


class Peer(socket.socket):
    """A client that can misbehave."""

    def __init__(self, node, **hello):
        super().__init__()
        self.settimeout(30)
        self.connect(("127.0.0.1", node.port))
        self.channel = Channel.for_client()
        self.say(ClientHello(**hello))
        self.greeting = self.hear()
        if isinstance(self.greeting, ServerHello):
            self.say(Addendum())

    def say(self, *packets):
        self.sendall(b"".join(self.channel.encode(*packets)))

    def hear(self):
        return drive(self.channel.decode(), self.recv_into)


def cpu_ticks(node):
    fields = Path(f"/proc/{node.pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]) + int(fields[12])


def becomes_idle(node):
    for _ in range(100):
        before = cpu_ticks(node)
        time.sleep(0.2)
        if cpu_ticks(node) == before:
            return True
    return False


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("SELEC 1", 62),
        ("SELECT * FROM absent", 60),
        ("SELECT absent FROM region", 47),
        ("SELECT intDiv(1, n - 1400000) FROM many", 153),
    ],
)
def test_a_bad_query_leaves_the_connection_usable(node, sql, code):
    with Peer(node) as peer:
        peer.say(Query(client=ClientInfo(), sql=sql), Data())
        while not isinstance(packet := peer.hear(), Failure):
            assert isinstance(packet, Data)
        assert packet.code == code
        peer.say(Ping())
        assert peer.hear() == Pong()


def test_a_reader_that_stalls_stops_its_join_and_nobody_else(node, conn):
    with Peer(node) as peer:
        peer.say(Query(client=ClientInfo(), sql=ENDLESS), Data())
        assert peer.hear().block.names == ["n", "b.n"]
        assert becomes_idle(node)
        assert len(conn.query("SELECT * FROM region")) == 5
        assert len(peer.hear().block) > 0
    assert becomes_idle(node)


def test_cancel_stops_a_join_and_keeps_the_connection(node, conn):
    link = conn._core._session
    with conn.stream(ENDLESS) as blocks:
        next(blocks)
    assert conn.query("SELECT 1").rows() == [(1,)]
    assert conn._core._session is link


def test_a_client_that_leaves_stops_a_join_that_sends_nothing(node):
    with Peer(node) as peer:
        peer.say(Query(client=ClientInfo(), sql=f"{ENDLESS} WHERE a.n + b.n < 0"), Data())
        peer.hear()
        with Peer(node) as other:
            other.say(Ping())
            assert other.hear() == Pong()
    assert becomes_idle(node)


def test_connections_run_side_by_side(node, judge):
    def fetch(sql):
        with column_client.connect(node.url) as conn:
            return sorted(conn.query(sql).rows())

    queries = [WORKLOADS["orders_customer"], WORKLOADS["lineitem_supplier"]]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(fetch, queries * 3)) == list(map(judge, queries)) * 3


def test_a_query_may_arrive_a_byte_at_a_time(node):
    with Peer(node) as peer:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        query = Query(client=ClientInfo(), sql="SELECT 42")
        for byte in b"".join(peer.channel.encode(query, Data())):
            peer.sendall(bytes([byte]))
        peer.hear()
        assert peer.hear().block.rows() == [(42,)]


def test_junk_gets_an_error_and_a_closed_connection(node):
    with Peer(node) as peer:
        peer.sendall(b"\x63")
        assert "unknown packet code 99" in peer.hear().message
        assert peer.recv(1) == b""


@pytest.mark.parametrize(
    ("hello", "code"),
    [
        ({"user": "x"}, 516),
        ({"password": "x"}, 516),
        ({"database": "x"}, 81),
        ({"revision": 54452}, 48),
    ],
)
def test_handshakes_that_are_refused(node, hello, code):
    with Peer(node, **hello) as peer:
        assert peer.greeting.code == code


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_listens_on_loopback_and_stops_cleanly(stop):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with running([COMMAND, "--demo", "--port", "0"], **pipes) as process:
        line = process.stdout.readline()
        assert line.startswith("listening on 127.0.0.1:")
        with column_client.connect(f"clickhouse://{line.split()[-1]}") as conn:
            blocks = conn.stream("SELECT * FROM orders AS a JOIN orders AS b USING o_custkey")
            next(blocks)
            process.send_signal(stop)
            assert process.communicate() == ("", "")
            assert process.returncode == 0
            with pytest.raises(column_client.NetworkError):
                list(blocks)


def test_start_up_errors_take_one_line(node, tmp_path):
    for arguments, cause in [
        (["--port", str(node.port)], "in use"),
        (["--port", "0", str(tmp_path / "absent")], "absent"),
    ]:
        ended = subprocess.run([COMMAND, *arguments], capture_output=True, text=True)
        assert ended.returncode == 1
        assert cause in ended.stderr and ended.stderr.count("\n") == 1
