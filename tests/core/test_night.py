from datetime import datetime

import pytest
from driving import display_at, only, run

from edge_app.core.alerts.night import sun_elevation_deg
from edge_app.core.outputs import Night
from edge_app.core.samples import Camera, CarSignals, Clock, Position, Tick
from edge_app.core.units import SECOND_NS

LONDON = (51.5, -0.13)
NOON, MIDNIGHT = "2026-06-21 12:00", "2026-06-21 00:00"


def utc_ns(text):
    return int(datetime.fromisoformat(f"{text}Z").timestamp()) * SECOND_NS


def drive(seconds, utc=None, camera=None, low_beam=None):
    """The GPS has one fix, at the start."""
    if utc:
        yield from (Position(0, "gps", *LONDON), Clock(0, "gps", utc_ns(utc)))
    for time_s in range(seconds + 1):
        t_ns = time_s * SECOND_NS
        if camera and (fields := camera(time_s)) is not None:
            yield from (CarSignals(t_ns, low_beam=low_beam), Camera(t_ns, **fields))
        yield Tick(t_ns)


@pytest.mark.parametrize(
    ("place", "utc", "expected_deg"),
    [
        (LONDON, "2026-06-21 12:02", 90 - 51.5 + 23.44),
        (LONDON, "2026-06-21 20:21", -0.83),  # Sunset.
        ((-33.87, 151.21), "2026-12-21 01:53", 90 - 33.87 + 23.44),  # Noon in Sydney.
        ((69.65, 18.96), "2026-06-20 22:46", 69.65 + 23.44 - 90),  # Tromsø's midnight sun.
        ((0, -90), "2026-03-20 12:07", 0),  # The equinox, six hours before noon.
    ],
)
def test_the_sun_is_where_geometry_puts_it(place, utc, expected_deg):
    assert sun_elevation_deg(*place, utc_ns(utc)) == pytest.approx(expected_deg, abs=0.3)


@pytest.mark.parametrize(
    ("utc", "time_of_day", "low_beam", "dim"),
    [
        pytest.param(None, None, None, False, id="unknown"),
        pytest.param(MIDNIGHT, None, None, True, id="sun down"),
        pytest.param(NOON, None, None, False, id="sun up"),
        pytest.param(NOON, 2, None, True, id="tunnel"),
        pytest.param(MIDNIGHT, 0, False, False, id="floodlit"),
        pytest.param(None, 1, True, True, id="headlights"),
        pytest.param(NOON, 0, True, False, id="headlights by law"),
        pytest.param(MIDNIGHT, 1, None, True, id="dusk goes by the sun"),
    ],
)
def test_the_leds_dim_when_it_is_dark(utc, time_of_day, low_beam, dim):
    camera = None if time_of_day is None else lambda t: {"time_of_day": time_of_day}

    assert display_at(run(drive(8, utc, camera, low_beam)), 8).dim == dim


def test_dusk_dims_once_though_the_fix_is_old():
    [night] = only(Night, run(drive(3000, "2026-06-21 20:21")))

    assert (night.on, night.reason) == (True, "the sun is down")
    assert 20 < night.t_ns / SECOND_NS / 60 < 35


def test_the_sun_must_rise_past_where_it_dimmed():
    dawn_ns = utc_ns("2026-06-21 03:05")

    _, day = only(Night, run(drive(3000, "2026-06-21 03:05")))

    assert sun_elevation_deg(*LONDON, dawn_ns + day.t_ns) == pytest.approx(-2, abs=0.05)


def test_a_bridge_does_not_dim_them():
    outputs = run(drive(30, camera=lambda t: {"time_of_day": 2 if t % 10 < 4 else 0}))

    assert only(Night, outputs) == []


def test_an_urgent_warning_is_bright_and_so_is_a_night_that_is_no_longer_known():
    def camera(time_s):
        return {"time_of_day": 2, "collision": time_s == 10} if time_s < 15 else None

    outputs = run(drive(20, camera=camera))

    assert [display_at(outputs, t).dim for t in (9, 10, 14, 20)] == [True, False, True, False]
