"""Tables from a key to a build row that has it. A key that is absent gives the build's row count.

A hashed slot is 0, or the low half of the hash above the row number plus one. Threads insert
into one table by compare-and-swap, so a skewed key cannot overfill anyone's share of it.
"""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void *address) noexcept nogil
    uint64_t compare_and_swap "__sync_val_compare_and_swap"(
        uint64_t *slot, uint64_t expected, uint64_t value
    ) noexcept nogil

ctypedef fused word_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused row_t:
    uint8_t
    uint16_t
    uint32_t

cdef enum:
    LOOKAHEAD = 16

cdef struct Keys:
    const uint64_t *hashes
    const int64_t *offsets  # NULL for words, whose hashes are equal only if they are
    const uint8_t *chars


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


cdef inline uint64_t _mix(uint64_t word) noexcept nogil:
    # Every step can be undone, so no two words share a hash.
    word = (word ^ (word >> 32)) * 0x9E3779B97F4A7C15ULL
    word = (word ^ (word >> 29)) * 0xD6E8FEB86659FD93ULL
    return word ^ (word >> 32)


def hash_words(const word_t[::1] words, uint64_t[::1] out):
    cdef Py_ssize_t row
    with nogil:
        for row in range(words.shape[0]):
            out[row] = _mix(words[row])


def hash_strings(const int64_t[::1] offsets, const uint8_t[::1] chars, uint64_t[::1] out):
    cdef Py_ssize_t row
    cdef int64_t start, end
    cdef uint64_t state, word
    with nogil:
        for row in range(out.shape[0]):
            start, end = offsets[row], offsets[row + 1]
            state = (end - start) * 0x9E3779B97F4A7C15ULL
            while end - start >= 8:
                memcpy(&word, &chars[start], 8)
                state = _mix(state ^ word)
                start += 8
            word = 0
            while start < end:
                word = word << 8 | chars[start]
                start += 1
            out[row] = _mix(state ^ word)


cdef Keys _keys(keys):
    cdef const uint64_t[::1] hashes = keys[0]
    cdef const int64_t[::1] offsets = keys[1]
    cdef const uint8_t[::1] chars = keys[2]
    if offsets is None:
        return Keys(&hashes[0], NULL, NULL)
    return Keys(&hashes[0], &offsets[0], &chars[0])


cdef inline bint _holds(
    uint64_t slot, const Keys *build, const Keys *keys, Py_ssize_t row
) noexcept nogil:
    cdef Py_ssize_t held = <uint32_t>slot - 1
    if slot >> 32 != <uint32_t>keys.hashes[row]:
        return False
    if keys.offsets == NULL:
        return build.hashes[held] == keys.hashes[row]
    cdef int64_t length = keys.offsets[row + 1] - keys.offsets[row]
    return length == build.offsets[held + 1] - build.offsets[held] and not memcmp(
        keys.chars + keys.offsets[row], build.chars + build.offsets[held], length
    )


def insert_hashed(
    build_keys, const uint8_t[::1] nulls, uint64_t[::1] slots, Py_ssize_t start, Py_ssize_t stop
):
    cdef Keys build = _keys(build_keys)
    cdef bint has_nulls = nulls is not None
    cdef uint64_t mask = slots.shape[0] - 1, position, slot
    cdef Py_ssize_t row, inserted = 0
    with nogil:
        for row in range(start, stop):
            if row + LOOKAHEAD < stop:
                prefetch(&slots[build.hashes[row + LOOKAHEAD] >> 32 & mask])
            if has_nulls and nulls[row]:
                continue
            position = build.hashes[row] >> 32 & mask
            while True:
                slot = slots[position] or compare_and_swap(
                    &slots[position], 0, build.hashes[row] << 32 | <uint64_t>(row + 1)
                )
                if not slot:
                    inserted += 1
                    break
                if _holds(slot, &build, &build, row):
                    break
                position = (position + 1) & mask
    return inserted


def find_hashed(build_keys, const uint64_t[::1] slots, probe_keys, row_t[::1] out):
    cdef Keys build = _keys(build_keys), probe = _keys(probe_keys)
    cdef row_t absent = len(build_keys[0])
    cdef uint64_t mask = slots.shape[0] - 1, position, slot
    cdef Py_ssize_t row, rows = out.shape[0]
    with nogil:
        for row in range(rows):
            if row + LOOKAHEAD < rows:
                prefetch(&slots[probe.hashes[row + LOOKAHEAD] >> 32 & mask])
            position = probe.hashes[row] >> 32 & mask
            slot = slots[position]
            while slot and not _holds(slot, &build, &probe, row):
                position = (position + 1) & mask
                slot = slots[position]
            out[row] = <row_t>(slot - 1) if slot else absent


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
