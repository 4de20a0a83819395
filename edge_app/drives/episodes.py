"""A drive's alerts, each with its end and the driver's verdict."""

from collections.abc import Sequence
from typing import NamedTuple

from edge_app.core.outputs import Alert, AlertEnd, AlertKind, MarkedWrong, Output
from edge_app.core.units import SECOND_NS


class Episode(NamedTuple):
    time_s: float
    end_s: float | None  # None: still under way where the record breaks off.
    kind: AlertKind
    sounded: bool
    reason: str
    marked_wrong: bool
    silenced: bool


def episodes(outputs: Sequence[Output], start_ns: int) -> list[Episode]:
    found: list[Episode] = []
    under_way: dict[AlertKind, int] = {}
    marked = {(o.kind, o.alert_ns) for o in outputs if isinstance(o, MarkedWrong)}
    for output in outputs:
        if isinstance(output, Alert):
            time_s, kind = (output.t_ns - start_ns) / SECOND_NS, output.kind
            is_marked = (kind, output.t_ns) in marked
            under_way[kind] = len(found)
            what = kind, output.sounded, output.reason
            found.append(Episode(time_s, None, *what, is_marked, output.silenced))
        elif isinstance(output, AlertEnd) and output.kind in under_way:
            index = under_way.pop(output.kind)
            found[index] = found[index]._replace(end_s=(output.t_ns - start_ns) / SECOND_NS)
    return found
