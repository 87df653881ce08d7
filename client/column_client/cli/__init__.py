"""The `column-client` command."""

from column_client.cli.command import main

__all__ = ["main"]
