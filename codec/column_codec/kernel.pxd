"""What the kernels share.

A function that returns `Wide` is compiled twice, and the loader picks AVX2 where it can. That takes
GCC 12 and glibc on x86-64. Elsewhere it is a plain void function, and on Arm the baseline has
vectors already.
"""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12
    #define COLUMN_WIDE __attribute__((target_clones("arch=x86-64-v3", "default"))) void
    #else
    #define COLUMN_WIDE void
    #endif
    """
    ctypedef void Wide "COLUMN_WIDE"
    void prefetch "__builtin_prefetch"(const void *address) noexcept nogil

ctypedef fused word_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused row_t:
    uint8_t
    uint16_t
    uint32_t
