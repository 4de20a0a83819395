"""The Mobileye's frame layouts, from mobileye.dbc."""

from pathlib import Path
from typing import Any, TypeAlias, cast

import cantools

Signals: TypeAlias = dict[str, Any]

DBC = cast(
    cantools.database.Database,
    cantools.database.load_file(Path(__file__).with_name("mobileye.dbc")),
)
DISPLAY = DBC.get_message_by_name("Display")
CAR_INFO = DBC.get_message_by_name("CarInfo")
SIGN = DBC.get_message_by_name("Sign")
SIGNS_IN_FORCE = DBC.get_message_by_name("SignsInForce")
OBSTACLE_STATUS = DBC.get_message_by_name("ObstacleStatus")
OBSTACLE_PARTS = [DBC.get_message_by_name(f"Obstacle{part}") for part in "ABC"]
MOST_OBSTACLES = 13

LAYOUTS = {layout.frame_id: layout for layout in DBC.messages}
LAYOUTS |= dict.fromkeys(range(SIGN.frame_id, SIGNS_IN_FORCE.frame_id), SIGN)
LAYOUTS |= {
    part.frame_id + 3 * slot: part for part in OBSTACLE_PARTS for slot in range(MOST_OBSTACLES)
}
