"""A running unit's live status beside its diary. The viewer reads the disk, not the unit."""

import time
from contextlib import closing, suppress
from pathlib import Path

import msgspec
from rich.console import Console
from rich.live import Live

from edge_app.config import Config
from edge_app.errors import SafeGapError
from edge_app.field.diary import describe_diary, read_diary
from edge_app.unit.panel import page, panel, plain_lines
from edge_app.unit.status import Status
from edge_app.unit.status_socket import follow_status

DIARY_PERIOD_S = 2.0


def print_status(config: Config, as_json: bool) -> None:
    status, diary = _first_status(config, as_json), read_diary(config)
    if as_json:
        both = msgspec.structs.asdict(status) | {"diary": diary}
        print(msgspec.json.format(msgspec.json.encode(both)).decode())
    else:
        print(page(status, describe_diary(diary)))


def watch_status(config: Config, console: Console) -> None:
    status, more = _first_status(config, as_json=False), describe_diary(read_diary(config))
    read_s = time.monotonic()
    live = Live(panel(status, more), console=console, auto_refresh=False)
    with suppress(KeyboardInterrupt), live:
        for status in follow_status(Path(config.log.dir).expanduser()):
            if time.monotonic() - read_s > DIARY_PERIOD_S:
                more, read_s = describe_diary(read_diary(config)), time.monotonic()
            live.update(panel(status, more), refresh=True)


def _first_status(config: Config, as_json: bool) -> Status:
    log_dir = Path(config.log.dir).expanduser()
    try:
        with closing(follow_status(log_dir)) as statuses:
            return next(statuses)
    except SafeGapError:
        diary = read_diary(config)
        if not as_json and (diary.trips or diary.unsent_trips):  # Most wanted of a stopped unit.
            print(plain_lines(describe_diary(diary)))
        raise
