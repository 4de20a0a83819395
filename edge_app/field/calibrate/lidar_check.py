"""What a second or two of lidar readings say about the board."""

from collections.abc import Sequence
from statistics import median

from edge_app.core.samples import Gap
from edge_app.field.calibrate.board import Board
from edge_app.field.calibrate.findings import Finding
from edge_app.field.calibrate.lengths import FOOT_M

STEADY_SHARE = 0.9
STEADY_M = 0.1  # The lidar's accuracy beyond 5 m.
DRIFT_M = 0.04
# How far the measured offset may be from the technician's rough figure.
SETBACK_SLACK_M = 0.35
# A reading may fall this short of the tape, by the error of both, with the lidar at the very front.
SHORTEST_OFFSET_M = -0.15
BEHIND_BOARD_M = 0.3


def judge_board(gaps: Sequence[Gap], board: Board) -> Finding:
    steady = _steady_reading_m(gaps)
    if isinstance(steady, Finding):
        return steady
    if steady is None:
        return Finding(
            "misses the board", "no return; lower the beam or turn it, and uncover the lens"
        )
    reads = f"{steady:.2f} m"
    if _fits(steady, board.distance_m, board):
        return Finding("on the board", reads, steady)
    if steady <= board.setback_m + SETBACK_SLACK_M:
        text = f"{reads} is the car itself (bonnet, grille or glass); give the beam a clear path"
        return Finding("hits the road or bonnet", text, steady)
    if steady > board.from_lidar_m:
        text = (
            f"{reads}, not about {board.from_lidar_m:.1f} m; turn the lidar onto the board. "
            "If it is on it, correct the tape or the set-back"
        )
        return Finding("misses the board", text, steady)
    if _fits(steady, board.distance_m * FOOT_M, board):
        text = (
            f"{reads} fits {board.distance_m:g} feet, not metres; if the tape is in feet, "
            f"write {board.distance_m:g} ft. If not, raise the beam"
        )
        return Finding("wrong distance", text, steady)
    if steady >= board.distance_m + SHORTEST_OFFSET_M:
        text = f"{reads}, not about {board.from_lidar_m:.1f} m; correct the tape or the set-back"
        return Finding("wrong distance", text, steady)
    text = f"{reads} is short of the board; raise the beam, clear its path, or check the tape"
    return Finding("hits the road or bonnet", text, steady)


def judge_board_away(gaps: Sequence[Gap], on_board_m: float) -> Finding:
    """A wall or the floor can be at the board's distance too. Only the board can be taken away."""
    if fault := _fault(gaps):
        return fault
    returns_m = [gap.gap_m for gap in gaps if gap.gap_m is not None]
    near_m = [each for each in returns_m if each < on_board_m + BEHIND_BOARD_M]
    if len(near_m) > (1 - STEADY_SHARE) * len(gaps):
        reading_m = median(near_m)
        if reading_m < on_board_m - BEHIND_BOARD_M:
            return Finding("not clear", f"{reading_m:.2f} m; step out of the beam", reading_m)
        text = f"still {reading_m:.2f} m; if the board is gone, the beam was on something else"
        return Finding("not clear", text, reading_m)
    if len(returns_m) < len(gaps) / 2:
        return Finding("clear", "no return")
    reading_m = median(returns_m)
    text = f"{reading_m:.1f} m; if nothing stands there, that is the road: redo, aiming higher"
    return Finding("clear", text, reading_m)


def offset_m(reading_m: float, board: Board) -> float:
    """Never negative, which would make every gap look longer than the lidar says."""
    return max(0.0, round(reading_m - board.distance_m, 2))


def _fits(reading_m: float, distance_m: float, board: Board) -> bool:
    measured_m = reading_m - distance_m
    return measured_m >= SHORTEST_OFFSET_M and abs(measured_m - board.setback_m) <= SETBACK_SLACK_M


def _fault(gaps: Sequence[Gap]) -> Finding | None:
    if all(gap.valid for gap in gaps):
        return None
    return Finding("fault", "the FPGA cannot read the lidar; check its 5 V and I2C wires")


def _steady_reading_m(gaps: Sequence[Gap]) -> float | Finding | None:
    """None is steadily no return."""
    if fault := _fault(gaps):
        return fault
    returns_m = [gap.gap_m for gap in gaps if gap.gap_m is not None]
    if len(returns_m) <= (1 - STEADY_SHARE) * len(gaps):
        return None
    middle_m, half = median(returns_m), len(returns_m) // 2
    agreeing = sum(abs(each - middle_m) <= STEADY_M for each in returns_m)
    if agreeing >= STEADY_SHARE * len(gaps) and (
        abs(median(returns_m[:half]) - median(returns_m[half:])) <= DRIFT_M
    ):
        return middle_m
    text = f"{min(returns_m):.2f} to {max(returns_m):.2f} m"
    if lost := len(gaps) - len(returns_m):
        text += f", {lost / len(gaps):.0%} lost"
    return Finding("unsteady", f"{text}; the beam is on an edge, or the board or the lidar moves")
