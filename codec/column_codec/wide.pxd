"""A function that returns `Wide` is compiled twice, and the loader picks AVX2 where it can.

That takes GCC 12 and glibc on x86-64. Elsewhere it is a plain void function, and on Arm the
baseline has vectors already.
"""

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12
    #define COLUMN_WIDE __attribute__((target_clones("arch=x86-64-v3", "default"))) void
    #else
    #define COLUMN_WIDE void
    #endif
    """
    ctypedef void Wide "COLUMN_WIDE"
