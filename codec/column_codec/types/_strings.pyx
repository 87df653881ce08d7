"""Loops over strings. Offsets are validated; the bytes of `split` are not trusted."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy


def split(const uint8_t[::1] window, int64_t[::1] offsets, uint8_t[::1] chars):
    cdef const uint8_t *source = &window[0]
    cdef uint8_t *target = &chars[0]
    cdef Py_ssize_t end = window.shape[0], consumed = 0, cursor, row = 0
    cdef Py_ssize_t rows = offsets.shape[0] - 1
    cdef int64_t length, used = offsets[0]
    cdef int shift
    cdef uint8_t byte
    with nogil:
        while row < rows:
            cursor, length, shift, byte = consumed, 0, 0, 0x80
            while byte & 0x80 and cursor < end and shift < 35:
                byte = source[cursor]
                length |= <int64_t>(byte & 0x7F) << shift
                cursor += 1
                shift += 7
            if byte & 0x80 or length > end - cursor:
                break
            if length <= 32 <= end - cursor:
                # Two wide moves beat a call. The next string overwrites the excess.
                memcpy(target + used, source + cursor, 32)
            else:
                memcpy(target + used, source + cursor, length)
            consumed = cursor + length
            used += length
            row += 1
            offsets[row] = used
    return row, consumed


def join(const int64_t[::1] offsets, const uint8_t[::1] chars, uint8_t[::1] out):
    cdef Py_ssize_t row, used = 0
    cdef uint64_t length, rest
    with nogil:
        for row in range(offsets.shape[0] - 1):
            length = rest = offsets[row + 1] - offsets[row]
            while rest >= 0x80:
                out[used] = <uint8_t>rest | 0x80
                rest >>= 7
                used += 1
            out[used] = <uint8_t>rest
            memcpy(&out[used + 1], &chars[offsets[row]], length)
            used += 1 + length
    return used


cdef object _text_or_bytes(const char *start, Py_ssize_t length):
    try:
        return PyUnicode_DecodeUTF8(start, length, NULL)
    except UnicodeDecodeError:
        return PyBytes_FromStringAndSize(start, length)


def decode(const int64_t[::1] offsets, const uint8_t[::1] chars):
    cdef Py_ssize_t row
    cdef const char *source = <const char *>&chars[0]
    return [
        _text_or_bytes(source + offsets[row], offsets[row + 1] - offsets[row])
        for row in range(offsets.shape[0] - 1)
    ]
