"""IP addresses to and from text, by the C library, whose spelling is also ClickHouse's."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, strlen


cdef extern from "<arpa/inet.h>" nogil:
    enum: AF_INET, AF_INET6, INET6_ADDRSTRLEN
    const char *inet_ntop(int family, const void *address, char *text, unsigned size)
    int inet_pton(int family, const char *text, void *address)


def to_text(const uint8_t[:, ::1] addresses, int64_t[::1] offsets, uint8_t[::1] chars):
    cdef int family = AF_INET if addresses.shape[1] == 4 else AF_INET6
    cdef Py_ssize_t row
    cdef char *text
    with nogil:
        offsets[0] = 0
        for row in range(addresses.shape[0]):
            text = <char *>&chars[offsets[row]]
            inet_ntop(family, &addresses[row, 0], text, chars.shape[0] - offsets[row])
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
