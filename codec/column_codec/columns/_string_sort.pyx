"""Sorts strings by their bytes: a three-way quicksort on seven bytes at a time.

Those bytes are kept beside each row, so a comparison never follows a pointer.
"""

from libc.stdint cimport int64_t, uint8_t, uint64_t

cdef struct Entry:
    uint64_t word
    uint64_t row

cdef struct Strings:
    const int64_t *offsets
    const uint8_t *chars
    uint64_t random


cdef void _load(Strings *strings, Entry *entries, Py_ssize_t count, int64_t depth) noexcept nogil:
    # The last byte counts those that are there, so a string sorts before its extensions.
    cdef Py_ssize_t number
    cdef int64_t start, size, at
    cdef uint64_t word
    for number in range(count):
        start = strings.offsets[entries[number].row] + depth
        size = word = min(strings.offsets[entries[number].row + 1] - start, 7)
        for at in range(size):
            word |= <uint64_t>strings.chars[start + at] << (56 - 8 * at)
        entries[number].word = word


cdef inline Py_ssize_t _move_forward(Entry *entries, Py_ssize_t count, uint64_t bound) noexcept nogil:
    """Put the words below `bound` first, without a branch, and count them."""
    cdef Py_ssize_t number, moved = 0
    cdef Entry entry
    for number in range(count):
        entry = entries[number]
        entries[number] = entries[moved]
        entries[moved] = entry
        moved += entry.word < bound
    return moved


cdef void _sort(Strings *strings, Entry *entries, Py_ssize_t count, int64_t depth) noexcept nogil:
    cdef Py_ssize_t less, equal, more
    cdef uint64_t pivot
    while count > 1:
        strings.random = strings.random * 6364136223846793005ULL + 1442695040888963407ULL
        pivot = entries[(strings.random >> 32) * count >> 32].word
        less = _move_forward(entries, count, pivot)
        equal = _move_forward(entries + less, count - less, pivot + 1)
        more = count - less - equal
        if pivot & 0xFF < 7:
            equal = 0  # These strings have ended, so they are the same.
        elif equal > 1:
            _load(strings, entries + less, equal, depth + 7)
        # Going on with the largest part keeps the recursion shallow.
        if equal >= max(less, more):
            _sort(strings, entries, less, depth)
            _sort(strings, entries + count - more, more, depth)
            entries, count, depth = entries + less, equal, depth + 7
        else:
            _sort(strings, entries + less, equal, depth + 7)
            if less > more:
                _sort(strings, entries + count - more, more, depth)
                count = less
            else:
                _sort(strings, entries, less, depth)
                entries, count = entries + count - more, more


def sort(const int64_t[::1] offsets, const uint8_t[::1] chars, uint64_t[::1] scratch):
    cdef Strings strings = Strings(&offsets[0], &chars[0], 1)
    cdef Entry *entries = <Entry *>&scratch[0]
    cdef Py_ssize_t row, rows = offsets.shape[0] - 1
    with nogil:
        for row in range(rows):
            entries[row].row = row
        _load(&strings, entries, rows, 0)
        _sort(&strings, entries, rows, 0)
