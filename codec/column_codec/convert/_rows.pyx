"""Lists of values to a list of tuples."""

from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM

cdef extern from "Python.h":
    bint PyObject_IS_GC(object value)
    void PyObject_GC_UnTrack(void *value)


def append_rows(list rows, list columns):
    cdef Py_ssize_t row, position, width = len(columns)
    cdef bint holds_containers
    for row in range(len(columns[0])):
        values = PyTuple_New(width)
        holds_containers = False
        for position in range(width):
            value = (<list>columns[position])[row]
            holds_containers |= PyObject_IS_GC(value)
            Py_INCREF(value)
            PyTuple_SET_ITEM(values, position, value)
        # The collector would do the same, but only after visiting millions of these.
        if not holds_containers:
            PyObject_GC_UnTrack(<void *>values)
        rows.append(values)
