"""The OBD adapter, and whether the unit has a speed to go by."""

from statistics import median

from edge_app.config import ObdConfig
from edge_app.core.checks.speed_check import DISAGREE_KMH, HELD_STEP_KMH
from edge_app.core.readings import SPEED_SOURCES
from edge_app.core.samples import Source, Speed
from edge_app.field.doctor.finding import Finding, failed, passed, warned
from edge_app.field.doctor.ports import WIRING
from edge_app.field.doctor.watch import Heard, Hearing
from edge_app.sensors.elm327 import CAR_IS_SILENT, NO_SPEED, PROTOCOL_REQUEST, decode_protocol
from edge_app.sensors.elm327_port import ask, open_adapter
from edge_app.sensors.nmea import NO_FIX

SLOW_HZ = 3.0
LEAVE_OUT = "remove [obd] and the adapter, or the lights will always show a sensor out"


def read_protocol(config: ObdConfig) -> str | None:
    """The one that the adapter last spoke to the car."""
    with open_adapter(config) as port:
        return decode_protocol(ask(port, PROTOCOL_REQUEST))


def check_obd(
    config: ObdConfig, hearing: Hearing, protocol: str | None, volts: float | None, low_volts: float
) -> Finding:
    heard = hearing["obd"]
    speeds = heard.all(Speed)
    if not speeds:
        return _without_speed(config, heard, _has_other_source(hearing))
    values = [speed.speed_kmh for speed in speeds]
    detail = f"{protocol or 'protocol not told'}, speed PID"
    detail += f", {volts:.1f} V" if volts else ""
    finding = passed("obd", detail)
    if max(values) - min(values) > HELD_STEP_KMH:
        detail = f"the speed jumps between {min(values):.0f} and {max(values):.0f} km/h"
        finding = failed("obd", detail, "replace the adapter")
    elif volts and volts < low_volts:
        fix = "start the engine, or charge the battery: the unit would power off"
        finding = warned("obd", f"{detail}: the car's battery is low", fix)
    fix = "reseat the adapter or use a USB one; check max_rate_hz under [obd]"
    finding = heard.timed(finding, Speed, speeds[-1].ttl_ns, fix)
    if finding.verdict == "PASS" and (finding.rate_hz or 0) < SLOW_HZ:
        return Finding("obd", "WARN", f"{detail}: slow", fix, finding.rate_hz, finding.delay_ms)
    return finding


def _has_other_source(hearing: Hearing) -> bool:
    gps = hearing["gps"]
    return bool(hearing["mobileye"].all(Speed) or gps.all(Speed) or NO_FIX in gps.notes)


def _without_speed(config: ObdConfig, heard: Heard, has_other_source: bool) -> Finding:
    if NO_SPEED in heard.notes:
        detail, fix = "the car has no speed PID, like many electric ones", ""
    elif CAR_IS_SILENT not in heard.notes:
        return heard.nothing("obd", f"start the engine; {WIRING['obd']}")
    elif config.protocol:
        detail = f"the adapter answers, but the car does not on protocol {config.protocol}"
        return failed("obd", detail, "remove protocol under [obd], and start the engine")
    else:
        detail = "the adapter answers but the car does not"
        fix = "start the engine; if the car is electric and already on, "
    if has_other_source:
        return warned("obd", detail, fix + LEAVE_OUT)
    return failed("obd", detail, f"{fix}fit a GPS receiver for speed, and {LEAVE_OUT}")


def check_speed(hearing: Hearing, fitted: tuple[Source, ...]) -> Finding:
    heard = {source: hearing[source].all(Speed) for source in SPEED_SOURCES}
    speeds_kmh = {name: median(s.speed_kmh for s in each) for name, each in heard.items() if each}
    detail = ", ".join(f"{name} {kmh:.0f} km/h" for name, kmh in speeds_kmh.items())
    if not speeds_kmh:
        if NO_FIX in hearing["gps"].notes:
            return warned("speed", "only from GPS, which has no fix yet", "check again outdoors")
        is_fitted = any(source in fitted for source in SPEED_SOURCES)
        fix = "mend the lines above" if is_fitted else "add [obd], [gps] or [mobileye]"
        return failed("speed", "no sensor gives the car's speed", fix)
    fastest = max(speeds_kmh, key=speeds_kmh.__getitem__)
    if speeds_kmh[fastest] <= DISAGREE_KMH:
        return passed("speed", detail)
    if min(speeds_kmh.values()) > DISAGREE_KMH:
        return warned("speed", f"{detail}: the car seems to move", "park, and check again")
    fix = f"{fastest} is wrong about a parked car: check its set-up, or replace it"
    verdict = warned if fastest == "gps" else failed  # Indoors a fix wanders.
    return verdict("speed", f"the sources disagree: {detail}", fix)
