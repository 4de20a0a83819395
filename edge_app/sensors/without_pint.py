"""python-obd builds a registry of physical units as it is imported, with pint and so with numpy.

That is most of its start time and memory, and our own decoders never ask for a unit.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self


class Anything:
    def __getattr__(self, name: str) -> Self:
        return self

    def __call__(self, *args: object, **options: object) -> Self:
        return self

    __mul__ = __rmul__ = __truediv__ = __pow__ = __call__


@contextmanager
def without_pint() -> Iterator[None]:
    stand_in = Anything()
    sys.modules.setdefault("pint", stand_in)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if sys.modules["pint"] is stand_in:  # type: ignore[comparison-overlap]
            del sys.modules["pint"]
