"""Many samples as one message, a column for each field: smaller, and faster to read."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, repeat
from operator import attrgetter
from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta
from msgspec.structs import astuple, fields

from edge_app.core.samples import Sample, Start

KINDS = {kind.__name__: kind for kind in get_args(Sample) if kind is not Start}
_FIELDS = {name: fields(kind)[1:] for name, kind in KINDS.items()}  # All but `t_ns`.


def _columns_type(name: str) -> type:
    columns: list[Any] = [(f.name, list[f.type], []) for f in _FIELDS[name]]  # type: ignore[name-defined]
    return msgspec.defstruct(f"{name}Columns", columns, omit_defaults=True)


_COLUMNS = {name: _columns_type(name) for name in KINDS}
_ORDER = Meta(description="Each sample's type, as an index into `types`, in the engine's order")
_STEPS = Meta(description="Each sample's `t_ns` less the one before; the first is from zero")
_LAYOUT: list[Any] = [
    ("types", list[str]),
    ("order", Annotated[list[int], _ORDER]),
    ("steps_ns", Annotated[list[int], _STEPS]),
    *((name, columns | None, None) for name, columns in _COLUMNS.items()),
]
Samples: Any = msgspec.defstruct("Samples", _LAYOUT, tag=True, omit_defaults=True)


def to_columns(samples: Sequence[Sample]) -> Any:
    groups: dict[str, list[Sample]] = {}
    for sample in samples:
        groups.setdefault(type(sample).__name__, []).append(sample)
    tables = {}
    for name, group in groups.items():
        columns = ((f, list(map(attrgetter(f.name), group))) for f in _FIELDS[name])
        kept = {f.name: values for f, values in columns if values.count(f.default) < len(values)}
        tables[name] = _COLUMNS[name](**kept)
    index = {name: n for n, name in enumerate(groups)}
    order = [index[type(sample).__name__] for sample in samples]
    steps_ns = [b - a for a, b in pairwise([0, *(sample.t_ns for sample in samples)])]
    return Samples(list(groups), order, steps_ns, **tables)


def from_columns(message: Any) -> list[Sample]:
    """Raises ValueError if the columns do not fit together."""
    # Every type draws on this one iterator, so each sample takes the next time as it is built.
    times_ns = accumulate(message.steps_ns)
    try:
        rows: list[Iterator[Sample]] = []
        for name in message.types:
            stored = zip(_FIELDS[name], astuple(getattr(message, name)), strict=True)
            columns = [each if each or f.required else repeat(f.default) for f, each in stored]
            rows.append(map(KINDS[name], times_ns, *columns))
        samples = list(map(next, map(rows.__getitem__, message.order)))
    except (LookupError, TypeError) as error:
        raise ValueError(f"unknown samples: {error}") from None
    if len(samples) != len(message.order):
        raise ValueError("a column is short")
    return samples
