"""The lidar's two steps, which share one board: its aim, and its offset from the bumper."""

from contextlib import closing
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from edge_app.config import Config
from edge_app.core.calibration import Calibration
from edge_app.field.calibrate import lengths
from edge_app.field.calibrate.board import Board, aim_of, largest_board_m
from edge_app.field.calibrate.dialogue import Dialogue
from edge_app.field.calibrate.findings import Finding, Step
from edge_app.field.calibrate.lidar_check import judge_board, judge_board_away, offset_m
from edge_app.field.calibrate.watch import watch


@dataclass(frozen=True)
class Taped:
    """What the options gave. At a terminal, these are the answers that Enter accepts."""

    distance_m: float | None
    size_m: float
    setback_m: float
    lidar_height_m: float | None


def calibrate_lidar(
    config: Config, taped: Taped, calibration: Calibration, dialogue: Dialogue
) -> tuple[list[Step], Calibration]:
    assert config.range
    reach_m = config.range.lidar_reach_m
    dialogue.say("Lidar", heading=True)
    dialogue.say(
        "Park on a flat floor. Stand a small, matt, square board straight ahead of the lidar, "
        "about 5 m from the bumper, with 1 m free behind it. Enter takes the value in brackets; "
        "s skips the lidar."
    )
    finding = None
    while board := _ask_for_board(taped, dialogue):
        taped = Taped(board.distance_m, board.size_m, board.setback_m, board.lidar_height_m)
        if (centre_m := board.centre_height_m(reach_m)) is not None:
            dialogue.say(
                f"Put the board's centre {100 * centre_m:.0f} cm above the floor. Turn the lidar "
                "until it is on the board, midway between where it falls off, and tighten it."
            )
        with closing(watch(config, "lidar", partial(judge_board, board=board))) as findings:
            choice, finding = dialogue.follow(findings)
        if choice == "give up":
            failed = Step("aim", "FAIL", str(finding), finding, board)
            return [failed, _offset_not_measured(calibration)], calibration
        if choice == "skip":
            break
        if choice == "redo":
            continue
        assert finding.distance_m is not None
        away = None
        if dialogue.is_attended:
            dialogue.say("Now take the board away, to show that it was the board.")
            judge = partial(judge_board_away, on_board_m=finding.distance_m)
            with closing(watch(config, "lidar", judge)) as findings:
                choice, away = dialogue.follow(findings)
            if choice == "redo":
                continue
        found_m = offset_m(finding.distance_m, board)
        text = f"the lidar is {found_m:.2f} m behind the bumper"
        if calibration.lidar_offset_m is not None:
            text += f" (it was {calibration.lidar_offset_m:.2f} m)"
        aimed = _aim_step(replace(board, setback_m=found_m), reach_m, finding, away)
        steps = [aimed, Step("offset", "PASS", text)]
        # It has just seen a target, so the distance driven without one starts again.
        return steps, replace(calibration, lidar_offset_m=found_m, lidar_empty_km=0.0)
    skipped = Step("aim", "SKIP", "not checked", finding)
    return [skipped, _offset_not_measured(calibration)], calibration


def _ask_for_board(taped: Taped, dialogue: Dialogue) -> Board | None:
    """None: skipped."""
    if not dialogue.is_attended:
        assert taped.distance_m is not None
        return Board(taped.distance_m, taped.size_m, taped.setback_m, taped.lidar_height_m)
    answers_m = []
    for question, kind, default_m in (
        ("From the bumper to the board, by tape", lengths.BOARD_DISTANCE, taped.distance_m),
        ("The board's side", lengths.BOARD_SIZE, taped.size_m),
        ("From the bumper back to the lidar, roughly", lengths.LIDAR_SETBACK, taped.setback_m),
        ("From the floor up to the lidar", lengths.LIDAR_HEIGHT, taped.lidar_height_m),
    ):
        answer_m = dialogue.ask_m(f"{question} ({kind.unit})", kind, default_m)
        if answer_m is None:
            return None
        answers_m.append(answer_m)
    return Board(*answers_m)


def _aim_step(board: Board, reach_m: float, finding: Finding, away: Finding | None) -> Step:
    aim = aim_of(board, reach_m)
    text = (
        f"within {aim.within_deg:.1f} degrees of the board's centre, "
        f"or {aim.off_by_at_most_m:.1f} m at {reach_m:g} m"
    )
    if (centre_m := board.centre_height_m(reach_m)) is not None:
        text += f", if that centre is {100 * centre_m:.0f} cm up"
    doubts = []
    if not aim.stays_on_a_car:
        side_m = largest_board_m(board, reach_m)
        fix = "stand the board farther off"
        if side_m >= lengths.BOARD_SIZE.least_m:
            fix += f", or use one of {int(100 * side_m)} cm or less"
        doubts.append(f"That could miss a car; {fix}")
    if aim.clears_road_to_m is None:
        doubts.append("Without --height-cm, it is not shown to clear the road")
    elif aim.clears_road_to_m < reach_m:
        doubts.append(f"It could meet the road from {aim.clears_road_to_m:.0f} m")
    if away is None or not away.is_good:
        doubts.append("The board was not seen to go, so the target could be something else")
    text = ". ".join([text, *doubts])
    return Step("aim", "WARN" if doubts else "PASS", text, finding, board, aim, away)


def _offset_not_measured(calibration: Calibration) -> Step:
    if (kept_m := calibration.lidar_offset_m) is not None:
        return Step("offset", "SKIP", f"not measured; the earlier {kept_m:.2f} m is kept")
    return Step("offset", "SKIP", "not measured; gaps count from the lidar, not the bumper")
