"""IP addresses to and from text. The C library's spelling is also ClickHouse's."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, strlen


cdef extern from "<arpa/inet.h>" nogil:
    enum: AF_INET, AF_INET6, INET6_ADDRSTRLEN
    const char *inet_ntop(int family, const void *address, char *text, unsigned size)
    int inet_pton(int family, const char *text, void *address)


cdef inline Py_ssize_t _dotted(const uint8_t *address, char *text) noexcept nogil:
    """`inet_ntop` would go through `sprintf`, which costs several times as much."""
    cdef Py_ssize_t used = 0, part
    cdef uint8_t number
    for part in range(4):
        number = address[part]
        text[used] = c'0' + number // 100
        used += number >= 100
        text[used] = c'0' + number // 10 % 10
        used += number >= 10
        text[used] = c'0' + number % 10
        text[used + 1] = c'.'
        used += 2
    return used - 1


def to_text(const uint8_t[:, ::1] addresses, int64_t[::1] offsets, uint8_t[::1] chars):
    cdef Py_ssize_t row
    cdef char *text
    with nogil:
        offsets[0] = 0
        for row in range(addresses.shape[0]):
            text = <char *>&chars[offsets[row]]
            if addresses.shape[1] == 4:
                offsets[row + 1] = offsets[row] + _dotted(&addresses[row, 0], text)
            else:
                inet_ntop(AF_INET6, &addresses[row, 0], text, INET6_ADDRSTRLEN)
                offsets[row + 1] = offsets[row] + strlen(text)


def from_text(const int64_t[::1] offsets, const uint8_t[::1] chars, uint8_t[:, ::1] addresses):
    cdef int family = AF_INET if addresses.shape[1] == 4 else AF_INET6
    cdef Py_ssize_t row = 0
    cdef size_t length
    cdef char text[INET6_ADDRSTRLEN]
    with nogil:
        while row < addresses.shape[0]:
            length = offsets[row + 1] - offsets[row]
            if length >= sizeof(text):
                break
            memcpy(text, &chars[offsets[row]], length)
            text[length] = 0
            if strlen(text) != length or inet_pton(family, text, &addresses[row, 0]) != 1:
                break
            row += 1
    return row
