"""What is said of a unit, and what the technician should do about it."""

from datetime import timedelta
from typing import Literal, NamedTuple, TypeAlias, get_args

Action: TypeAlias = Literal["visit", "ask", "watch", "none"]
ACTIONS: tuple[Action, ...] = get_args(Action)  # The most pressing first.
DAY = timedelta(days=1)


class Finding(NamedTuple):
    action: Action
    title: str
    why: str
