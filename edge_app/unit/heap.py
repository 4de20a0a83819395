"""Imports leave a megabyte or two of freed heap in each process, which glibc would keep."""

import ctypes
from contextlib import suppress


def trim_heap() -> None:
    with suppress(AttributeError):  # Other C libraries have no such call.
        ctypes.CDLL(None).malloc_trim(0)
