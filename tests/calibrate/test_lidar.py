from math import tan
from random import Random

import pytest

from edge_app.core.calibration import Calibration
from edge_app.core.engine import Engine
from edge_app.core.samples import Gap, Speed, Start
from edge_app.core.settings import Settings
from edge_app.field.calibrate.board import Board, aim_of, largest_board_m
from edge_app.field.calibrate.lidar_check import judge_board, judge_board_away, offset_m

BOARD = Board(5.0, 0.12, 0.3, 0.5)
WINDSCREEN = Board(5.0, 0.12, 1.8, 1.25)


def readings(distances_m):
    noise = Random(1)
    return [
        Gap(i, "lidar", each and round(noise.gauss(each, 0.02), 2))
        for i, each in enumerate(distances_m)
    ]


@pytest.mark.parametrize(
    ("distances_m", "board", "state", "words"),
    [
        ([5.35] * 150, BOARD, "on the board", "5.35 m"),
        ([5.35] * 145 + [None, 12, None, 1, 30], BOARD, "on the board", "5.35 m"),
        ([6.9] * 150, WINDSCREEN, "on the board", "6.90 m"),
        ([None] * 150, BOARD, "misses the board", "no return"),
        ([6.3] * 150, BOARD, "misses the board", "not about 5.3 m"),
        ([3.4] * 150, BOARD, "hits the road or bonnet", "short of the board"),
        ([1.2] * 150, WINDSCREEN, "hits the road or bonnet", "the car itself"),
        ([5.3] * 150, WINDSCREEN, "wrong distance", "set-back"),
        ([5.2] * 150, Board(16, 0.12, 0.3, 0.5), "wrong distance", "write 16 ft"),
        ([5.35, 9.0] * 75, BOARD, "unsteady", "edge"),
        ([5.35, 5.35, None] * 50, BOARD, "unsteady", "33% lost"),
        ([5.3 + i / 1000 for i in range(150)], BOARD, "unsteady", "moves"),
    ],
)
def test_the_reading_is_named(distances_m, board, state, words):
    finding = judge_board(readings(distances_m), board)
    assert (finding.state, finding.is_good) == (state, state == "on the board")
    assert words in finding.text


def test_a_fault_is_not_a_miss_and_not_a_clear_road():
    broken = [Gap(0, "lidar", None, valid=False)] * 15
    assert judge_board(broken, BOARD).state == judge_board_away(broken, 5.35).state == "fault"


@pytest.mark.parametrize(
    ("distance_m", "state"), [(None, "clear"), (8, "clear"), (5.35, "not clear"), (2, "not clear")]
)
def test_only_a_target_that_goes_was_the_board(distance_m, state):
    assert judge_board_away(readings([distance_m] * 150), 5.35).state == state


def test_an_offset_never_lengthens_a_gap():
    assert (offset_m(5.35, BOARD), offset_m(4.95, BOARD)) == (0.35, 0)


@pytest.mark.parametrize("board", [BOARD, WINDSCREEN, Board(3, 0.6, 0.3, 0.4)])
def test_the_bounds_hold_for_every_beam_that_touches_the_board(board):
    aim, lowest_m = aim_of(board, 40), 1e9
    for step in range(-3000, 3000):
        slope = tan(step / 10_000)
        miss_m = board.lidar_height_m + slope * board.from_lidar_m - board.centre_height_m(40)
        if abs(miss_m) <= board.size_m / 2 + 0.004 * board.from_lidar_m:
            assert abs(board.lidar_height_m + slope * 40 - 0.7) <= aim.off_by_at_most_m + 0.01
            lowest_m = min(lowest_m, board.lidar_height_m + slope * aim.clears_road_to_m)
    assert lowest_m > -0.01
    assert aim.stays_on_a_car == (aim.clears_road_to_m == 40) == (board.size_m < 0.2)
    assert aim.stays_on_a_car == (board.size_m <= largest_board_m(board, 40))


def engine_after(gap, offset_m, speed_kmh=50):
    start = Start(0, ("obd", "lidar"), Calibration(lidar_offset_m=offset_m))
    engine = Engine(start, Settings(), None)
    for t_ns in range(10**7, 3 * 10**9, 10**7):
        engine.step(Speed(t_ns, "obd", speed_kmh))
        engine.step(last := Gap(t_ns, *gap))
    return engine, last


def test_the_engine_counts_gap_and_reach_from_the_bumper():
    gap = engine_after(("lidar", 21.8), 1.8)[0].readings.gaps["lidar"]
    assert (gap.gap_m, gap.reach_m) == (20, 38.2)
    assert engine_after(("lidar", None), 1.8)[0].readings.gaps["lidar"].gap_m is None


@pytest.mark.parametrize(
    ("source", "offset_m"), [("lidar", None), ("lidar", 0), ("ultrasonic_a", 1), ("file", 1)]
)
def test_other_readings_are_untouched(source, offset_m):
    engine, last = engine_after((source, 3.0), offset_m)
    assert engine.readings.gaps[source] is last


def test_a_return_from_the_bonnet_is_a_covered_lidar_and_no_collision():
    engine, _ = engine_after(("lidar", 1.2), 1.8)
    assert "covers it" in str(engine.health.states["lidar"])
    assert engine.threat is None
    assert engine_after(("lidar", 1.2), 1.8, speed_kmh=0)[0].readings.gaps["lidar"].gap_m == 0
