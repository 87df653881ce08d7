"""SQL text to a bound, typed plan."""
