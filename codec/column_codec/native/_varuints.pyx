"""Runs of variable-length integers. The bytes of `split_gaps` are not trusted."""

from libc.stdint cimport uint8_t, uint64_t


def split_gaps(const uint8_t[::1] window, uint64_t[::1] out):
    cdef Py_ssize_t end = window.shape[0], consumed = 0, cursor, count = 0
    cdef uint64_t value
    cdef int shift
    cdef uint8_t byte
    with nogil:
        while count < out.shape[0]:
            cursor, value, shift, byte = consumed, 0, 0, 0x80
            while byte & 0x80 and cursor < end and shift < 28:
                byte = window[cursor]
                value |= <uint64_t>(byte & 0x7F) << shift
                cursor += 1
                shift += 7
            if byte & 0x80:
                break
            out[count] = value
            count += 1
            consumed = cursor
    return count, consumed


def join_gaps(const uint64_t[::1] values, uint8_t[::1] out):
    cdef Py_ssize_t row, used = 0
    cdef uint64_t rest
    with nogil:
        for row in range(values.shape[0]):
            rest = values[row]
            while rest >= 0x80:
                out[used] = <uint8_t>rest | 0x80
                rest >>= 7
                used += 1
            out[used] = <uint8_t>rest
            used += 1
    return used
