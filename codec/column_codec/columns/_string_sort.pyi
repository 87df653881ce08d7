from column_codec.memory import Array

def sort(offsets: Array, chars: Array, scratch: Array) -> None:
    """`scratch` has two items for each of under 2^32 rows. Its odd items end as the sorted rows."""
