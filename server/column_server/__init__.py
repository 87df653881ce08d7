"""The column-server daemon and its join engine. Its public surface is the command."""
