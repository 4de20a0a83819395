from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleet_app.maps.tags import directions, maxspeed_kmh


@pytest.mark.parametrize(
    ("value", "limit_kmh"),
    [
        ("50", 50),
        (" 7.5 km/h", 7.5),
        ("30 mph", 48.28032),
        ("30MPH", 48.28032),
        ("none", inf),
        ("50; 50", 50),
        ("DE:urban", 50),
        ("RU:urban", 60),
        ("DE:motorway", inf),
        ("DE:zone:30", 30),
        ("GB:zone20", 32.18688),
        ("GB:nsl_single", 96.56064),
    ],
)
def test_a_limit_is_read_in_kmh(value, limit_kmh):
    assert maxspeed_kmh(value) == pytest.approx(limit_kmh)


@pytest.mark.parametrize(
    "value",
    [
        *("", "0", "-1", "999", "1e2", "nan", "inf", "5 knots", "walk", "signals", "50-70"),
        *("50,70", "90;30;90;30;90;30", "50;fast", "100|80", "FR:rural", "XX:urban", "50 @ (wet)"),
    ],
)
def test_junk_and_lists_that_disagree_are_unknown(value):
    assert maxspeed_kmh(value) is None


@given(st.text() | st.text("0123456789.;|: mphDEzone"))
def test_any_text_gives_a_believable_limit_or_none(value):
    limit_kmh = maxspeed_kmh(value)

    assert limit_kmh is None or 3 <= limit_kmh <= 200 or "none" in value.lower()


@given(st.lists(st.integers(5, 120), min_size=1, max_size=3), st.sampled_from(["", " mph"]))
def test_a_list_has_a_limit_only_if_all_agree(numbers, unit):
    expected = numbers[0] * (1.609344 if unit else 1) if len(set(numbers)) == 1 else None

    assert maxspeed_kmh(";".join(f"{number}{unit}" for number in numbers)) == expected


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"maxspeed": "70", "maxspeed:backward": "50"}, [70, 50]),
        ({"maxspeed:forward": "50"}, [50, None]),
        ({"maxspeed": "70", "maxspeed:forward": "?"}, [None, 70]),
        ({"maxspeed": "70", "oneway": "yes"}, [70, "closed"]),
        ({"maxspeed": "70", "oneway": "-1"}, ["closed", 70]),
        ({"junction": "roundabout"}, [None, "closed"]),
        ({"highway": "motorway"}, [None, "closed"]),
        ({"highway": "motorway", "oneway": "no"}, [None, None]),
        ({"source:maxspeed": "AT:urban"}, [50, 50]),
        ({"source:maxspeed": "AT:urban", "maxspeed": "30"}, [30, 30]),
        ({"source:maxspeed": "AT:urban", "zone:maxspeed": "AT:30"}, [None, None]),
        ({"maxspeed": "100", "maxspeed:conditional": "80 @ (wet)"}, [100, 100]),
        ({"maxspeed": "100", "maxspeed:conditional": "80@wet; 130 @ (19:00-06:00)"}, [None, None]),
    ],
)
def test_each_direction_has_its_own_limit(tags, expected):
    assert [way.limit_kmh if way else "closed" for way in directions(tags)] == expected
