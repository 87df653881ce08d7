"""Loops over indexes and offsets. Callers have validated both, and have sized the outputs."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from column_codec.kernel cimport Wide, prefetch

ctypedef fused position_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused number_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused integer_t:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t

cdef enum:
    LOOKAHEAD = 16


cdef inline void _gather(
    const uint8_t *source, size_t size, const position_t *positions, Py_ssize_t rows, uint8_t *out
) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(rows):
        memcpy(out + row * size, source + positions[row] * size, size)


def gather(const uint8_t[::1] source, size_t size, const position_t[::1] positions, uint8_t[::1] out):
    cdef Py_ssize_t rows = positions.shape[0]
    with nogil:
        # A literal size turns each memcpy into one move.
        if size == 1:
            _gather(&source[0], 1, &positions[0], rows, &out[0])
        elif size == 2:
            _gather(&source[0], 2, &positions[0], rows, &out[0])
        elif size == 4:
            _gather(&source[0], 4, &positions[0], rows, &out[0])
        elif size == 8:
            _gather(&source[0], 8, &positions[0], rows, &out[0])
        elif size == 16:
            _gather(&source[0], 16, &positions[0], rows, &out[0])
        else:
            _gather(&source[0], size, &positions[0], rows, &out[0])


def gather_objects(list values, const position_t[::1] positions):
    cdef Py_ssize_t row
    return [values[<Py_ssize_t>positions[row]] for row in range(positions.shape[0])]


def locate_runs(
    const int64_t[::1] offsets, const position_t[::1] positions, int64_t[::1] starts, int64_t[::1] out
):
    cdef Py_ssize_t row
    cdef int64_t start, total = 0
    with nogil:
        out[0] = 0
        for row in range(positions.shape[0]):
            start = offsets[positions[row]]
            total += offsets[positions[row] + 1] - start
            starts[row] = start
            out[row + 1] = total


def copy_runs(
    const uint8_t[::1] source,
    size_t size,
    const int64_t[::1] starts,
    const int64_t[::1] offsets,
    uint8_t[::1] out,
):
    cdef Py_ssize_t run, runs = starts.shape[0]
    with nogil:
        for run in range(runs):
            if run + LOOKAHEAD < runs:
                prefetch(&source[starts[run + LOOKAHEAD] * size])
            memcpy(
                &out[offsets[run] * size],
                &source[starts[run] * size],
                (offsets[run + 1] - offsets[run]) * size,
            )


def first_decrease(const int64_t[::1] offsets):
    cdef Py_ssize_t row, rows = offsets.shape[0] - 1
    cdef const uint64_t *ends = <const uint64_t *>&offsets[0]
    cdef uint64_t signs = 0
    with nogil:
        # Subtraction and OR vectorise on every x86-64; a 64-bit comparison does not.
        for row in range(rows):
            signs |= ends[row + 1] | (ends[row + 1] - ends[row])
    if signs >> 63:
        for row in range(rows):
            if offsets[row + 1] < offsets[row]:
                return row
    return -1


cdef Wide _longest_run(const int64_t *offsets, Py_ssize_t rows, int64_t *out) noexcept nogil:
    cdef Py_ssize_t row
    cdef int64_t longest = 0
    for row in range(rows):
        longest = max(longest, offsets[row + 1] - offsets[row])
    out[0] = longest


def longest_run(const int64_t[::1] offsets):
    cdef int64_t longest = 0
    with nogil:
        _longest_run(&offsets[0], offsets.shape[0] - 1, &longest)
    return longest


cdef Wide _extremes(const integer_t *values, Py_ssize_t rows, integer_t *out) noexcept nogil:
    cdef Py_ssize_t row
    cdef integer_t least = values[0], most = values[0]
    for row in range(rows):
        least, most = min(least, values[row]), max(most, values[row])
    out[0], out[1] = least, most


def extremes(const integer_t[::1] values):
    cdef integer_t ends[2]
    with nogil:
        _extremes(&values[0], values.shape[0], ends)
    return ends[0], ends[1]


cdef Wide _find_jumps(const position_t *positions, Py_ssize_t rows, bint *found) noexcept nogil:
    cdef Py_ssize_t row
    cdef position_t jumps = 0
    for row in range(1, rows):
        jumps |= positions[row] < positions[row - 1]
        jumps |= <position_t>(positions[row] - positions[row - 1]) >> 1
    found[0] = jumps != 0


def never_jumps(const position_t[::1] positions):
    cdef bint found = False
    with nogil:
        # The start alone tells most indexes that are in no order.
        _find_jumps(&positions[0], min(positions.shape[0], 256), &found)
        if not found:
            _find_jumps(&positions[0], positions.shape[0], &found)
    return not found


def mark(const position_t[::1] positions, uint64_t first, uint8_t[::1] seen):
    cdef Py_ssize_t row
    cdef const position_t *source = &positions[0]
    cdef uint8_t *marks = &seen[0]
    with nogil:
        for row in range(positions.shape[0]):
            marks[source[row] - first] = 1


def renumber(
    const position_t[::1] positions, uint64_t first, const number_t[::1] numbers, number_t[::1] out
):
    cdef Py_ssize_t row
    cdef const position_t *source = &positions[0]
    cdef const number_t *table = &numbers[0]
    cdef number_t *target = &out[0]
    with nogil:
        for row in range(positions.shape[0]):
            target[row] = table[source[row] - first]


# For each byte, the places of its set bits, and how many there are.
cdef uint32_t PLACES[256][8]
cdef uint8_t SET_BITS[256]
for byte in range(256):
    SET_BITS[byte] = bin(byte).count("1")
    for rank, place in enumerate([bit for bit in range(8) if byte >> bit & 1]):
        PLACES[byte][rank] = place


cdef Wide _set_rows(const uint8_t *flags, Py_ssize_t rows, position_t *out) noexcept nogil:
    cdef Py_ssize_t row, step
    cdef uint64_t eight = 0, low = 0x7F7F7F7F7F7F7F7FULL
    cdef uint32_t places[8]
    # Always store, then advance or not: no branch to mispredict.
    for row in range(0, rows - 7, 8):
        memcpy(&eight, flags + row, 8)
        eight = (((eight & low) + low | eight) & ~low) * 0x0002040810204081ULL >> 56
        memcpy(places, PLACES[eight], sizeof(places))
        for step in range(8):
            out[step] = <position_t>row + <position_t>places[step]
        out += SET_BITS[eight]
    for row in range(rows & ~7, rows):
        out[0] = <position_t>row
        out += flags[row] != 0


def set_rows(const uint8_t[::1] mask, position_t[::1] out):
    with nogil:
        _set_rows(&mask[0], mask.shape[0], &out[0])


def repeat_rows(const int64_t[::1] offsets, position_t[::1] out):
    cdef Py_ssize_t run, step
    cdef int64_t row, end
    cdef position_t *target = &out[0]
    with nogil:
        for run in range(offsets.shape[0] - 1):
            row, end = offsets[run], offsets[run + 1]
            # Whole vectors, whatever the run's length. The next run overwrites the excess.
            while row < end:
                for step in range(16):
                    target[row + step] = <position_t>run
                row += 16


def same_bytes(const uint8_t[::1] left, const uint8_t[::1] right):
    cdef bint same = left.shape[0] == right.shape[0]
    with nogil:
        same = same and memcmp(&left[0], &right[0], left.shape[0]) == 0
    return same
