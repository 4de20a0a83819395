"""The JSON lines between the alert process and the recorder."""

from msgspec import Struct

from edge_app.core.samples import Record, Start, TrialPhase
from edge_app.drives.trip_log_records import Logged


class Batch(Struct):
    """Whole in itself, so a recorder can start at any one, and tell how much it has missed."""

    t_ns: int
    start: Start | None  # Of the trip that the records belong to. None: between trips.
    index: int  # The first record's place in that trip.
    switch_off: bool
    records: list[Logged]
    private: bool = False


class Report(Struct, frozen=True):
    start_ns: int  # Names the trip.
    not_written: int
    problem: str | None
    next_phase: TrialPhase | None = None  # None: no news.


class LogState(Record, frozen=True):
    """How logging fares, for `run` and `status`."""

    problem: str | None
    not_written: int  # Records, since the unit started.
