"""The packets of the native TCP protocol, in both directions, without I/O."""
