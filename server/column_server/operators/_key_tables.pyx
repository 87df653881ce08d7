"""A join's loops over build rows. A key that is absent gives the build side's row count."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

ctypedef fused word_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused row_t:
    uint8_t
    uint16_t
    uint32_t


def insert_dense(const word_t[::1] words, word_t least, const uint8_t[::1] nulls, row_t[::1] slots):
    cdef Py_ssize_t row
    cdef bint has_nulls = nulls is not None
    with nogil:
        for row in range(words.shape[0]):
            if not (has_nulls and nulls[row]):
                slots[<word_t>(words[row] - least)] = <row_t>row


def find_dense(const word_t[::1] words, word_t least, const row_t[::1] slots, row_t[::1] out):
    cdef Py_ssize_t row
    cdef uint64_t last = slots.shape[0] - 1
    cdef const word_t *keys = &words[0]
    cdef const row_t *table = &slots[0]
    cdef row_t *found = &out[0]
    with nogil:
        for row in range(words.shape[0]):
            found[row] = table[min(<uint64_t><word_t>(keys[row] - least), last)]


def sort_by_group(const row_t[::1] groups, int64_t[::1] offsets, row_t[::1] out):
    cdef Py_ssize_t row, group, rows = groups.shape[0]
    with nogil:
        for row in range(rows):
            offsets[groups[row]] += 1
        for group in range(rows):
            offsets[group + 1] += offsets[group]
        for row in range(rows - 1, -1, -1):
            offsets[groups[row]] -= 1
            out[offsets[groups[row]]] = <row_t>row
