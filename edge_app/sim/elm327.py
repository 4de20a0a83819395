"""An ELM327 on a car with 11-bit CAN and one ECU."""

import re
from collections import deque
from pathlib import Path
from random import Random

from edge_app.sim.serial_line import SerialLine
from edge_app.sim.stage import Stage

ECU_DELAY_S = 0.05
# Without a count of replies in the request, the adapter waits this long for more ECUs.
LISTEN_ON_S = 0.1
BANNER = "ELM327 v1.5"
SUPPORTED_PIDS = bytes([0x00, 0x18, 0x00, 0x00])  # Engine speed and vehicle speed.
RPM_ONLY_PIDS = bytes([0x00, 0x10, 0x00, 0x00])
AUTOMATIC, CARS_PROTOCOL = "0", "6"


class Elm327Emulator:
    def __init__(self, stage: Stage, link: Path) -> None:
        self._stage = stage
        self.line = SerialLine(stage, link, self._on_bytes)
        self._typed = b""
        self._last_command = ""
        self._awaited_request: int | None = None
        self._reset()
        self.line.on_reset = self._brown_out
        self._random = Random(4)
        self.answers = True  # False: the car's computers are asleep.
        self.has_speed_pid = True
        self._protocol = AUTOMATIC
        self.engine_rpm = 800
        self.volts = 14.1
        self.commands: deque[str] = deque(maxlen=100)
        self.car_requests = 0
        self.speed_replies = 0

    def close(self) -> None:
        self.line.close()

    def _reset(self) -> None:
        self._switches = {"E": True, "H": False, "L": False, "S": True}

    def _brown_out(self) -> None:
        self._reset()
        self._awaited_request = None
        self.reply("LV RESET")

    def _on_bytes(self, data: bytes) -> None:
        if self._awaited_request is not None:  # Any byte before the prompt aborts the request.
            self._awaited_request = None
            self.reply("STOPPED")
            return
        if self._switches["E"]:
            self.line.write(data)
        *commands, self._typed = (self._typed + data)[-256:].split(b"\r")
        for command in commands:
            text = command.decode("latin-1").replace(" ", "").strip().upper()
            self._last_command = text or self._last_command  # A bare CR repeats.
            self._on_command(self._last_command)

    def _on_command(self, command: str) -> None:
        self.commands.append(command)
        if command.startswith("AT"):
            self.reply(self._at_command(command[2:]))
        elif request := re.fullmatch(r"((?:[0-9A-F]{2}){1,7})([1-9A-F]?)", command):
            self.car_requests += 1
            number = self._awaited_request = self.car_requests
            delay_s = ECU_DELAY_S + (0 if request[2] == "1" else LISTEN_ON_S)
            self._stage.after(delay_s, lambda: self._finish(number, request[1]))
        else:
            self.reply("?")

    def _at_command(self, command: str) -> str:
        if command in ("Z", "WS", "D"):
            self._reset()
            return "OK" if command == "D" else f"\r{BANNER}"
        if switch := re.fullmatch("([EHLS])([01])", command):
            self._switches[switch[1]] = switch[2] == "1"
            return "OK"
        if chosen := re.fullmatch("[ST]P(A?)([0-9A-C])", command):
            self._protocol = AUTOMATIC if chosen[1] else chosen[2]
            return "OK"
        if re.fullmatch("AT[012]|ST[0-9A-F]{2}|PC", command):
            return "OK"
        return {"I": BANNER, "DPN": "A6", "RV": f"{self.volts:.1f}V"}.get(command, "?")

    def _finish(self, number: int, request: str) -> None:
        if number == self._awaited_request:
            self._awaited_request = None
            self.answer(request)

    def answer(self, request: str) -> None:
        speed_kmh = self._stage.world.speed_kmh(self.line.time_s)
        if self.line.fault == "wild":
            speed_kmh = self._random.randrange(255)
        if not self.answers or self._protocol not in (AUTOMATIC, CARS_PROTOCOL):
            self.reply("SEARCHING...\rUNABLE TO CONNECT" if request == "0100" else "NO DATA")
        elif request == "0100":
            self._send_frame(
                b"\x41\x00" + (SUPPORTED_PIDS if self.has_speed_pid else RPM_ONLY_PIDS)
            )
        elif request == "010C":
            self._send_frame(b"\x41\x0c" + (4 * self.engine_rpm).to_bytes(2))
        elif request == "010D" and self.has_speed_pid and speed_kmh is not None:
            self.speed_replies += 1
            self._send_frame(bytes([0x41, 0x0D, min(255, round(speed_kmh))]))
        else:
            self.reply("NO DATA")

    def _send_frame(self, data: bytes) -> None:
        header = ["7E8", f"{len(data):02X}"] if self._switches["H"] else []
        self.reply((" " if self._switches["S"] else "").join(header + [f"{b:02X}" for b in data]))

    def reply(self, text: str) -> None:
        line_end = "\r\n" if self._switches["L"] else "\r"
        self.line.write(f"{text}{line_end}{line_end}>".encode())
