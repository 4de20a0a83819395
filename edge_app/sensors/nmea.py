"""A GPS receiver's NMEA 0183 sentences as samples.

RMC says all that is needed. GGA and VTG stand in for it on receivers that send none.
"""

import re
from datetime import UTC, datetime, timedelta

from edge_app.core.samples import Clock, Note, Position, Sample, Speed
from edge_app.core.units import SECOND_NS
from edge_app.sensors.nmea_clock import LONGEST_PERIOD_NS, ReceiverClock
from edge_app.sensors.nmea_fields import Report, parse

# The standard allows 82 bytes, which high-precision receivers exceed.
LONGEST_SENTENCE = 160
SENTENCE = re.compile(rb"\$[A-Z]{2}(?:RMC|GGA|VTG),[-,.\w]{0,%d}\*[\dA-Fa-f]{2}" % LONGEST_SENTENCE)
# Old firmware reports dates a whole number of 1024-week cycles out. One cycle is believed.
RELEASED = datetime(2026, 1, 1, tzinfo=UTC)
WEEK_CYCLE = timedelta(weeks=1024)
# At a standstill, receivers print noise, the last course or zero.
SLOWEST_WITH_HEADING_KMH = 3.0
PATIENCE_NS = LONGEST_PERIOD_NS + SECOND_NS // 2

NO_FIX = "no fix"
FROZEN = "is frozen: its time does not advance"
LATE = "its sentences arrive late"
UNREADABLE = "sends no RMC or GGA sentence that can be read; check gps.baud"


class NmeaDecoder:
    def __init__(self) -> None:
        self._pending = b""  # At most the start of one sentence.
        self._clock = ReceiverClock()
        self._problem: str | None = None
        self._understood_ns: int | None = None
        self._rmc_ns: int | None = None
        self._disowned_time_ns: int | None = None
        self._gga: Report | None = None  # The last fix, if a GGA gave it.
        self._gga_ns = 0
        self._gga_has_speed = False
        self._early_vtg: tuple[Report, int] | None = None

    @property
    def knows_ages(self) -> bool:
        """False while what a port gave on opening could still be a backlog."""
        return self._clock.is_in_step

    def feed(self, data: bytes, t_ns: int) -> list[Sample]:
        if self._understood_ns is None and data:
            self._understood_ns = t_ns
        data = self._pending + data
        samples: list[Sample] = []
        end = 0
        for match in SENTENCE.finditer(data):
            end = match.end()
            try:
                report = parse(match[0].decode("ascii"))
            except ValueError:
                continue
            samples += self._on_report(report, t_ns)
        start = data.rfind(b"$", max(end, len(data) - LONGEST_SENTENCE - len("$GPRMC,*00")))
        self._pending = data[start:] if start >= 0 else b""
        if self._understood_ns is not None and t_ns - self._understood_ns > PATIENCE_NS:
            samples += self._complain(UNREADABLE, t_ns)
        return samples

    def _on_report(self, report: Report, t_ns: int) -> list[Sample]:
        if report.kind == "RMC":
            self._rmc_ns = t_ns
            # Before NMEA 2.3 an RMC has no mode, and only the GGA admits to dead reckoning.
            if report.time_ns == self._disowned_time_ns:
                report = report._replace(has_fix=False)
        elif self._rmc_ns is not None and t_ns - self._rmc_ns <= PATIENCE_NS:
            if report.kind == "GGA":
                self._disowned_time_ns = None if report.has_fix else report.time_ns
            return []
        elif report.kind == "VTG":
            return self._on_vtg(report, t_ns)
        self._understood_ns = t_ns
        return self._on_fix(report, t_ns)

    def _on_fix(self, report: Report, t_ns: int) -> list[Sample]:
        early_vtg, self._early_vtg = self._early_vtg, None
        gga, self._gga = self._gga, None
        if not report.has_fix or report.time_ns is None:
            return self._complain(NO_FIX, t_ns)
        if gga is not None and gga.time_ns == report.time_ns and report.kind == "RMC":
            # The first RMC after switching on: the GGA before it has spoken for this fix.
            speed_kmh = None if self._gga_has_speed else report.speed_kmh
            return self._samples(report._replace(place=None, speed_kmh=speed_kmh), self._gga_ns)
        if not self._clock.advance(report.time_ns, t_ns):
            return self._complain(FROZEN, t_ns) if self._clock.is_frozen(t_ns) else []
        if report.kind == "GGA":
            if early_vtg is not None and t_ns - early_vtg[1] <= self._clock.period_ns:
                vtg = early_vtg[0]
                report = report._replace(speed_kmh=vtg.speed_kmh, course_deg=vtg.course_deg)
            self._gga, self._gga_ns = report, t_ns
            self._gga_has_speed = report.speed_kmh is not None
        samples = self._samples(report, t_ns)
        if self._clock.delay_ns > self._clock.ttl_ns:
            return samples + self._complain(LATE, t_ns)
        self._problem = None
        return samples

    def _on_vtg(self, vtg: Report, t_ns: int) -> list[Sample]:
        """A VTG has no time, and may come before or after the GGA that vouches for it."""
        if not vtg.has_fix:
            return []
        follows_gga = t_ns - self._gga_ns < self._clock.period_ns * 3 // 4
        if self._gga is not None and follows_gga and not self._gga_has_speed:
            self._gga_has_speed = True
            return self._samples(vtg, self._gga_ns)
        self._early_vtg = vtg, t_ns
        return []

    def _samples(self, report: Report, arrived_ns: int) -> list[Sample]:
        t_ns, ttl_ns = arrived_ns - self._clock.delay_ns, self._clock.ttl_ns
        samples: list[Sample] = []
        if report.speed_kmh is not None:
            samples.append(Speed(t_ns, "gps", report.speed_kmh, ttl_ns))
        if report.place is not None:
            is_moving = (report.speed_kmh or 0) >= SLOWEST_WITH_HEADING_KMH
            heading_deg = report.course_deg if is_moving else None
            samples.append(Position(t_ns, "gps", *report.place, ttl_ns, heading_deg))
        day = report.day
        if day and report.time_ns is not None and RELEASED <= day < RELEASED + WEEK_CYCLE:
            samples.append(Clock(t_ns, "gps", int(day.timestamp()) * SECOND_NS + report.time_ns))
        return samples

    def _complain(self, problem: str, t_ns: int) -> list[Sample]:
        """Once, until things change."""
        is_news, self._problem = problem != self._problem, problem
        return [Note(t_ns, "gps", problem)] if is_news else []
