"""`functools.cached_property` as it is from Python 3.12.

In 3.11 it holds one lock for all instances, so threads would queue behind any one's long work.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")


class memoized(Generic[T]):
    """Threads that race may each compute the value, but all get the same one."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return cast(T, self)
        return cast(T, vars(instance).setdefault(self._compute.__name__, self._compute(instance)))
