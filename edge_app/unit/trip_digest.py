"""The few facts about a trip that the unit keeps beside its log, for `safegap status`."""

from msgspec import Struct

from edge_app.core.outputs import Alert, Row
from edge_app.core.samples import Clock, Start, TrialPhase
from edge_app.drives.trip_log_records import SystemClock


class TripDigest(Struct):
    """Gathered record by record, since a trip that ends in a power cut has no summary."""

    number: int = 0
    phase: TrialPhase | None = None
    last_utc_ns: int | None = None
    duration_s: int = 0
    distance_km: float = 0.0
    alerts_sounded: int = 0

    def add(self, record: object) -> None:
        if type(record) is Row:
            self.duration_s = record.time_s
            self.distance_km += (record.speed_kmh or 0) / 3600
        elif type(record) is Alert:
            self.alerts_sounded += record.sounded
        elif type(record) is Start:
            self.phase = record.phase
        elif type(record) is Clock or type(record) is SystemClock:
            self.last_utc_ns = record.utc_ns
