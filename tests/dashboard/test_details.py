"""Clips, ticks and headers, without a server."""

from datetime import date
from pathlib import Path

from edge_app.core.samples import Gap, Speed, Start
from edge_app.drives.drive import Drive
from fleet_app.dashboard.settings import Settings
from fleet_app.dashboard.trends import _ticks
from fleet_app.dashboard.wrong import _replays
from fleet_app.tables.derive import derive_tables


def test_a_clip_keeps_a_drop_out_and_says_if_it_replays():
    def samples():
        for step in range(220):
            gap_m = 25 + step % 2 / 50 - 3 * max(0, step / 10 - 18) ** 2
            yield Speed(step * 10**8, "obd", 50.0)
            yield Gap(step * 10**8, "lidar", gap_m if step < 200 else None)

    tables = derive_tables(Drive(Start(0, ("obd", "lidar")), samples()), Path("drive.csv"))
    alert = next(a for a in tables.alerts.to_pylist() if a["kind"] == "collision")
    about = {"kind": "collision", "alert_s": alert["time_s"]}
    rows = [row | about for row in tables.moments.to_pylist() if row["alert"] == alert["alert"]]

    gaps_m = [row["gap_m"] for row in rows if row["time_s"] > 19 and row["gap_m"]]
    assert len(gaps_m) == len(set(gaps_m)) > 5
    assert _replays(rows)
    assert not _replays([row | {"gap_m": 25.0} for row in rows])


def test_ticks_are_few_and_even_over_years():
    ticks = _ticks(date(2019, 1, 7), date(2026, 6, 1), 7)
    assert len(ticks) == 4
    assert ticks[1] - ticks[0] == ticks[3] - ticks[2]
    assert {tick.weekday() for tick in ticks} == {0}


def test_a_drivers_secret_is_sent_on_to_nobody():
    assert Settings().headers("/d/secret")["Referrer-Policy"] == "no-referrer"
