"""Where the board stands, and what a beam that meets it must be aimed within."""

from math import atan, degrees

from msgspec import Struct

# The beam should be midway between the road and the roof of a small car at the end of its reach.
TARGET_HEIGHT_M = 0.7
# The beam is 8 mrad wide, and its edge on the board may be enough for a reading.
HALF_BEAM_RAD = 0.004


class Board(Struct, frozen=True):
    """A square, straight ahead of the lidar."""

    distance_m: float  # Taped from the bumper.
    size_m: float
    setback_m: float  # The technician's rough figure for how far behind the bumper the lidar is.
    lidar_height_m: float | None

    @property
    def from_lidar_m(self) -> float:
        return self.distance_m + self.setback_m

    def centre_height_m(self, reach_m: float) -> float | None:
        height_m = self.lidar_height_m
        if height_m is None:
            return None
        return height_m + (TARGET_HEIGHT_M - height_m) * self.from_lidar_m / reach_m

    def slack_rad(self) -> float:
        """How far the beam can point from the board's centre, and still return from the board."""
        return self.size_m / 2 / self.from_lidar_m + HALF_BEAM_RAD


class Aim(Struct, frozen=True):
    """Bounds, not measurements: one beam cannot tell where on the board it falls."""

    within_deg: float
    reach_m: float
    off_by_at_most_m: float  # At the end of its reach, in height or sideways.
    stays_on_a_car: bool
    clears_road_to_m: float | None  # None: the lidar's height was not given.


def aim_of(board: Board, reach_m: float) -> Aim:
    slack_rad, height_m = board.slack_rad(), board.lidar_height_m
    off_m = slack_rad * reach_m
    clear_m = None
    if height_m is not None:
        fall_rad = slack_rad - (TARGET_HEIGHT_M - height_m) / reach_m
        clear_m = round(min(reach_m, height_m / fall_rad) if fall_rad > 0 else reach_m, 1)
    on_a_car = off_m <= TARGET_HEIGHT_M  # A car is wider than it is high.
    return Aim(round(degrees(atan(slack_rad)), 2), reach_m, round(off_m, 2), on_a_car, clear_m)


def largest_board_m(board: Board, reach_m: float) -> float:
    """The side of the largest board that, at this distance, keeps the beam on a car."""
    return 2 * board.from_lidar_m * (TARGET_HEIGHT_M / reach_m - HALF_BEAM_RAD)
