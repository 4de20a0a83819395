"""What the unit's engine put out on the road, as its trip log recorded it."""

from collections.abc import Sequence

from edge_app.core.outputs import (
    Alert,
    AlertEnd,
    Display,
    Envelope,
    Health,
    MarkedWrong,
    Muted,
    Night,
    Output,
    Row,
    Segment,
    Summary,
)
from edge_app.core.samples import Source, Speed
from edge_app.core.totals import Totals
from edge_app.core.units import SECOND_NS

# Of two differences at one instant the earlier here is named, as it is likelier to be the cause.
COMPARED: dict[str, tuple[type[Output], ...]] = {
    "rows": (Row,),
    "segments": (Segment,),
    "alerts": (Alert, AlertEnd, MarkedWrong, Muted),
    "lights": (Display, Night),
    "envelopes": (Envelope,),
}


def is_complete(recorded: Sequence[Output]) -> bool:
    return any(isinstance(output, Summary) for output in reversed(recorded))


def first_difference(
    recorded: Sequence[Output], replayed: Sequence[Output], start_ns: int
) -> str | None:
    """Where the replay first departs from the live run, in words; None if it never does."""
    complete = is_complete(recorded)
    found: list[tuple[int, str]] = []
    for name, kinds in COMPARED.items():
        live = [output for output in recorded if isinstance(output, kinds)]
        again = [output for output in replayed if isinstance(output, kinds)]
        for one, other in zip(live, again, strict=False):
            if one != other:
                found.append((min(one.t_ns, other.t_ns), f"{name} differ{_fields(one, other)}"))
                break
        else:
            if len(live) > len(again):
                found.append((live[len(again)].t_ns, f"the live run has more {name}"))
            elif len(again) > len(live):
                extra_ns = again[len(live)].t_ns
                if complete or (recorded and extra_ns < recorded[-1].t_ns):
                    found.append((extra_ns, f"the replay has more {name}"))
    if not found:
        return None
    t_ns, what = min(found, key=lambda difference: difference[0])
    return f"at {(t_ns - start_ns) / SECOND_NS:.1f} s, {what}"


def _fields(one: Output, other: Output) -> str:
    if type(one) is not type(other):
        return ""
    names = [name for name in one.__struct_fields__ if getattr(one, name) != getattr(other, name)]
    return f" in {', '.join(names).replace('t_ns', 'time')}"


def summary_of_unsealed(
    recorded: Sequence[Output], sensors: Sequence[Source], start_ns: int, end_ns: int
) -> Summary:
    """Stands in for the summary that the unit had no time to write; its speeds are the rows'."""
    totals = Totals()
    totals.add_outputs(recorded)
    health = {source: Health(start_ns, source, False, "") for source in sensors}
    row: Row | None = None
    envelope: Envelope | None = None
    # A row counts with the health that the unit reports for the same instant, just after it.
    for output in recorded:
        if row is not None and output.t_ns > row.t_ns:
            totals.add_row(row, health.values(), envelope)
            row = None
        if isinstance(output, Health) and output.source in health:
            health[output.source] = output
        elif isinstance(output, Envelope):
            envelope = output
        elif isinstance(output, Row):
            row = output
            if row.speed_kmh is not None:
                totals.add_speed(Speed(row.t_ns, "file", row.speed_kmh, SECOND_NS))
    if row is not None:
        totals.add_row(row, health.values(), envelope)
    return totals.summary(end_ns, (end_ns - start_ns) / SECOND_NS)
