"""A unit's status in words: as a panel, as a page of plain lines, or in one line."""

from collections.abc import Sequence

from rich.console import RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from edge_app.core.outputs import Health, Light
from edge_app.core.zones import ZONE_NAMES, zone_of
from edge_app.unit.journal import Snapshot, describe_envelope, describe_log, describe_trip
from edge_app.unit.pins import PinName
from edge_app.unit.status import ALERTS_KEPT, RecentAlert, Status

WIDTH = 80
ZONE_STYLES = ("green", "yellow", "red")
LED_STYLES: dict[PinName, str] = {"green": "green", "amber": "yellow", "red": "red"}
LIGHT_MEANINGS: dict[Light, str] = {
    "green": "clear",
    "amber": "close",
    "red": "too close",
    "neutral": "cannot vouch for the road",
    "blind": "blind",
    "muted": "chimes muted",
    "unmuted": "chimes back on",
    "marked": "alert marked wrong",
    "private": "trip made private",
    "dark": "dark for the baseline",
}


def panel(status: Status, more: Sequence[tuple[str, Text]] = ()) -> RenderableType:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="cyan", no_wrap=True)
    for name, value in [*_facts(status, with_leds=True), *more]:
        grid.add_row(name, value)
    for _ in range(1 + ALERTS_KEPT - len(status.alerts)):
        grid.add_row()
    for alert in status.alerts:
        grid.add_row(Text(_age(alert), "dim"), _alert(alert))
    title = f"SafeGap  {status.now.time_s:.0f} s" if status.now else "SafeGap"
    return Panel(grid, title=title, title_align="left", width=WIDTH)


def page(status: Status, more: Sequence[tuple[str, Text]] = ()) -> str:
    alerts = ((_age(alert), _alert(alert)) for alert in status.alerts)
    return plain_lines([*_facts(status, with_leds=False), *more, *alerts])


def plain_lines(facts: Sequence[tuple[str, Text]]) -> str:
    return "\n".join(
        f"{name:<10} {line}" for name, value in facts for line in value.plain.splitlines()
    )


def one_line(status: Status, now: Snapshot) -> str:
    return (
        f"speed {_speed(now)} | gap {_gap(now)} | zone {_zone(now)} | CNN {_verdict(status)} | "
        f"light {now.light} | buzzer {_buzzer(now).plain.strip().lower()}"
    )


def _facts(status: Status, with_leds: bool) -> list[tuple[str, Text]]:
    now = status.now
    if now is None:
        facts = [("Parked", Text(f"{status.power}; no warnings until the next trip"))]
        if status.last_trip:
            facts.append(("Last trip", Text(describe_trip(status.last_trip))))
        return facts + _log_trouble(status)
    return [
        ("Speed", Text(_speed(now))),
        ("Gap", Text(_gap(now))),
        ("Zone", _zone(now)),
        ("Protects", _envelope(now)),
        ("CNN", _verdict(status)),
        ("LEDs", _lights(now, with_leds)),
        ("Buzzer", _buzzer(now)),
        ("Sensors", _sensors(status.sensors)),
        *([("Phase", Text(now.phase))] if now.phase else []),
        *([("Private", Text("this trip is not logged", "yellow"))] if now.private else []),
        *_log_trouble(status),
    ]


def _log_trouble(status: Status) -> list[tuple[str, Text]]:
    log = status.log
    if log is None or not (log.problem or log.not_written):
        return []
    return [("Log", Text(describe_log(log), "red" if log.problem else "yellow"))]


def _speed(now: Snapshot) -> str:
    speed = "unknown" if now.speed_kmh is None else f"{now.speed_kmh:.0f} km/h ({now.speed_source})"
    return f"{speed}, limit {now.speed_limit_kmh:.0f}" if now.speed_limit_kmh else speed


def _gap(now: Snapshot) -> str:
    if now.gap_m is None:
        return "no target" if now.gap_source else "unknown"
    headway = "" if now.headway_s is None else f", {now.headway_s:.1f} s"
    return f"{now.gap_m:.1f} m{headway} ({now.gap_source})"


def _zone(now: Snapshot) -> Text:
    zone = zone_of(now.level)
    return Text("unknown", "dim") if zone is None else Text(ZONE_NAMES[zone], ZONE_STYLES[zone])


def _envelope(now: Snapshot) -> Text:
    closing_kmh = now.envelope_kmh
    text = Text(describe_envelope(closing_kmh), "red" if closing_kmh == 0 else "")
    if closing_kmh and now.speed_kmh and now.speed_kmh > closing_kmh:
        text.append(": too fast for a stopped car", "yellow")
    return text.append(f"\n{now.envelope_reason}", "dim")


def _verdict(status: Status) -> Text:
    probability = status.cnn_probability
    if probability is None:
        return Text("no verdict", "dim")
    word, style = ("aggressive", "red") if probability >= 0.5 else ("safe", "green")
    return Text(f"{word} (p = {probability:.2f})", style)


def _lights(now: Snapshot, with_leds: bool) -> Text:
    text = Text()
    if with_leds:
        for name, style in LED_STYLES.items():
            text.append(*(("● ", f"bold {style}") if now.pins[name] else ("○ ", "dim")))
        text.append(" ")
    text.append(LIGHT_MEANINGS.get(now.light, f"{now.light} alert"))
    return text.append(", dimmed for the night" if now.dim else "", "dim")


def _buzzer(now: Snapshot) -> Text:
    if now.sound:
        return Text(f" {now.sound.replace('_', ', ').upper()} ", "bold white on red")
    return Text("off, chimes muted", "yellow") if now.muted else Text("off", "dim")


def _sensors(sensors: list[Health]) -> Text:
    fine = Text(" ".join(s.source for s in sensors if s.ok and not s.detail), "green")
    others = [
        Text(f"{s.source}: {s.detail}", "yellow" if s.ok else "red") for s in sensors if s.detail
    ]
    return Text("\n").join([Text("ok: ", "green") + fine, *others] if fine else others)


def _age(alert: RecentAlert) -> str:
    return f"{alert.age_s:.0f} s ago" if alert.age_s < 100 else f"{alert.age_s / 60:.0f} min ago"


def _alert(alert: RecentAlert) -> Text:
    what = f"{alert.kind} {'ALERT' if alert.sounded else 'noted'}"
    line = f"{what}{' (wrong)' if alert.marked_wrong else ''}: {alert.reason}"
    return Text(line, "bold" if alert.sounded else "dim")
