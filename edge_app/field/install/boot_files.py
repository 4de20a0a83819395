"""The lines of config.txt and cmdline.txt that a config needs, as docs/wiring.md gives them."""

import re

from edge_app.config import Config
from edge_app.errors import SafeGapError

BEGIN = "# SafeGap begins. `safegap install` rewrites these lines."
END = "# SafeGap ends."
SET_ASIDE = "#safegap-off: "
NO_BLUETOOTH = "dtoverlay=disable-bt"
POWER_CUT_PIN = 26
HEADER_UART = (14, 15)
# By board and port: its line, and its pins.
UARTS = {
    4: {
        "/dev/serial0": ("enable_uart=1", HEADER_UART),
        "/dev/ttyS0": ("enable_uart=1", HEADER_UART),
        "/dev/ttyAMA0": ("enable_uart=1", HEADER_UART),
        "/dev/ttyAMA3": ("dtoverlay=uart3", (4, 5)),
        "/dev/ttyAMA5": ("dtoverlay=uart5", (12, 13)),
    },
    5: {
        "/dev/serial0": ("dtoverlay=uart0-pi5", HEADER_UART),
        "/dev/ttyAMA0": ("dtoverlay=uart0-pi5", HEADER_UART),
        "/dev/ttyAMA2": ("dtoverlay=uart2-pi5", (4, 5)),
        "/dev/ttyAMA4": ("dtoverlay=uart4-pi5", (12, 13)),
    },
}
SERIAL_CONSOLE = re.compile(r"(?<!\S)console=(?:serial0|ttyS0|ttyAMA0)(?:,\S*)?(?!\S) ?")


def serial_ports(config: Config) -> list[str]:
    return [section.port for section in (config.obd, config.range, config.gps) if section]


def uses_header_uart(config: Config, board: int) -> bool:
    return any(UARTS[board][p][1] == HEADER_UART for p in serial_ports(config) if p in UARTS[board])


def uses_i2c(config: Config) -> bool:
    return any(imu and imu.bus.startswith("/dev/i2c-") for imu in (config.imu, config.steering_imu))


def uses_bluetooth(config: Config) -> bool:
    return bool(config.obd and config.obd.port.startswith("/dev/rfcomm"))


def boot_lines(config: Config, board: int) -> list[str]:
    needs: list[tuple[str, tuple[int, ...]]] = [("dtparam=watchdog=on", ())]
    if uses_i2c(config):
        needs.append(("dtparam=i2c_arm=on", (2, 3)))
    camera = config.mobileye
    if camera and camera.interface == "socketcan" and camera.channel == "can0":
        hat = f"oscillator={camera.oscillator_hz},interrupt={camera.interrupt_pin}"
        needs.append(("dtparam=spi=on", (7, 8, 9, 10, 11)))
        needs.append((f"dtoverlay=mcp2515-can0,{hat}", (camera.interrupt_pin,)))
    if config.power.ignition_pin is not None:
        needs.append((f"dtoverlay=gpio-poweroff,gpiopin={POWER_CUT_PIN}", (POWER_CUT_PIN,)))
    for port in serial_ports(config):
        if port in UARTS[board]:
            needs.append(UARTS[board][port])
        elif any(port in ports for ports in UARTS.values()):
            raise SafeGapError(f"a Pi {board} has no {port}; use one of {', '.join(UARTS[board])}")
    if board == 4 and "/dev/ttyAMA0" in serial_ports(config):  # Bluetooth holds it by default.
        shared = ["dtoverlay=miniuart-bt", "core_freq=250"]
        needs += [(line, ()) for line in (shared if uses_bluetooth(config) else [NO_BLUETOOTH])]
    _check_pins(config, needs)
    return [line for line, _ in needs]


def _check_pins(config: Config, needs: list[tuple[str, tuple[int, ...]]]) -> None:
    users = dict.fromkeys(config.outputs.pins(), "[outputs]")
    if config.buttons and not config.buttons.dir:
        users |= dict.fromkeys((config.buttons.mute_pin, config.buttons.wrong_pin), "[buttons]")
    if config.power.ignition_pin is not None:
        users[config.power.ignition_pin] = "power.ignition_pin"
    for line, pins in needs:
        for pin in pins:
            if pin in users:
                raise SafeGapError(
                    f"BCM {pin} is needed by both {users[pin]} and {line}; move one in the config"
                )
            users[pin] = line


def without_safegap(config_txt: str) -> str:
    block = rf"\r?\n{re.escape(BEGIN)}.*?{re.escape(END)}(\r?\n)?"
    found = re.search(block, config_txt, re.DOTALL)
    if found:
        before, after = config_txt[: found.start()], config_txt[found.end() :]
        config_txt = before + ("\n" if after and not before.endswith("\n") else "") + after
    return re.sub(rf"(?m)^{SET_ASIDE}", "", config_txt)


def with_safegap(config_txt: str, config: Config, board: int) -> str:
    lines = boot_lines(config, board)
    # A later setting overrides an earlier one, but a second copy of an overlay fights the first.
    rivals = [line.partition(",")[0] for line in lines if line.startswith("dtoverlay=")]
    if config.power.ignition_pin is not None:
        rivals.append("dtoverlay=gpio-shutdown")  # It would not wait for the trip to be sealed.
    if uses_bluetooth(config):
        rivals.append(NO_BLUETOOTH)
    kept = [
        SET_ASIDE + line if re.split("[,:]", line)[0].strip() in rivals else line
        for line in without_safegap(config_txt).splitlines(keepends=True)
    ]
    # After an overlay, a dtparam line is offered to that overlay first.
    lines.sort(key=lambda line: not line.startswith("dtparam="))
    return "".join(kept) + "\n".join(["", BEGIN, "[all]", *lines, END, ""])


def without_console(cmdline: str) -> str:
    return SERIAL_CONSOLE.sub("", cmdline)


def with_console(cmdline: str, original: str) -> str:
    """Keeps what has changed since, such as the root partition's id after a first boot."""
    if cmdline == without_console(original):
        return original
    if SERIAL_CONSOLE.search(cmdline):
        return cmdline
    return "".join(f"{word.strip()} " for word in SERIAL_CONSOLE.findall(original)) + cmdline
