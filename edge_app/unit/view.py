"""The live view of a running unit: a panel on a terminal, plain lines anywhere else."""

from collections import deque

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from edge_app.core.outputs import Alert, Health, Light, Segment, Summary
from edge_app.core.zones import ZONE_NAMES, zone_of
from edge_app.unit.journal import Event, Snapshot, describe
from edge_app.unit.pins import PinName

WIDTH = 80
PLAIN_PERIOD_S = 2
ALERTS_SHOWN = 4
ZONE_STYLES = ("green", "yellow", "red")
LED_STYLES: dict[PinName, str] = {"green": "green", "amber": "yellow", "red": "red"}
LIGHT_MEANINGS: dict[Light, str] = {
    "green": "clear",
    "amber": "close",
    "red": "too close",
    "neutral": "cannot vouch for the road",
    "blind": "blind",
}


class LiveView:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._live = Live(console=console, auto_refresh=False) if console.is_terminal else None
        self._now: Snapshot | None = None
        self._segment: Segment | None = None
        self._summary: Summary | None = None
        self._sensors: dict[str, Health] = {}
        self._alerts: deque[Text] = deque([Text()] * ALERTS_SHOWN, maxlen=ALERTS_SHOWN)
        self._cnn_verdicts: list[bool] = []
        self._printed_s = -PLAIN_PERIOD_S
        if self._live:
            self._live.start()

    def add(self, event: Event) -> None:
        stamp = f"{self._now.time_s if self._now else 0:5.1f} s  "
        line = describe(event)
        if isinstance(event, Snapshot):
            self._now = event
            self._show(event)
        elif isinstance(event, Segment):
            self._segment = event
            if event.cnn_probability is not None:
                self._cnn_verdicts.append(event.cnn_probability >= 0.5)
        elif isinstance(event, Summary):
            self._summary = event
        elif isinstance(event, Health):
            self._sensors[event.source] = event
        elif isinstance(event, Alert):
            style = "bold" if event.sounded else "dim"
            self._alerts.append(Text(f"{stamp}{line}", style, no_wrap=True, overflow="ellipsis"))
        if line and not self._live:
            self._console.print(stamp + line, soft_wrap=True)

    def close(self) -> None:
        if self._live:
            self._live.stop()
        if self._summary:
            self._print_summary(self._summary)

    def _show(self, now: Snapshot) -> None:
        if self._live:
            self._live.update(self._panel(now), refresh=True)
        elif now.time_s - self._printed_s >= PLAIN_PERIOD_S:
            self._printed_s = int(now.time_s)
            self._console.print(
                f"{now.time_s:5.1f} s  speed {_speed(now)} | gap {_gap(now)} | zone {_zone(now)} | "
                f"CNN {self._verdict()} | light {now.light} | buzzer {now.sound or 'off'}",
                soft_wrap=True,
            )

    def _panel(self, now: Snapshot) -> RenderableType:
        leds = Text()
        for name, style in LED_STYLES.items():
            leds.append(*(("● ", f"bold {style}") if now.pins[name] else ("○ ", "dim")))
        leds.append(" " + LIGHT_MEANINGS.get(now.light, f"{now.light} alert"))
        grid = Table.grid(padding=(0, 2))
        grid.add_column(style="cyan")
        grid.add_row("Speed", _speed(now))
        grid.add_row("Gap", _gap(now))
        grid.add_row("Zone", _zone(now))
        grid.add_row("CNN", self._verdict())
        grid.add_row("LEDs", leds)
        grid.add_row(
            "Buzzer",
            Text(f" {now.sound.upper()} ", "bold white on red")
            if now.sound
            else Text("off", "dim"),
        )
        grid.add_row("Sensors", self._sensor_health())
        title = f"SafeGap  {now.time_s:.0f} s"
        return Panel(Group(grid, "", *self._alerts), title=title, title_align="left", width=WIDTH)

    def _sensor_health(self) -> Text:
        sensors = self._sensors.values()
        fine = Text("  ".join(s.source for s in sensors if s.ok and not s.detail), "green")
        others = [
            Text(f"{s.source}: {s.detail}", "yellow" if s.ok else "red")
            for s in sensors
            if s.detail
        ]
        return Text("\n").join([Text("ok: ", "green") + fine, *others] if fine else others)

    def _verdict(self) -> Text:
        probability = self._segment.cnn_probability if self._segment else None
        if probability is None:
            return Text("no verdict", "dim")
        word, style = ("aggressive", "red") if probability >= 0.5 else ("safe", "green")
        return Text(f"{word} (p = {probability:.2f})", style)

    def _print_summary(self, summary: Summary) -> None:
        verdicts = self._cnn_verdicts
        by_cnn = f"{sum(verdicts)} of {len(verdicts)} segments aggressive"
        self._console.print("\nTrip summary", style="bold")
        for name, value in (
            ("Driven", f"{summary.distance_km:.2f} km in {summary.duration_s:.0f} s"),
            ("Rules", f"{summary.aggressive_rows} of {summary.known_rows} seconds aggressive"),
            ("CNN", by_cnn if verdicts else "no verdicts"),
            ("Sounded", _counts(summary.alerts_sounded)),
            ("Held back", _counts(summary.alerts_held_back)),
        ):
            self._console.print(f"  {name:<10} {value}", soft_wrap=True)


def _counts(alerts: dict[str, int]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in alerts.items()) or "none"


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
