"""What a URL says about a connection."""

import ipaddress
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from column_client.errors import UsageError
from column_codec import revisions
from column_codec.native.frames import Compression

_COMPRESSIONS = {"none": None, "lz4": Compression.LZ4, "zstd": Compression.ZSTD}


@dataclass(frozen=True, kw_only=True)
class Options:
    host: str
    port: int = 9000
    database: str = ""
    user: str = "default"
    password: str = field(default="", repr=False)
    compression: Compression | None = None
    connect_timeout: float = 10
    revision: int = revisions.NEWEST

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_url(url: str) -> Options:
    """Errors never quote the URL, since it may hold a password."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        raise UsageError("the URL's host or port is malformed") from None
    if parts.scheme != "clickhouse" or not host:
        raise UsageError("a URL looks like clickhouse://user:password@host:9000/database")
    query = dict(parse_qsl(parts.query, keep_blank_values=True))
    compression = query.pop("compression", "none" if is_loopback(host) else "lz4").lower()
    if compression not in _COMPRESSIONS:
        raise UsageError(f"compression must be one of {', '.join(_COMPRESSIONS)}")
    if query:
        raise UsageError(f"unknown URL option {next(iter(query))!r}")
    return Options(
        host=host,
        port=9000 if port is None else port,
        database=unquote(parts.path.removeprefix("/")),
        user=unquote(parts.username or "default"),
        password=unquote(parts.password or ""),
        compression=_COMPRESSIONS[compression],
    )


def is_loopback(host: str) -> bool:
    """Judged by the text alone: no name is looked up."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
