"""Moving bytes: the only part of the client that differs between blocking and asyncio."""
