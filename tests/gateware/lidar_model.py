"""A LIDAR-Lite v3 at its pins. Its numbers are literals: it shares no mistake with the design."""

import math


class LidarModel:
    def __init__(self, bench):
        self.target_cm = 2345  # None: no return. Or a function of the time in microseconds.
        self.strength = 117
        self.status = 0x20
        self.no_return = (0x08, 1)  # The status bits and the distance.
        self.measure_us, self.no_return_us, self.correction_us = 3_700, 18_000, 1_500
        self.boot_us = 22_000
        self.stretch_us = 0  # After each byte.
        self.plugged = True
        self.busy_stuck = False  # Until the enable pin cycles its power.
        self.spoil = {}  # Register: bits to flip in its next reply.
        self.on_reply = lambda register: None

        self.commands = []  # (time_us, command)
        self.measured = []  # (time_us, cm)
        self.repeated_starts = 0
        self.power_ups = 0

        self._bench = bench
        self._held = set()
        self._awake_us = math.inf
        self._reset()
        bench.watch("scl", self._on_scl)
        bench.watch("sda", self._on_sda)
        bench.watch("enable", self._on_enable)

    def hold(self, line, held=True):
        """Shorts "scl" or "sda" to ground."""
        (self._held.add if held else self._held.discard)(line)
        self._bench.drive(f"pull_{line}", held)

    def lose_place(self):
        """Acknowledges a read that nobody asked for, then offers a byte of zeros."""
        self._pull_sda(True)
        self._bench.after(1, self._begin_phantom_reply)

    def _begin_phantom_reply(self):
        self._transfer, self._sampled = self._phantom_reply(), 0
        next(self._transfer)

    def _phantom_reply(self):
        yield 0
        yield from self._send([0x00])

    def _reset(self):
        self._registers = {0x0E: 0, 0x0F: 0, 0x10: 0}
        self._pointer = 0
        self._result_bits = 0
        self._pending = None
        self._transfer = None
        self._in_transfer = self._repeated = False
        self._sampled = None
        self._pull_sda(False)

    def _pull_sda(self, low):
        self._bench.drive("pull_sda", low or "sda" in self._held)

    def _on_enable(self, level):
        self._reset()
        self.busy_stuck = self.busy_stuck and not level
        self.power_ups += level
        self._awake_us = self._bench.now_us + self.boot_us if level else math.inf

    def _on_sda(self, level):
        if not self._bench.level("scl"):
            return
        self._repeated = self._in_transfer and not level
        self.repeated_starts += self._repeated
        self._in_transfer = not level
        self._transfer = self._sampled = None
        if not level and self._bench.now_us >= self._awake_us:
            self._transfer = self._serve()
            next(self._transfer)

    def _on_scl(self, level):
        """A transfer is a generator: it yields its next level on SDA, and gets what was sampled."""
        if level:
            self._sampled = self._bench.level("sda")
            return
        if not self.plugged:
            self._transfer = None
        sends = 1
        if self._transfer and self._sampled is not None:
            try:
                sends = self._transfer.send(self._sampled)
            except StopIteration:
                self._transfer = None
        self._pull_sda(not sends)

    def _serve(self):
        address = yield from self._receive()
        if address >> 1 != 0x62:
            return
        yield from self._acknowledge()
        if address & 1:
            yield from self._send(self._replies())
            return
        self._pointer = yield from self._receive()
        yield from self._acknowledge()
        value = yield from self._receive()  # Only in the register's own transaction.
        if self._pointer == 0x00 and value in (0x03, 0x04):
            self._measure(value)
        yield from self._acknowledge()

    def _receive(self):
        byte = 0
        for _ in range(8):
            byte = byte << 1 | (yield 1)
        return byte

    def _acknowledge(self):
        yield 0
        if self.stretch_us:
            self._bench.drive("pull_scl", True)
            self._bench.after(self.stretch_us, self._end_stretch)

    def _end_stretch(self):
        self._bench.drive("pull_scl", "scl" in self._held)

    def _send(self, replies):
        for byte in replies:
            for bit in reversed(range(8)):
                yield byte >> bit & 1
            if (yield 1):
                return

    def _replies(self):
        register = self._pointer & 0x7F
        while True:
            self.on_reply(register)
            yield 0 if self._repeated else self._read(register) ^ self.spoil.pop(register, 0)
            register += self._pointer >> 7

    def _measure(self, command):
        now_us = self._bench.now_us
        cm = self.target_cm(now_us) if callable(self.target_cm) else self.target_cm
        self.commands.append((now_us, command))
        self.measured.append((now_us, cm))
        takes_us = self.no_return_us if cm is None else self.measure_us
        self._pending = (now_us + takes_us + self.correction_us * (command == 0x04), cm)

    def _read(self, register):
        """While it is busy, the registers still hold the reading before."""
        if self._pending and self._bench.now_us >= self._pending[0] and not self.busy_stuck:
            cm, self._pending = self._pending[1], None
            self._result_bits, cm = self.no_return if cm is None else (0, cm)
            self._registers = {0x0E: self.strength, 0x0F: cm >> 8, 0x10: cm & 0xFF}
        if register == 0x01:
            return self.status | self._result_bits | (self._pending is not None)
        return self._registers.get(register, 0)
