"""Where each signal leaves the DE10-Nano. The LiteX and Amaranth board files agree on these."""

from typing import Literal, NamedTuple

DEVICE = "5CSEBA6U23I7"
CLOCK_HZ = 50_000_000


class Pin(NamedTuple):
    name: str
    direction: Literal["i", "o", "io"]  # "io" is open drain.
    ball: str
    header_pin: int | None = None  # On GPIO 0 (JP1).


PINS = (
    Pin("clock", "i", "V11"),
    Pin("reset_n", "i", "AH17"),  # KEY0
    Pin("lidar_scl", "io", "V12", 1),
    Pin("lidar_sda", "io", "E8", 2),
    Pin("lidar_enable", "io", "W12", 3),
    Pin("uart_tx", "o", "D11", 4),
    Pin("trigger_a", "o", "D8", 5),
    Pin("echo_a", "i", "AH13", 6),
    Pin("trigger_b", "o", "AF7", 7),
    Pin("echo_b", "i", "AH14", 8),
    Pin("led_running", "o", "W15"),  # LED0 to LED3
    Pin("led_lidar_fault", "o", "AA24"),
    Pin("led_a_fault", "o", "V16"),
    Pin("led_b_fault", "o", "V15"),
)
