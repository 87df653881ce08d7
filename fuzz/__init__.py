"""Coverage-guided fuzzing of the block decoder, the server's packet reader and its SQL.

A target is a module with `check(data)`, which raises on a fault, `seeds()` and `words()`.
"""

TARGETS = {"blocks": "fuzz.targets", "packets": "fuzz.packets", "sql": "fuzz.statements"}
